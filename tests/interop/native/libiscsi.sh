# shellcheck shell=bash
# libiscsi and QEMU over iSCSI/TCP on loopback.

test_conformance() {
  truncate -s 1G db.img
  serve conformance_config iscsi
  expect_conformance tcp ALL "$(lun_url iscsi)" "$(lun_url iscsi)"
  (($(grep -c ^passed results) >= 195)) || fail "fewer than 195 tests passed"
}

read_only_config() { conformance_config iscsi | sed 's/ hosts =/ read_only_hosts =/'; }

test_conformance_of_a_read_only_lun() {
  truncate -s 64M db.img
  serve read_only_config
  expect_equal "$("$PROJECT/tests/interop/conformance" ALL.ReadOnly "$(lun_url iscsi)")" \
    'passed ReadOnly.ReadOnlySBC'
}

test_qemu_img_copies_an_image_in() {
  serve_disk iscsi
  expect_qemu_img_round_trip tcp
  (($(allocated_kib db.img) < 8192)) || fail "the image's holes were filled"
}

test_discovery_lists_only_what_a_host_may_see() {
  local portal=iscsi://$LAB_ADDR:$ISCSI_PORT answer
  serve_disk iscsi
  expect_match "$(iscsi-ls -s -i "$HOST_IQN" "$portal")" "Target:$TARGET_IQN" 'Lun:0 +Type:DIRECT_ACCESS'
  answer=$(iscsi-ls -i iqn.2027-01.test.lab:stranger "$portal" 2>&1) || true
  [[ $answer != *"$TARGET_IQN"* ]] || fail "a stranger was told: $answer"
}

inquire() { iscsi-inq -i "$HOST_IQN" "$(lun_url iscsi)"; }

test_an_unlisted_host_is_refused_and_named() {
  serve_disk iscsi
  HOST_IQN=iqn.2027-01.test.lab:stranger expect_refusal 'Login Failed' inquire
  expect_log iqn.2027-01.test.lab:stranger 127.0.0.1
  HOST_IQN=${HOST_IQN^^} inquire
}

test_chap_admits_only_the_right_secret_and_never_shows_it() {
  truncate -s 64M db.img
  serve chap_config iscsi
  expect_refusal 'Login Failed' inquire
  export LIBISCSI_CHAP_USERNAME=node1 LIBISCSI_CHAP_PASSWORD=secret-of-nobody
  expect_refusal 'Authentication failure' inquire
  expect_log "$HOST_IQN" '(CHAP|chap)'
  LIBISCSI_CHAP_PASSWORD=secret-of-the-host
  inquire
  LIBISCSI_CHAP_TARGET_USERNAME=store LIBISCSI_CHAP_TARGET_PASSWORD=secret-of-the-target inquire
  ctl --json events >events.json
  expect_equal "$(grep -l secret-of- "$DAEMON_LOG" events.json || true)" ''
}
