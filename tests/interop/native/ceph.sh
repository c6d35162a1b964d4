# shellcheck shell=bash
# Two gateways, a and b, on one image of a real Ceph cluster, over iSCSI/TCP.
# shellcheck disable=SC2154  # gateways.sh has the arrays.

start_two_gateways() { # [VARIABLE=VALUE...]    for stalling_rbd
  local name wrapper=()
  (($# == 0)) || wrapper=(env "LD_PRELOAD=$TEST_PROGRAMS/stalling_rbd.so" ASAN_OPTIONS=verify_asan_link_order=0 "$@")
  for name in a b; do
    configure_gateway "$name" iscsi
    start_gateway "$name" "${wrapper[@]}"
  done
}

url_of() { on_gateway "$1" lun_url iscsi; }

send() { # HOST GATEWAY CDB [DATA]
  "$TEST_PROGRAMS/iscsi_client" "iqn.2027-01.test.lab:$1" "$(url_of "$2")" send "${@:3}"
}

block_of() { printf "%.0s$1" {1..512}; }

write_block() { send "$1" "$2" 2a000000000000000100 "$(block_of "$3")"; } # HOST GATEWAY BYTE

read_block() { send "$1" "$2" 28000000000000000100; } # HOST GATEWAY

answers() { [[ $("${@:2}") == "$1"* ]]; } # BEGINNING COMMAND...

writes() { answers good write_block "$@"; }

reserve_out() { # HOST GATEWAY ACTION TYPE KEY OTHER_KEY
  expect_equal "$(send "$1" "$2" "5f0${3}0${4}00000000001800" "$(printf '%016x%016x%016x' "$5" "$6" 0)")" 'good '
}

has_size() { on_gateway "$1" json_holds ".volumes[0] | .online and .size_bytes == $2" volumes db; }

expect_one_disk_with_ports_of_its_own() {
  local serial='.volumes[0] | [.wwn, .serial]' groups
  expect_equal "$(on_gateway a ctl --json volumes | jq -c "$serial")" \
    "$(on_gateway b ctl --json volumes | jq -c "$serial")"
  expect_match "$(send one a 120183010000)" 5194000400000201 5195000400000201
  expect_match "$(send one b 120183010000)" 5194000400000401 5195000400000401
  groups='good 00000018000f02010000000100000201000f04010000000100000401'
  expect_equal "$(send one a a30a00000000000010000000)" "$groups"
  expect_equal "$(send one b a30a00000000000010000000)" "$groups"
}

expect_a_counter_to_lose_no_update() {
  writes one a 00
  expect_equal "$("$TEST_PROGRAMS/iscsi_client" "$HOST_IQN" "$(url_of a),$(url_of b)" count 4 200 </dev/null)" \
    '200 won, 600 lost'
  expect_match "$(read_block one b)" '^good c800000000000000'
}

expect_a_fence_to_hold_everywhere() {
  local conflict='status 0x18, key 0x0'
  reserve_out loser a 0 0 0 1
  reserve_out loser b 0 0 0 1
  reserve_out winner a 0 0 0 2
  reserve_out loser b 1 5 1 0
  writes loser a 11
  expect_equal "$(write_block stranger a 22)" "$conflict"
  reserve_out winner a 5 5 2 1
  expect_equal "$(write_block loser b 22)" "$conflict"
  expect_equal "$(write_block loser a 22)" "$conflict"
  on_gateway b expect_json '.reservations[0].registrations | length == 1 and .[0].gateway == 1' reservations
  stop_gateway a
  stop_gateway b KILL || true
  start_gateway b
  start_gateway a
  expect_equal "$(write_block loser b 22)" "$conflict"
  expect_equal "$(read_block winner b)" "good $(block_of 11)"
  on_gateway b ctl volume clear-reservations db
  writes loser a 22
}

test_two_gateways_are_one_disk() {
  start_ceph_with_an_image 64M
  start_two_gateways
  expect_one_disk_with_ports_of_its_own
  expect_a_counter_to_lose_no_update
  expect_a_fence_to_hold_everywhere
  "$PROJECT/tests/interop/conformance" 'ALL.\(MultipathIO\|Prin.*\|Prout.*\|Reserve6\)' \
    "$(url_of a)" "$(url_of b)" >results
  expect_equal "$(grep -v ^passed results || true)" ''
  expect_equal "$(grep -c . results)" 31
  stop_gateway a
  stop_gateway b
}

test_long_conformance_with_one_path_on_each() {
  start_ceph_with_an_image 256M
  start_two_gateways
  expect_conformance ceph ALL "$(url_of a)" "$(url_of b)"
}

# Prints the byte that is in block 0 at the end.
overwrite_a_held_write() { # COMMAND_THAT_LETS_IT_GO...
  wait_until writes one b bb
  "$@"
  on_gateway a wait_until log_has_line_with 'connects anew'
  wait_until answers good read_block one a
  read_block one b | cut -c6-7
}

is_stopped() { [[ $(ps -o state= -p "$1") == T ]]; }

stall_a_in_a_write() { # [VARIABLE=VALUE...]
  start_ceph_with_an_image 64M
  start_two_gateways "STALL_PROCESS_AT=$WORK/stall" "$@"
  touch stall
  write_block one a aa &>/dev/null &
  wait_until is_stopped "${gateway_pid[a]}"
}

test_a_stalled_gateways_write_never_lands() {
  local began
  stall_a_in_a_write
  began=${EPOCHREALTIME/./}
  on_gateway b expect_log 'gateway 1 .* blocklist'
  echo "it was on the blocklist after $(((${EPOCHREALTIME/./} - began) / 1000)) ms"
  expect_equal "$(overwrite_a_held_write kill -CONT "${gateway_pid[a]}")" bb
  wait_until writes one a cc
}

test_long_that_write_does_land_without_the_blocklist() {
  stall_a_in_a_write NO_BLOCKLIST=1
  on_gateway b expect_log 'gateway 1 .* blocklist'
  expect_equal "$(overwrite_a_held_write kill -CONT "${gateway_pid[a]}")" aa
}

test_long_a_gateway_that_answers_but_holds_a_write_is_waited_for_and_then_expelled() {
  start_ceph_with_an_image 64M
  configure_gateway a iscsi
  configure_gateway b iscsi
  start_gateway a env "LD_PRELOAD=$TEST_PROGRAMS/stalling_rbd.so" "STALL_THREAD_AT=$WORK/stall"
  start_gateway b
  touch stall
  write_block one a aa &>/dev/null &
  wait_until test -e stall.held
  sleep 5 # As a host does, before it fails over.
  expect_equal "$(write_block one b bb)" 'status 0x8, key 0x0'
  expect_match "$(read_block one b)" ^good
  on_gateway b expect_log 'waits for gateway 1'
  expect_equal "$(overwrite_a_held_write rm stall)" bb
  on_gateway a expect_log 'had stalled'
}

expect_a_lost_cluster_to_hold_up_nothing_else() {
  on_gateway a ctl volume create local "$WORK/local.img" --size 8M --export node1
  kill -STOP "$OSD_PID" "$MONITOR_PID"
  on_gateway a expect_log 'volume db: its Ceph cluster does not answer'
  on_gateway a expect_json 'any(.problems[]; .severity == "error" and .subject == "db")' status
  expect_match "$(on_gateway a ctl volumes)" 'db +stalled'
  on_gateway a ctl volume resize local 16M
  expect_match "$(iscsi-readcapacity16 "$(on_gateway a lun_url iscsi 1)")" 'Total size:16777216'
  wait_until answers 'status 0x2, key 0x2' write_block one a 33
  kill -CONT "$OSD_PID" "$MONITOR_PID"
  wait_until writes one a 33
  on_gateway a expect_log 'volume db is online'
}

test_images_are_made_grown_copied_and_outlive_a_lost_cluster() {
  start_ceph_with_an_image 64M
  start_two_gateways
  on_gateway a ctl volume resize db 128M
  wait_until has_size b $((128 << 20))
  expect_match "$(send one b 25000000000000000000)" '^good 0003ffff'
  on_gateway b ctl volume resize db 96M --shrink
  wait_until has_size a $((96 << 20))

  writes one b 44
  on_gateway a ctl volume snapshot db rbd:rbd/disk@monday
  on_gateway a ctl volume clone db copy
  wait_until writes one b 55
  expect_equal "$(rbd export rbd/disk@monday - 2>/dev/null | head -c 1 || true)" D
  expect_equal "$(rbd export rbd/copy - 2>/dev/null | head -c 1 || true)" D
  on_gateway a expect_json '[.snapshots[].path] == ["rbd:rbd/disk@monday"]' snapshots
  on_gateway a expect_refusal 'exists already' ctl volume snapshot db rbd:rbd/disk@monday
  rbd snap rm rbd/disk@monday 2>/dev/null
  on_gateway a wait_until json_holds '.snapshots == []' snapshots

  on_gateway a ctl volume create new rbd:rbd/new --size 8M --block-size 4096 --ceph-user client.gateway
  on_gateway a wait_until json_holds 'all(.volumes[]; .online) and ([.volumes[].wwn] | unique | length == 3)' volumes
  on_gateway b ctl volume add new rbd:rbd/new
  on_gateway b wait_until json_holds '.volumes[0] | .online and .block_bytes == 4096' volumes new
  on_gateway a expect_refusal 'exists already' ctl volume create again rbd:rbd/disk --size 8M

  rbd create --size 8M rbd/locked
  on_gateway a expect_refusal 'rbd feature disable rbd/locked fast-diff object-map exclusive-lock' \
    ctl volume add locked rbd:rbd/locked
  rbd feature disable rbd/locked fast-diff object-map exclusive-lock
  rbd config image set rbd/locked rbd_cache true
  on_gateway a expect_refusal 'rbd config image set rbd/locked rbd_cache' ctl volume add locked rbd:rbd/locked
  rbd config image set rbd/locked rbd_cache false
  on_gateway a ctl volume add locked rbd:rbd/locked
  on_gateway a expect_refusal 'cannot open image rbd/absent' ctl volume add absent rbd:rbd/absent
  on_gateway a expect_refusal 'cannot log in to Ceph as client.nobody' \
    ctl volume add other rbd:rbd/other --ceph-user nobody
  expect_a_lost_cluster_to_hold_up_nothing_else
}

test_long_a_clone_exchanges_and_discards_and_large_blocks_offer_no_exchange() {
  local old new compare_and_write=89000000000000000000000000010000
  old=$(block_of 66) new=$(block_of 77)
  start_ceph_with_an_image 64M
  configure_gateway a iscsi
  start_gateway a
  url_of() { on_gateway a lun_url iscsi "$1"; }
  expect_equal "$(send one 0 41000000000000000400 "$old")" 'good '
  on_gateway a ctl volume clone db copy
  on_gateway a ctl export copy node1
  on_gateway a ctl volume create big rbd:rbd/big --size 8M --block-size 4096 --export node1
  on_gateway a wait_until json_holds 'all(.volumes[]; any(.gateways[]?; .present))' volumes
  expect_equal "$(send one 1 $compare_and_write "$new$new")" 'status 0x2, key 0xe'
  expect_equal "$(send one 1 $compare_and_write "$old$new")" 'good '
  expect_equal "$(read_block one 1)" "good $new"
  expect_equal "$(send one 1 41080000000100000100 "$(block_of 00)")" 'good '
  expect_equal "$(send one 1 28000000000100000200)" "good $(block_of 00)$old"
  expect_equal "$(read_block one 0)" "good $old"
  expect_equal "$(send one 1 1201b0000600) $(send one 2 1201b0000600)" 'good 00b0003c0101 good 00b0003c0100'
  expect_equal "$(send one 2 $compare_and_write "$(printf '%016384d' 0)")" 'status 0x2, key 0x5'
}

test_long_a_damaged_ledger_and_a_copied_gateway_are_refused_by_name() {
  local ledger
  start_ceph_with_an_image 64M
  configure_gateway a iscsi
  start_gateway a
  on_gateway a expect_refusal 'names a snapshot' ctl volume create odd rbd:rbd/odd@one --size 8M
  ledger=$(rados -p rbd ls | grep ^rdmatgt)
  rados -p rbd get "$ledger" saved
  head -c 99 saved | rados -p rbd put "$ledger" -
  on_gateway a expect_log 'ledger is damaged'
  expect_equal "$(write_block one a 11)" 'status 0x8, key 0x0'
  expect_equal "$(rados -p rbd get "$ledger" - | wc -c)" 99
  rados -p rbd put "$ledger" saved
  wait_until writes one a 11

  configure_gateway b iscsi
  cp -r a/state b/
  on_gateway b start_rdmatgtd b/rdmatgt.toml
  on_gateway b expect_log 'same gateway ID.*gateway.state'
  expect_match "$(write_block one b 22)" ^status
  writes one a 33
}
