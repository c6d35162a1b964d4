# shellcheck shell=bash
# Changes through the CLI, while hosts write and verify.

# Linux takes a unit attention in the course of its I/O, and logs it.
host_was_told() { # DISK WORDS
  dmesg | grep -E "sd $(scsi_host_of "$1"):.*$2" >/dev/null
}

waits_for_a_limit() { ctl --json inflight | jq -e 'any(.commands[]; .phase == "limit")' >/dev/null; }

grow_the_volume() { # DISK
  ctl volume resize extra 48M
  expect_refusal 'Capacity data has changed' sg_turs --verbose "$1"
  echo 1 >"/sys/block/${1##*/}/device/rescan"
  expect_equal "$(blockdev --getsize64 "$1")" $((48 << 20))
}

limit_the_volume() { # DISK
  ctl limit volume extra --iops 5
  fio --thread --name=limited --filename="$1" --direct=1 --ioengine=libaio --iodepth=8 --size=4M \
    --rw=randread >/dev/null &
  wait_until waits_for_a_limit
  ctl limit volume extra --iops 0
  wait $!
}

snapshot_the_volume() { # DISK
  random_file sample 1M
  mount_new "$1" mnt mkfs.ext4
  cp sample mnt/
  sync -f mnt
  ctl volume snapshot extra "$WORK/xfs/extra.snap" db "$WORK/xfs/db.snap"
  dd if=/dev/zero of=mnt/sample bs=1M count=1 conv=notrunc status=none
  umount mnt
  mount xfs/extra.snap mnt
  cmp sample mnt/sample
  umount mnt
}

unexport_the_volume() { # DISK REMAINING_DISK
  dmesg --clear
  ctl unexport extra
  expect_refusal 'Logical unit not supported' sg_turs --verbose "$1"
  wait_until host_was_told "$2" 'LUN assignments on this target have changed'
  expect_match "$(sg_luns "$2")" 'Lun list length = 8 '
}

test_a_volume_is_added_grown_limited_snapshotted_and_unexported() {
  local srp iser extra logins
  mount_image xfs 320M mkfs.xfs
  truncate -s 64M xfs/{db,other}.img
  ln -s xfs/{db,other}.img .
  serve two_hosts_config db:by_srp other:by_iscsi
  srp=$(attach srp) iser=$(attach iser)
  dmesg --clear
  start_load "$srp" "$iser"
  logins=$(grep -c 'logged in' "$DAEMON_LOG")

  ctl volume create extra "$WORK/xfs/extra.img" --size 32M --export by_srp --lun 7
  wait_until host_was_told "$srp" 'LUN assignments on this target have changed'
  rescan "$srp"
  extra=$(disk_of_lun "$srp" 7)
  settle "$extra"
  grow_the_volume "$extra"
  limit_the_volume "$extra"
  snapshot_the_volume "$extra"
  if host_was_told "$iser" changed; then fail "the other host was disturbed"; fi
  unexport_the_volume "$extra" "$srp"

  wait_for_traffic "$srp"
  wait_for_traffic "$iser"
  finish_load
  expect_equal "$(grep -c 'logged in' "$DAEMON_LOG")" "$logins"
}
