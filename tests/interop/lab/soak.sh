# shellcheck shell=bash
# Mixed load with logins and logouts, for $SOAK_MINUTES.

soak_config() {
  local name
  daemon_section
  for name in srp iser iscsi; do portal_section "$name"; done
  for name in db srp iser tcp; do volume_section "$name" "$WORK/$name.img"; done
  host_section steady "iqn = [\"$HOST_IQN\"]" "srp_id = [\"0000000000000001$(port_guid)\"]"
  host_section visitor 'iqn = ["*"]' 'srp_id = ["*"]'
  target_section db:steady,visitor {srp,iser,tcp}:steady
}

visit() {
  local transport disk
  for transport in srp iser tcp; do
    disk=$(HOST_IQN=$HOST_IQN-visitor attach "$transport")
    expect_round_trip "$disk"
    blkdiscard --force "$disk" 2>/dev/null
    detach "$disk"
  done
  ctl qps >/dev/null
  ((++VISITS))
}

load_for() { # SECONDS DISK...
  local end=$((SECONDS + $1))
  start_load "${@:2}"
  # The pools of commands and coroutines grow until each thread has seen its busiest moment.
  while ((SECONDS < end || VISITS < 10)); do
    visit
    ((VISITS % 20 != 0)) || report
  done
  finish_load
  # Idle transfer buffers are given back, so what is left can be compared.
  wait_until has_no_transfer_buffer
}

has_no_transfer_buffer() { json_holds '.threads | all(.buffer_mapped_bytes == 0)' top; }

# An SRQ keeps the buffers of as many connections as it has ever had at once.
unpinned_kib() { echo $(($(status_kib RssAnon) - $(status_kib VmPin))); }

queues() { held_resources | sed 's/ mr [0-9]*//' | xargs; }

report() { echo "$SECONDS s, $VISITS visits: $(unpinned_kib) + $(status_kib VmPin) KiB, $(queues)"; }

test_long_stays_flat() {
  local disks memory pinned held
  # shellcheck disable=SC2034  # For start_load.
  local load_options=(--rate_iops=60 --fsync=40)
  VISITS=0
  truncate -s 16M {db,srp,iser,tcp}.img
  serve soak_config
  detach "$(attach srp)"
  restart_with_a_full_event_log
  disks=("$(disk_of_lun "$(attach_srp 5555 "$TARGET_SRP_ID" initiator_ext=1)" 1)"
    "$(disk_of_lun "$(attach iser)" 2)" "$(disk_of_lun "$(attach tcp)" 3)")
  load_for 0 "${disks[@]}"
  memory=$(unpinned_kib) pinned=$(status_kib VmPin) held=$(queues)
  report
  load_for $((SOAK_MINUTES * 60)) "${disks[@]}"
  report
  expect_equal "$(queues)" "$held"
  (($(unpinned_kib) - memory <= 256)) || fail "memory grew"
  # A visitor's next connection can come while its last one still closes, on each of two threads.
  (($(status_kib VmPin) - pinned <= 2 * 1280)) || fail "receive buffers grew"
}
