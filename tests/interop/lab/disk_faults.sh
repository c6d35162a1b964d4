# shellcheck shell=bash
# Real faults of the disks and files under a volume, while hosts write and verify.

export DM_DISABLE_UDEV=1
# See tests/unit/daemon/faulty_disk.cpp.
with_fault_switches=(env "FAULT_DIR=$WORK" "LD_PRELOAD=$TEST_PROGRAMS/unit/daemon/libfaulty_disk.so")

# Makes or changes /dev/mapper/shaky, which has 32 MiB.
map_disk() { # TARGET [ARGUMENT...]
  [[ $1 == linear ]] || modprobe "dm-$1"
  if [[ -e /dev/mapper/shaky ]]; then
    dmsetup load shaky --table "0 65536 $*"
    dmsetup resume --nolockfs shaky
  else
    modprobe dm-mod
    dmsetup create shaky --table "0 65536 $*"
  fi
}

# Serves STORE over SRP, as the volume "faulty". That is DISK; OTHER is a sound one over iSER.
serve_beside_a_sound_disk() { # STORE
  ln -s "$1" faulty.img
  truncate -s 64M other.img
  two_hosts_config faulty:by_srp other:by_iscsi >"$CONFIG"
  start_rdmatgtd "$CONFIG" "${with_fault_switches[@]}"
  DISK=$(attach srp) OTHER=$(attach iser)
  reconnect_quickly "$DISK"
}

# Before the guest takes its maps away, which would fail the daemon's last flush.
stop_serving() {
  detach_all
  stop_rdmatgtd
}

test_long_a_slow_stuck_or_failing_device() {
  local loop
  loop=$(new_loop_device disk.image 32M)
  map_disk delay "$loop" 0 30
  serve_beside_a_sound_disk /dev/mapper/shaky
  start_load "$DISK" "$OTHER"
  sg_reset --no-escalate --device "$DISK"
  wait_for_traffic "$DISK"
  dmsetup suspend --nolockfs shaky
  wait_until json_holds 'any(.commands[]; .volume == "faulty" and .age_us > 1e6)' inflight
  wait_for_traffic "$OTHER"
  dmsetup resume shaky
  wait_for_traffic "$DISK"
  finish_load

  start_load "$DISK"
  map_disk flakey "$loop" 0 0 1
  expect_load_to_see_an_error
  expect_refusal 'Medium Error' sg_raw -r 512 "$DISK" 28 0 0 0 0 0 0 0 1 0
  map_disk linear "$loop" 0
  fio_verify "$DISK"
  stop_serving
}

write_to_the_cache() { sg_raw -s 4096 -i /dev/urandom "$DISK" 2a 0 0 0 0 0 0 0 8 0; }

restart_after_a_kill() {
  if daemon_is_running; then stop_rdmatgtd KILL || true; fi
  start_rdmatgtd "$CONFIG" "${with_fault_switches[@]}"
  settle "$DISK"
}

expect_the_latch_and_clear_it() {
  expect_refusal 'Medium Error' sg_sync --verbose "$DISK"
  expect_refusal 'Medium Error' write_to_the_cache
  ctl volume clear-sync-failure faulty
  write_to_the_cache
  sg_sync "$DISK"
}

daemon_has_died() { ! daemon_is_running; }

test_long_a_failed_sync_outlives_a_kill_before_or_after_it_is_saved() {
  local loop
  loop=$(new_loop_device disk.image 32M)
  map_disk linear "$loop" 0
  # A journal would turn the file system read-only, and so fail every later sync by itself.
  mount_new /dev/mapper/shaky disk mkfs.ext4 -b 4096 -O ^has_journal -e continue
  dd if=/dev/zero of=disk/faulty.img bs=1M count=4 conv=fsync status=none
  serve_beside_a_sound_disk disk/faulty.img
  start_load "$OTHER"

  map_disk flakey "$loop" 0 0 1 1 error_writes
  write_to_the_cache
  expect_refusal 'Medium Error' sg_sync --verbose "$DISK"
  map_disk linear "$loop" 0
  restart_after_a_kill
  expect_the_latch_and_clear_it
  # What has been cleared stays so.
  restart_after_a_kill
  sg_sync "$DISK"

  map_disk flakey "$loop" 0 0 1 1 error_writes
  write_to_the_cache
  echo 1 >"$WORK/kill"
  sg_sync "$DISK" &
  wait_until daemon_has_died
  rm "$WORK/kill"
  map_disk linear "$loop" 0
  restart_after_a_kill
  expect_the_latch_and_clear_it
  expect_log faulty 'has lost a write'
  wait_for_traffic "$OTHER"
  finish_load
  stop_serving
}

volume_is() { json_holds ".volumes[0].state == \"$1\"" volumes; }

test_long_a_truncated_or_replaced_file_gives_errors_and_never_wrong_data() {
  local disk
  serve_disk srp
  disk=$(attach_srp)
  start_load "$disk"
  truncate -s 0 db.img
  expect_load_to_see_an_error
  wait_until volume_is shrunk

  truncate -s 64M db.img
  ctl volume adopt db --identity keep
  ctl volume clear-sync-failure db
  settle "$disk"
  start_load "$disk"
  random_file new.img 1M
  truncate -s 64M new.img
  cp new.img expected.img
  mv new.img db.img
  expect_load_to_see_an_error
  wait_until volume_is replaced
  cmp db.img expected.img
}

# Each round is acknowledged as durable, by a flush or by FUA, and then gets a mark in the log.
write_marked_rounds() { # ROUND...
  local round disk durably disks=()
  map_disk log-writes "$(new_loop_device disk.image 32M)" "$(new_loop_device log.image 128M)"
  # The long interval keeps the journal from doing the daemon's job.
  mkfs.ext4 -q -b 4096 -E nodiscard /dev/mapper/shaky
  mkdir disk cut
  mount -o commit=3600 /dev/mapper/shaky disk
  truncate -s 2M disk/faulty.img
  sync -f disk
  simple_config "$WORK/disk/faulty.img" srp iser >"$CONFIG"
  start_rdmatgtd "$CONFIG" "${with_fault_switches[@]}"
  disks=("$(attach srp)" "$(attach iser)")
  for round; do
    disk=${disks[round % 2]} durably=--end_fsync=1
    ((round / 2 % 2 == 0)) || durably=--sync=dsync
    # shellcheck disable=SC2154  # From disks.sh.
    fio "${fio_options[@]}" --name=round --filename="$disk" --bsrange=512-16k --iodepth=8 \
      --io_size=256k "--randseed=$((round + 1))" "$durably" >/dev/null
    dmsetup message shaky 0 mark "round$round"
    dd if="$disk" of="expected$round" bs=1M iflag=direct status=none
  done
  stop_serving
  umount disk
  dmsetup remove shaky
}

is_whole_after_a_power_cut() { # ROUND
  local status=0
  rm -f cut.image
  truncate -s 32M cut.image
  "$TEST_PROGRAMS/replay_writes" log.image "round$1" cut.image || exit
  mount cut.image cut || exit
  cmp "expected$1" cut/faulty.img || status=$?
  umount cut
  return "$status"
}

test_long_a_power_cut_at_any_acknowledged_flush_loses_nothing() {
  local round
  write_marked_rounds {0..7}
  for round in {0..7}; do is_whole_after_a_power_cut "$round"; done
}

test_long_that_power_cut_does_lose_data_without_the_sync() {
  local round
  touch nosync
  write_marked_rounds 0 3
  for round in 0 3; do expect_refusal differ is_whole_after_a_power_cut "$round"; done
}
