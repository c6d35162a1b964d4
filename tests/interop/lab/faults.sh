# shellcheck shell=bash
# Real faults of the daemon, the link, the adapter and memory, while hosts write and verify.

serve_two_volumes() { # [WRAPPER...]
  truncate -s 64M db.img other.img
  two_hosts_config db:by_srp other:by_iscsi >"$CONFIG"
  start_rdmatgtd "$CONFIG" "$@"
}

identities() { # DISK...
  local disk
  for disk; do sg_vpd --page=di --hex "$disk" && sg_vpd --page=sn "$disk"; done
}

test_hosts_with_default_timeouts_ride_out_a_kill() {
  local srp iser before began
  serve_two_volumes
  srp=$(attach srp) iser=$(attach iser)
  before=$(identities "$srp" "$iser")
  start_load "$srp" "$iser"
  began=${EPOCHREALTIME/./}
  restart_rdmatgtd KILL
  echo "it listened again after $(((${EPOCHREALTIME/./} - began) / 1000)) ms"
  expect_json '(.portals | all(.listening))' portals
  expect_equal "$(grep -E 'warning: portal|is offline' "$DAEMON_LOG" || true)" ''
  wait_for_traffic "$srp"
  wait_for_traffic "$iser"
  finish_load
  expect_equal "$(identities "$srp" "$iser")" "$before"
}

# As a host without multipath is set up for a long outage: its I/O waits, and it retries often.
attach_patiently() { # srp|iser
  local disk
  if [[ $1 == iser ]]; then
    attach_iscsi iser 3260 "$TARGET_IQN" 'node.conn[0].timeo.noop_out_'{interval=1,timeout=3}
    return
  fi
  disk=$(attach_srp)
  set_srp_timer "$disk" fast_io_fail_tmo off
  reconnect_quickly "$disk"
  echo "$disk"
}

load_until_mended() {
  local srp iser
  srp=$(attach_patiently srp) iser=$(attach_patiently iser)
  start_load "$srp" "$iser"
  touch loaded
  # A login that the host begins during the outage takes a minute to fail.
  export PATIENCE=200
  wait_until test -e mended
  wait_for_traffic "$srp"
  wait_for_traffic "$iser"
  finish_load
}

# The hosts are in the second guest, so the fault hits only the target. It has an adapter of its own,
# rxe1, on an interface whose carrier can be switched off.
expect_no_error_from() { # FAULT_AND_ITS_MENDING
  local hosts
  echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore
  ip link add lab1 link lab0 up type macvlan
  ip address add 198.51.100.1/24 dev lab1
  # It would claim the address of the interface above it too.
  rdma link delete rxe0
  rdma link add rxe1 type rxe netdev lab1
  on_peer ip address replace 198.51.100.2/24 dev lab0
  on_peer ip neighbour flush dev lab0
  LAB_ADDR=198.51.100.1 serve_two_volumes
  LAB_ADDR=198.51.100.1 run_on_peer load_until_mended &
  hosts=$!
  wait_until on_peer test -e "$WORK/loaded"
  "$1"
  on_peer touch "$WORK/mended"
  wait "$hosts"
}

port_is() { [[ $(</sys/class/infiniband/rxe1/ports/1/state) == *"$1" ]]; }

# Not `ip link set down`, after which Soft-RoCE can take no connection; see docs/testing.md.
flap_the_link() {
  ip link set lab1 protodown on
  wait_until port_is DOWN
  wait_until on_peer eval 'grep -q blocked /sys/block/sd?/device/state'
  ip link set lab1 protodown off
  wait_until port_is ACTIVE
}

test_long_the_link_goes_down_and_up() { expect_no_error_from flap_the_link; }

replug_the_adapter() {
  rdma link delete rxe1
  wait_until has_no_session
  rdma link add rxe1 type rxe netdev lab1
}

test_long_the_adapter_is_removed_and_returns() { expect_no_error_from replug_the_adapter; }

limit_locked_memory() { prlimit --pid "$DAEMON_PID" "--memlock=$1:"; }

test_long_a_low_memlock_limit_is_named_and_loses_nothing() {
  local srp tcp writer
  serve_two_volumes setpriv --bounding-set -ipc_lock
  srp=$(attach_patiently srp) tcp=$(attach tcp)
  start_load "$srp" "$tcp"
  limit_locked_memory 65536
  expect_refusal 'Could not login' attach iser
  expect_log refused iser 'limited to 64 KiB' LimitMEMLOCK
  # This needs a buffer of a size that has not been registered yet.
  random_file sample 256K
  dd if=sample of="$srp" bs=256k seek=128 oflag=direct status=none &
  writer=$!
  expect_log by_srp 'cannot register' 'limited to 64 KiB'
  wait_for_traffic "$tcp"
  limit_locked_memory unlimited
  wait "$writer"
  cmp -n 256K -i 0:32M sample db.img
  wait_for_traffic "$srp"
  finish_load
}

flood() { # --flood|--overrun
  expect_match "$("$TEST_PROGRAMS/srp_login_probe" "$1" "$LAB_ADDR" 5555 "$TARGET_SRP_ID")" \
    'disconnected_after=[0-9]{3,}'
}

expect_hosts_to_outlast() { # --flood|--overrun
  local srp iser greedy
  serve_two_volumes
  srp=$(attach srp) iser=$(attach iser)
  start_load "$srp" "$iser"
  # One on each I/O thread.
  { flood "$1" && flood "$1"; } &
  greedy=$!
  expect_log 1111111111111111 'logged in'
  wait_for_traffic "$srp"
  wait_for_traffic "$iser"
  wait "$greedy"
  finish_load
  expect_equal "$(grep -c '1111111111111111.*more requests than its 128 credits' "$DAEMON_LOG")" 2
  wait_until json_holds '.srqs | length > 0 and all(.daemon | .buffers > 0 and .posted == .buffers)' \
    resources --fresh
  wait_until json_holds '.threads | all(.buffer_used_bytes == 0)' top
}

test_a_greedy_client_is_dropped_and_no_other_host() {
  expect_hosts_to_outlast --overrun
  expect_equal "$(grep -c 'left target' "$DAEMON_LOG")" 2
}

# This one can empty an SRQ before its thread runs again, and other hosts may then log in anew.
test_long_a_greedy_client_at_full_speed_costs_no_io_error() { expect_hosts_to_outlast --flood; }
