# shellcheck shell=bash
# The daemon's start and its volumes, as an iSCSI initiator sees them.

capacity() { iscsi-readcapacity16 -s -i "$HOST_IQN" "$(lun_url iscsi)"; }

identity() { iscsi-inq -i "$HOST_IQN" --evpd=1 --pagecode=128 "$(lun_url iscsi)"; }

test_an_unknown_key_stops_it_with_file_and_line() {
  daemon_section 'cpsu = [0]' >"$CONFIG"
  expect_refusal 'rdmatgt.toml:4.*cpsu' timeout 30 "$RDMATGT_BIN/rdmatgtd" --config "$CONFIG"
}

test_a_missing_file_is_an_offline_lun() {
  serve simple_config "$WORK/db.img" iscsi
  expect_refusal . capacity
  expect_log db.img
  [[ ! -e db.img ]] || fail "the daemon made the file"
}

test_identity_outlives_a_restart_and_a_move() {
  local before
  serve_disk iscsi
  before=$(identity)
  expect_match "$before" 'Serial Number:\[.+\]'
  stop_rdmatgtd
  mv db.img moved.img
  serve simple_config "$WORK/moved.img" iscsi
  expect_equal "$(identity)" "$before"
}

expect_a_second_daemon_to_be_refused() { # VOLUME_FILE
  # shellcheck disable=SC2034  # The helpers use these, and must spare the first daemon's.
  local WORK=$PWD/second CONFIG=$PWD/second.toml ISCSI_PORT DAEMON_PID DAEMON_LOG
  ISCSI_PORT=$(unused_port)
  mkdir "$WORK"
  serve simple_config "$1" iscsi
  expect_log db.img lock
  expect_refusal . capacity
  stop_rdmatgtd
}

test_a_second_daemon_is_refused_the_volume() {
  serve_disk iscsi
  expect_a_second_daemon_to_be_refused "$WORK/db.img"
  expect_equal "$(capacity)" $((64 << 20))
}

test_idle_connections_do_not_lock_a_host_out() {
  local count idle
  serve_disk iscsi
  # shellcheck disable=SC2034  # The descriptors only have to stay open.
  for ((count = 0; count < 900; count++)); do exec {idle}<>"/dev/tcp/127.0.0.1/$ISCSI_PORT"; done
  expect_qemu_img_round_trip tcp
}

# The best of several tries, so that a busy machine does not decide.
test_it_listens_within_a_second_of_a_kill_under_load() {
  local try began took
  serve_disk iscsi
  capacity
  restart_with_a_full_event_log
  for try in {1..10}; do
    qemu-img bench -w -c 100000000 -d 16 --flush-interval 64 --image-opts "$(qemu_lun tcp)" &>/dev/null &
    wait_until json_holds '.sessions[0].traffic.writes > 100' sessions
    began=${EPOCHREALTIME/./}
    kill -KILL "$DAEMON_PID" $!
    start_rdmatgtd "$CONFIG"
    expect_equal "$(capacity)" $((64 << 20))
    took=$(((${EPOCHREALTIME/./} - began) / 1000))
    echo "try $try: a host was served after $took ms"
    ((took >= 1000)) || return 0
  done
  fail "it was always too slow"
}

version_1_config() {
  daemon_section
  portal_section iscsi
  portal_section iser 192.0.2.1 3260
  portal_section srp 192.0.2.1
  volume_section db db.img
  volume_section faulty faulty.img
  host_section node1
  target_section db:node1 faulty:node1 | grep -vE '^(iqn|srp_id)'
}

# rdmatgtd 0.1.0 wrote that folder in the lab. Never change it: add another for a new format.
test_opens_a_state_directory_of_version_1() {
  local name
  cp -r "$PROJECT/tests/interop/state-v1" state
  truncate -s 8M db.img faulty.img
  serve version_1_config
  for name in db faulty; do ctl volume adopt "$name" --identity keep; done
  expect_json '.volumes | map([.wwn, .block_bytes, .sync_failure]) == [
    ["6025244c7dc7078aaef60a2aead288b0", 4096, null],
    ["6025244c5b357e72013a4dd4c02b2d57", 512, "Input/output error"]]' volumes
  expect_json '.targets[0] | .srp_id == "028b6697a14b10e7" and (.ports | map(.relative_id)) == [3, 2, 1]' targets
  # The machine has restarted since, so only those with APTPL are left.
  expect_json '.reservations | map([.volume, (.registrations | map([.relative_port, .holder]))]) ==
    [["db", [[1, false], [2, true]]]]' reservations
  expect_match "$(ctl reservations db)" aaa bbb 'registrants only' "$HOST_IQN"
  expect_json '.events[0] | .id == 7 and .volume == "db"' events --kind reservation
  expect_match "$(TARGET_IQN=iqn.2027-01.local.rdmatgt:store.4165662ff15d identity)" 6ac0b54fb6a141de4d33
  ctl volume clear-sync-failure faulty
}
