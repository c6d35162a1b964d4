# shellcheck shell=bash
# The SCSI disk, as Linux, sg3_utils and libiscsi see it.

# On a LUN of 32 MiB or more the suite sends a 32 MiB write, which neither initiator can carry.
serve_for_conformance() { # PROTOCOL SIZE
  truncate -s "$2" db.img
  serve conformance_config "$1"
}

test_long_conformance_over_iser() {
  serve_for_conformance iser 16M
  # libiscsi 1.19 reads its iSER connection before setting it. This makes malloc return zeros.
  MALLOC_PERTURB_=255 expect_conformance iser SCSI "$(lun_url iser)" "$(lun_url iser)"
}

test_conformance_on_an_srp_disk() {
  # SG_IO cannot split a request, and by default ib_srp takes only 12 pages that lie apart.
  local first second options=cmd_sg_entries=255,sg_tablesize=512,max_sect=8192
  # The copy test moves half the disk, up to 1 MiB. Linux refuses that much when it is scattered.
  serve_for_conformance srp 1536K
  first=$(attach_srp 5555 "$TARGET_SRP_ID" "initiator_ext=1,$options")
  second=$(attach_srp 5555 "$TARGET_SRP_ID" "initiator_ext=2,$options")
  expect_conformance srp SCSI "$first" "$second"
}

test_fstrim_shrinks_the_backing_file() {
  local full
  serve_disk srp
  mount_new "$(attach_srp)" mnt mkfs.ext4
  dd if=/dev/urandom of=mnt/large bs=1M count=16 conv=fsync status=none
  full=$(allocated_kib db.img)
  rm mnt/large
  sync -f mnt
  fstrim mnt
  (($(allocated_kib db.img) <= full - 15 * 1024)) || fail "$full KiB became $(allocated_kib db.img)"
}

persist_out() { sg_persist --no-inquiry --out "$@"; }

write_block() { sg_raw -s 512 -i /dev/zero "${@:2}" "$1" 2a 0 0 0 0 0 0 0 1 0; }

expect_fence() { # WINNER LOSER...
  local loser
  settle "$@"
  for loser in "${@:2}"; do expect_refusal 'Reservation Conflict' write_block "$loser"; done
  expect_round_trip "$1"
  expect_match "$(sg_persist --no-inquiry --read-reservation "$2")" Key=0xaaa 'registrants only'
}

test_a_fence_holds_across_transports_and_restarts() {
  local srp iser tcp signal
  truncate -s 64M db.img
  serve two_hosts_config db:by_srp,by_iscsi
  srp=$(attach srp) iser=$(attach iser) tcp=$(attach tcp)
  reconnect_quickly "$srp"
  persist_out --register --param-sark=aaa "$srp"
  persist_out --register --param-sark=bbb "$iser"
  persist_out --register --param-sark=bbb "$tcp"
  persist_out --reserve --param-rk=bbb --prout-type=5 "$iser"
  write_block "$tcp"
  persist_out --preempt-abort --param-rk=aaa --param-sark=bbb --prout-type=5 "$srp"
  expect_fence "$srp" "$iser" "$tcp"
  for signal in TERM KILL; do
    restart_rdmatgtd "$signal"
    expect_fence "$srp" "$iser" "$tcp"
  done
  persist_out --register --param-rk=aaa --param-sark=aaa --param-aptpl "$srp"
  restart_rdmatgtd KILL
  expect_fence "$srp" "$iser" "$tcp"
}

test_sg_xcopy_copies_between_luns() {
  local source destination disk
  random_file db.img 8M
  truncate -s 8M copy.img
  serve two_hosts_config db:by_srp copy:by_srp
  source=$(attach_srp)
  destination=$(disk_of_lun "$source" 1)
  settle "$source" "$destination"
  # sg_xcopy opens disks by these links, which udev would have made.
  mkdir -p /dev/block
  for disk in "$source" "$destination"; do ln -sf "$disk" "/dev/block/$(<"/sys/block/${disk##*/}/dev")"; done
  sg_xcopy "if=$source" "of=$destination" bs=512 count=16384
  cmp db.img copy.img
  cmp db.img "$destination"
}

geometry_config() {
  daemon_section
  portal_section srp
  portal_section iser
  volume_section db "$WORK/db.img" 'block_size = 4096'
  volume_section huge "$WORK/huge.img"
  volume_section golden "$WORK/golden.img"
  host_section node1
  target_section db:node1 | sed '$d'
  echo '{ lun = 300, volume = "huge", hosts = ["node1"] },
    { lun = 2, volume = "golden", read_only_hosts = ["node1"] }]'
}

test_large_blocks_huge_volumes_high_luns_and_read_only() {
  local transport disk huge golden
  truncate -s 64M db.img golden.img
  truncate -s 3T huge.img
  serve geometry_config
  for transport in srp iser; do
    disk=$(attach "$transport")
    expect_equal "$(blockdev --getss "$disk")" 4096
    expect_round_trip "$disk"
    # Linux numbers a LUN by its bytes, which for those over 255 begin with the flat-space flag.
    huge=$(disk_of_lun "$disk" $((0x4000 + 300)))
    expect_equal "$(blockdev --getsize64 "$huge")" $((3 << 40))
    dd if=sample of="$huge" bs=1M seek=$(((3 << 20) - 1)) oflag=direct status=none
    tail -c 1M huge.img | cmp - sample
    golden=$(disk_of_lun "$disk" 2)
    expect_equal "$(blockdev --getro "$golden")" 1
    expect_refusal 'Write protected' write_block "$golden" --readonly
  done
}

test_a_full_file_system_spares_reads_unmap_and_allocated_blocks() {
  local disk thick
  mount_image small 32M mkfs.ext4 -b 4096 -m 0
  truncate -s 64M small/db.img
  fallocate --length 16M small/thick.img
  ln -s small/{db,thick}.img .
  serve two_hosts_config db:by_srp thick:by_iscsi
  disk=$(attach srp) thick=$(attach iser)
  start_load "$thick"
  expect_round_trip "$disk" small/db.img
  expect_refusal 'No space left' dd if=/dev/zero of=small/filler bs=4k
  expect_refusal 'Space allocation failed write protect' \
    sg_raw -s 32768 -i /dev/urandom "$disk" 2a 0 0 1 0 0 0 0 40 0
  dd if="$disk" bs=1M count=1 iflag=direct status=none | cmp - sample
  wait_for_traffic "$thick"
  finish_load
  sg_unmap --force --lba=0 --num=2048 "$disk"
  cmp -n 1M "$disk" /dev/zero
  sync -f small
  sg_raw -s 32768 -i sample "$disk" 2a 0 0 1 0 0 0 0 40 0
}
