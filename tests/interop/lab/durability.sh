# shellcheck shell=bash
# What was acknowledged is not lost.

# A copy of the disk under the volume's file system lacks all that is still only in the page cache.
expect_after_a_power_cut() { # FILE BLOCK
  cp disk.image cut.image
  mkdir -p cut
  mount cut.image cut
  cmp -n 4096 -i "0:$(($2 * 512))" "$1" cut/db.img
  umount cut
}

serve_on_a_disk_image() {
  mount_image disk 16M mkfs.ext4 -b 4096
  truncate -s 8M disk/db.img
  sync -f disk
  serve simple_config "$WORK/disk/db.img" srp
  random_file sample 4096
}

test_fua_and_flush_survive_a_power_cut() {
  local disk
  serve_on_a_disk_image
  disk=$(attach_srp)
  sg_raw -s 4096 -i sample "$disk" 2a 08 0 0 0 0 0 0 8 0
  expect_after_a_power_cut sample 0
  sg_raw -s 4096 -i sample "$disk" 2a 00 0 0 1 0 0 0 8 0
  sg_sync "$disk"
  expect_after_a_power_cut sample 256
}

test_sigterm_flushes() {
  local disk
  serve_on_a_disk_image
  disk=$(attach_srp)
  sg_raw -s 4096 -i sample "$disk" 2a 00 0 0 0 0 0 0 8 0
  stop_rdmatgtd
  expect_after_a_power_cut sample 0
}

test_sigterm_under_load_loses_nothing() {
  local srp iser
  truncate -s 64M db.img other.img
  serve two_hosts_config db:by_srp other:by_iscsi
  srp=$(attach srp) iser=$(attach iser)
  reconnect_quickly "$srp"
  start_load "$srp" "$iser"
  restart_rdmatgtd
  wait_for_traffic "$srp"
  wait_for_traffic "$iser"
  finish_load
}
