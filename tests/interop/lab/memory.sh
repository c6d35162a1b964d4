# shellcheck shell=bash
# The cap on receive buffers, with Linux's initiators.

small_memory_config() {
  daemon_section 'buffer_memory = "16 MiB"'
  portal_section srp
  portal_section iser
  volume_section db "$WORK/db.img"
  host_section node1
  target_section db:node1
}

# Each channel takes about 1 MiB with immediate data, and half of that without.
attach_srp_channels() { # NUMBER CHANNELS
  attach_srp 5555 "$TARGET_SRP_ID" "initiator_ext=000000000000000$1,ch_count=$2"
}

test_near_the_cap_hosts_lose_immediate_data_and_past_it_are_refused() {
  local number disk first
  truncate -s 16M db.img
  serve small_memory_config
  for number in {1..6}; do disk=$(attach_srp_channels "$number" 2); done
  first=$disk
  head -c 4M /dev/urandom >data
  for disk in "$(attach_srp_channels 7 2)" "$(attach_iscsi iser)"; do
    dd if=/dev/zero of="$first" bs=1M count=4 oflag=direct status=none
    dd if=data of="$disk" bs=4k count=16 oflag=direct status=none
    dd if=data of="$disk" bs=1M iflag=skip_bytes oflag=direct,seek_bytes skip=64k seek=64k status=none
    cmp -n 4M data db.img
  done
  expect_equal "$(ctl --json resources | jq '[.. | .buffer_bytes? // empty] | unique | length')" 2
  attach_srp_channels 8 2 >/dev/null
  attach_srp_channels 9 1 >/dev/null
  expect_refusal 'write error' attach_srp_channels a 1
  expect_log 'receive buffers' buffer_memory
  detach "$first"
  wait_until attach_srp_channels a 1
}
