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
