# shellcheck shell=bash
# Linux's unmodified ib_srp.

login_probe() { "$TEST_PROGRAMS/srp_login_probe" "$LAB_ADDR" "$1" "$TARGET_SRP_ID" | xargs; }

overriding_config() {
  simple_config "$WORK/db.img" srp
  portal_section srp "$LAB_ADDR" 5556 'flow_control = false' 'initiator_depth = 2' \
    'responder_resources = 3' 'rnr_retry_count = 5' 'srq = false'
}

test_a_librdmacm_client_sees_the_rep_and_the_login_response() {
  truncate -s 64M db.img
  serve overriding_config
  expect_match "$(login_probe 5555)" \
    '^flow_control=1 initiator_depth=4 responder_resources=4 rnr_retry_count=7 srq=1 ' \
    ' type=0xc0 credits=128 tag_echoed=1 .* formats=0x6 '
  expect_match "$(login_probe 5556)" \
    '^flow_control=0 initiator_depth=2 responder_resources=3 rnr_retry_count=5 srq=0 '
  expect_round_trip "$(attach_srp 5556)"
}

test_the_connection_manager_on_a_device() { "$TEST_PROGRAMS/cm_device_test"; }

test_keeps_ext4() {
  serve_disk srp
  expect_ext4_keeps_a_file "$(attach_srp)"
}

test_survives_resets_under_load() {
  local disk reset
  serve_disk srp
  disk=$(attach_srp)
  start_load "$disk"
  for reset in device device host device host device; do
    sg_reset --no-escalate "--$reset" "$disk"
    wait_for_traffic "$disk"
  done
  finish_load
}

queue_pairs() { rdma resource show qp | grep -c ' type RC ' || true; }

has_no_queue_pair() { [[ $(queue_pairs) == 0 ]]; }

log_in_and_out() { # TIMES
  local disk round
  for ((round = 0; round < $1; round++)); do
    disk=$(attach_srp)
    detach "$disk"
  done
  wait_until has_no_session
  wait_until has_no_queue_pair
}

expect_no_growth_over() { # LOGINS
  local resources memory
  serve_disk srp
  log_in_and_out 1
  restart_with_a_full_event_log
  # The first logins fill each thread's pools.
  log_in_and_out 6
  resources=$(held_resources) memory=$(status_kib RssAnon)
  log_in_and_out "$1"
  echo "before: $resources, $memory KiB; after: $(held_resources), $(status_kib RssAnon) KiB"
  wait_until holds "$resources"
  (($(status_kib RssAnon) - memory <= 256)) || fail "memory grew"
}

test_does_not_grow_over_20_logins() { expect_no_growth_over 20; }

test_long_does_not_grow_over_200_logins() { expect_no_growth_over 200; }

one_host_config() { # SRP_ID
  daemon_section
  portal_section srp
  volume_section db "$WORK/db.img"
  host_section node1 "srp_id = [\"$1\"]"
  target_section db:node1
}

test_rejects_an_unlisted_host_and_logs_its_id() {
  truncate -s 64M db.img
  serve one_host_config "00000000000000aa$(port_guid)"
  expect_refusal 'write error' attach_srp 5555 "$TARGET_SRP_ID" initiator_ext=bb
  expect_log "00000000000000bb$(port_guid)" srp_id
  expect_match "$(dmesg | tail -n 5)" 'SRP LOGIN REJECTED'
  expect_round_trip "$(attach_srp 5555 "$TARGET_SRP_ID" initiator_ext=aa)"
}

test_admits_a_port_guid_with_any_extension() {
  truncate -s 64M db.img
  serve one_host_config "$(port_guid)"
  expect_round_trip "$(attach_srp 5555 "$TARGET_SRP_ID" initiator_ext=1234)"
}

test_rejects_an_unknown_target() {
  serve_disk srp
  expect_refusal 'write error' attach_srp 5555 00000000000000ff
  expect_log 00000000000000ff target
}
