# shellcheck shell=bash
# open-iscsi with ib_iser and iscsi_tcp, and libiscsi over iSER.

chap=(node.session.auth.{authmethod=CHAP,username=node1,password=secret-of-the-host})
mutual_chap=("${chap[@]}" node.session.auth.{username_in=store,password_in=secret-of-the-target})

serve_with_chap() { # PROTOCOL
  truncate -s 64M db.img
  serve chap_config "$1"
}

discover() { # iser|tcp
  start_iscsid
  iscsiadm -m discovery -t sendtargets -o nonpersistent -p "$LAB_ADDR" -I "$(iscsi_interface "$1")"
}

use_disk() { # DISK
  expect_ext4_keeps_a_file "$1"
  fio_verify "$1"
}

connection_attribute() { cat /sys/class/iscsi_connection/connection*/"$1"; }

test_iser_discovers_and_keeps_data() {
  # With no TCP portal, the discovery can only have gone over RDMA.
  serve_disk iser
  expect_match "$(discover iser)" "^$LAB_ADDR:3260,[0-9]+ $TARGET_IQN\$"
  use_disk "$(attach_iscsi iser)"
}

test_tcp_discovers_and_keeps_data() {
  serve_disk iscsi
  expect_match "$(discover tcp)" "^$LAB_ADDR:3260,[0-9]+ $TARGET_IQN\$"
  use_disk "$(attach_iscsi tcp)"
  expect_equal "$(connection_attribute header_digest) $(connection_attribute data_digest)" '0 0'
}

test_iser_with_mutual_chap() {
  serve_with_chap iser
  expect_refusal 'authorization failure' attach_iscsi iser
  expect_refusal 'Could not login' attach_iscsi iser 3260 "$TARGET_IQN" "${mutual_chap[@]}" \
    node.session.auth.password_in=not-the-target-secret
  use_disk "$(attach_iscsi iser 3260 "$TARGET_IQN" "${mutual_chap[@]}")"
}

test_tcp_with_mutual_chap_and_digests() {
  serve_with_chap iscsi
  use_disk "$(attach_iscsi tcp 3260 "$TARGET_IQN" "${mutual_chap[@]}" \
    'node.conn[0].iscsi.'{Header,Data}Digest=CRC32C)"
  expect_equal "$(connection_attribute header_digest) $(connection_attribute data_digest)" '1 1'
}

test_each_chap_algorithm() {
  local algorithm
  serve_with_chap iscsi
  for algorithm in SHA256 SHA1 MD5; do
    detach "$(attach_iscsi tcp 3260 "$TARGET_IQN" "${mutual_chap[@]}" \
      "node.session.auth.chap_algs=$algorithm")"
  done
}

test_tcp_with_unsolicited_data_or_none() {
  local immediate disk
  serve_disk iscsi
  for immediate in Yes No; do
    disk=$(attach_iscsi tcp 3260 "$TARGET_IQN" node.session.iscsi.InitialR2T=No \
      "node.session.iscsi.ImmediateData=$immediate" 'node.conn[0].iscsi.MaxXmitDataSegmentLength=4096')
    fio_verify "$disk"
    detach "$disk"
  done
}

test_survives_resets_under_load() {
  local transport disk reset
  serve_disk iser iscsi
  for transport in iser tcp; do
    disk=$(attach_iscsi "$transport")
    start_load "$disk"
    for reset in device target device; do
      sg_reset --no-escalate "--$reset" "$disk"
      wait_for_traffic "$disk"
    done
    finish_load
    detach "$disk"
  done
}

test_libiscsi_and_qemu_img_over_iser() {
  serve_disk iser
  expect_match "$(iscsi-readcapacity16 -i "$HOST_IQN" "$(lun_url iser)")" 'Total size:67108864'
  expect_qemu_img_round_trip iser
}
