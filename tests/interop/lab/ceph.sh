# shellcheck shell=bash
# dm-multipath over two gateways on one Ceph image: SRP to a, and iSER to b.
# shellcheck disable=SC2154  # gateways.sh has the arrays.

# shellcheck source=tests/interop/lab/multipath.sh
. "$PROJECT/tests/interop/lab/multipath.sh"

kill_gateway() { stop_gateway "$1" KILL || true; }

pause_gateway() { kill -STOP "${gateway_pid[$1]}"; }

resume_gateway() { kill -CONT "${gateway_pid[$1]}"; }

lose_gateway() { # NAME DISK MAP FAULT MENDING
  wait_for_traffic "$2"
  "$4" "$1"
  wait_until has_failed "$2"
  wait_for_traffic "$3"
  echo "$SECONDS s: I/O goes on after $4 $1"
  "$5" "$1"
  wait_until paths_are %t 'active active'
  wait_for_traffic "$2"
  echo "$SECONDS s: $1 is back"
}

test_long_multipath_outlives_each_gateway() {
  local srp iser map
  export PATIENCE=200
  start_ceph_with_an_image 64M
  configure_gateway a srp
  configure_gateway b iser
  start_gateway a
  start_gateway b
  srp=$(attach_srp)
  set_srp_timer "$srp" fast_io_fail_tmo 5
  set_srp_timer "$srp" reconnect_delay 7
  iser=$(attach_iscsi iser "${gateway_port[b]}" "$TARGET_IQN" 'node.conn[0].timeo.noop_out_'{interval=1,timeout=5})
  FAIL_AFTER=5 start_multipathd 'path_grouping_policy multibus' 'path_selector "round-robin 0"'
  wait_until paths_are %t 'active active'
  map=$(the_only_map)
  start_load "$map"
  lose_gateway a "$srp" "$map" kill_gateway start_gateway
  lose_gateway b "$iser" "$map" kill_gateway start_gateway
  lose_gateway b "$iser" "$map" pause_gateway resume_gateway
  finish_load
  on_gateway b expect_log 'connects anew'
  on_gateway a expect_log 'gateway 2 .* blocklist'
}
