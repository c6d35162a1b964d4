# shellcheck shell=bash
# The machine around the daemon: its addresses, adapters and block devices.

address_config() { # ADDRESS
  local protocol
  daemon_section
  for protocol in srp iser iscsi; do portal_section "$protocol" "$1"; done
  volume_section db "$WORK/db.img"
  host_section node1
  target_section db:node1
}

use_every_transport() {
  local transport disk
  for transport in srp iser tcp; do
    disk=$(attach "$transport")
    expect_round_trip "$disk"
    detach "$disk"
  done
}

test_serves_ipv6() {
  truncate -s 64M db.img
  serve address_config "$LAB_ADDR6"
  TARGET_ADDR=$LAB_ADDR6 use_every_transport
}

test_serves_the_wildcard_address() {
  truncate -s 64M db.img
  serve address_config 0.0.0.0
  use_every_transport
}

late_address=198.51.100.1

listens_on_late_address() {
  local ids
  ids=$(rdma resource show cm_id link rxe1/1 | grep 'LISTEN ps TCP')
  [[ $ids == *"$late_address:5555"* && $ids == *"$late_address:3260"* ]] &&
    [[ $(ss -Htln "src $late_address:3260") ]]
}

no_rdma_portal_listens() {
  ctl --json portals | jq -e 'any(.portals[]; .protocol != "iscsi" and .listening) | not' >/dev/null
}

use_late_address() {
  wait_until listens_on_late_address
  TARGET_ADDR=$late_address RDMA_DEVICE=rxe1 use_every_transport
}

test_waits_for_an_address_that_comes_late_or_returns() {
  ip link add lab1 up type dummy
  rdma link add rxe1 type rxe netdev lab1
  truncate -s 64M db.img
  serve address_config "$late_address"
  ip address add "$late_address/24" dev lab1
  use_late_address
  ip address delete "$late_address/24" dev lab1
  wait_until no_rdma_portal_listens
  ip address add "$late_address/24" dev lab1
  use_late_address
}

test_waits_for_an_adapter_that_comes_late_or_returns() {
  local disk
  ip link add lab1 up type dummy
  ip address add "$late_address/24" dev lab1
  truncate -s 64M db.img
  serve address_config "$late_address"
  rdma link add rxe1 type rxe netdev lab1
  use_late_address
  disk=$(TARGET_ADDR=$late_address RDMA_DEVICE=rxe1 attach_srp)
  dd if="$disk" of=/dev/null bs=4k iflag=direct &
  wait_for_traffic "$disk"
  # This returns only when the daemon has let go of the adapter.
  rdma link delete rxe1
  wait_until has_no_session
  rdma link add rxe1 type rxe netdev lab1
  use_late_address
}

test_serves_where_io_uring_is_forbidden() {
  local transport
  truncate -s 64M db.img
  simple_config "$WORK/db.img" srp iser iscsi >"$CONFIG"
  start_rdmatgtd "$CONFIG" strace -Df --seccomp-bpf -o calls -e trace=io_uring_setup \
    -e inject=io_uring_setup:error=EPERM
  expect_match "$(<calls)" EPERM
  for transport in srp iser tcp; do fio_verify "$(attach "$transport")"; done
}

test_serves_a_block_device_and_keeps_it_from_being_mounted() {
  local device disk
  device=$(new_loop_device db.img 64M)
  serve simple_config "$device" srp
  disk=$(attach_srp)
  fio_verify "$disk"
  expect_ext4_keeps_a_file "$disk"
  expect_refusal 'already mounted|busy' mount "$device" mnt
  blkdiscard --force "$disk"
  cmp -n 64M "$disk" /dev/zero
}

test_refuses_a_mounted_device() {
  local device
  device=$(new_loop_device db.img 64M)
  mount_new "$device" mnt mkfs.ext4
  serve simple_config "$device" iscsi
  expect_log "$device" mounted
  expect_refusal . iscsi-readcapacity16 -i "$HOST_IQN" "$(lun_url iscsi)"
}
