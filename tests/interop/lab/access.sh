# shellcheck shell=bash
# Address rules and discovery, with the initiator in the second guest.

# Only ADDRESS may use the target "store". Further targets are for it too.
address_config() { # ADDRESS [FURTHER_TARGETS]
  local protocol number
  daemon_section
  for protocol in srp iser iscsi; do portal_section "$protocol"; done
  volume_section db "$WORK/db.img"
  host_section node1 "iqn = [\"$HOST_IQN\"]" 'srp_id = ["*"]' "address = [\"$1\"]"
  target_section db:node1
  for ((number = 0; number < ${2:-0}; number++)); do
    printf '%s\n' "[target.more$number]" 'luns = [{ lun = 0, volume = "db", hosts = ["node1"] }]'
  done
}

attach_on_peer() { # srp|iser|tcp
  if [[ $1 == srp ]]; then from_peer attach_srp; else from_peer attach_iscsi "$1"; fi
}

test_a_rule_for_the_peer_keeps_the_local_host_out() {
  local transport disk
  random_file db.img 4M
  serve address_config "$PEER_ADDR/32"
  for transport in srp iser tcp; do
    expect_refusal 'write error|Could not login' attach "$transport"
    disk=$(attach_on_peer "$transport")
    expect_equal "$(from_peer eval "md5sum <$disk")" "$(md5sum <db.img)"
  done
  expect_log "$HOST_IQN" address
}

test_a_rule_for_the_local_host_keeps_the_peer_out() {
  local transport
  truncate -s 4M db.img
  serve address_config "$LAB_ADDR/32"
  for transport in srp iser tcp; do
    expect_refusal 'write error|Could not login' attach_on_peer "$transport"
    expect_log "$PEER_ADDR" address "${transport/tcp/iscsi}"
    expect_round_trip "$(attach "$transport")"
  done
}

discover_and_connect() {
  local disk
  wait_until modprobe -r ib_srp
  disk=$(new_disk_after "$RDMATGT_BIN/rdmatgt" discover "$TARGET_ADDR" --connect)
  fio_verify "$disk"
}

test_discover_connect_gives_a_disk() {
  truncate -s 64M db.img
  serve address_config "$PEER_ADDR/32"
  run_on_peer discover_and_connect
}

test_discover_lists_every_target_but_tells_a_stranger_nothing() {
  local answer
  truncate -s 4M db.img
  serve address_config "$PEER_ADDR/32" 40
  answer=$(from_peer "$RDMATGT_BIN/rdmatgt" discover "$LAB_ADDR")
  expect_match "$answer" "id_ext=$TARGET_SRP_ID,ioc_guid=$TARGET_SRP_ID,"
  expect_equal "$(grep -o 'id_ext=[0-9a-f]*' <<<"$answer" | sort -u | wc -l)" 41
  answer=$("$RDMATGT_BIN/rdmatgt" discover "$LAB_ADDR" 2>&1) || true
  [[ $answer != *id_ext* ]] || fail "a stranger was told: $answer"
}
