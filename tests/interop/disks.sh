# shellcheck shell=bash
# Checks and loads for block devices in the lab. Part of helpers.sh.

fio_options=(--thread --direct=1 --ioengine=libaio --verify=crc32c --verify_fatal=1
  --verify_state_save=0 --rw=randwrite --minimal)
load_options=() # Further ones for start_load.

# Writes and verifies small, middle and large blocks, from 512 bytes to 4 MiB.
fio_verify() { # DISK
  fio "${fio_options[@]}" --filename="$1" \
    --name=small --bsrange=512-8k --iodepth=32 --size=1M \
    --name=middle --bsrange=8704-512k --iodepth=8 --offset=4M --size=4M --stonewall \
    --name=large --bs=4M --iodepth=2 --offset=8M --size=8M --stonewall >/dev/null
}

# Writes a random MiB, and expects it both from the disk and in the file behind it.
expect_round_trip() { # DISK [FILE]
  random_file sample 1M
  dd if=sample of="$1" bs=1M oflag=direct status=none
  dd if="$1" bs=1M count=1 iflag=direct status=none | cmp - sample
  cmp -n 1M sample "${2:-db.img}"
}

mount_new() { # DEVICE FOLDER MKFS_COMMAND...
  "${@:3}" -q "$1"
  mkdir -p "$2"
  mount "$1" "$2"
}

# Mounts a new file system that lies in the file FOLDER.image.
mount_image() { # FOLDER SIZE MKFS_COMMAND...
  load_module loop
  truncate -s "$2" "$1.image"
  mount_new "$1.image" "$1" "${@:3}"
}

new_loop_device() { # FILE SIZE
  load_module loop
  truncate -s "$2" "$1"
  losetup --find --show "$1"
}

expect_ext4_keeps_a_file() { # DISK
  random_file sample 2M
  mount_new "$1" mnt mkfs.ext4
  cp sample mnt/
  umount mnt
  e2fsck -fn "$1"
  mount "$1" mnt
  cmp sample mnt/sample
  umount mnt
}

completed_requests() { # DISK
  local stat
  read -ra stat <"/sys/block/${1##*/}/stat"
  echo $((stat[0] + stat[4]))
}

has_completed() { (($(completed_requests "$1") >= $2)); }

wait_for_traffic() { # DISK
  wait_until has_completed "$1" $(($(completed_requests "$1") + 200))
}

# Writes and verifies until finish_load, which fails if any I/O failed or any block was wrong.
start_load() { # DISK...
  local disk jobs=()
  for disk; do jobs+=("--name=${disk##*/}" "--filename=$disk"); done
  fio "${fio_options[@]}" --bsrange=4k-32k --iodepth=16 --size=16M --verify_backlog=64 \
    --time_based --runtime=1h --trigger-file="$WORK/stop-load" "${load_options[@]}" "${jobs[@]}" \
    >load.out &
  LOAD_PID=$!
  for disk; do wait_for_traffic "$disk"; done
}

finish_load() {
  kill -0 "$LOAD_PID" || fail "fio ended early: $(<load.out)"
  touch "$WORK/stop-load"
  wait "$LOAD_PID"
  rm -f "$WORK/stop-load"
  expect_equal "$(load_errors)" 0
}

load_errors() { awk -F';' 'NF > 5 {print $5}' load.out | sort -u; }

load_has_ended() { ! kill -0 "$LOAD_PID" 2>/dev/null; }

# It must be EIO, or ENODATA for a medium error. Wrong data would give EILSEQ.
expect_load_to_see_an_error() {
  wait_until load_has_ended
  expect_match "$(load_errors)" '^(5|61)$'
}

# Reads pending unit attentions, which would fail the next sg3_utils command.
settle() { # DISK...
  local disk
  for disk; do wait_until sg_turs "$disk" &>/dev/null; done
}

# Runs a COMMAND in the second guest, aimed at the daemon in this one.
from_peer() { # COMMAND...
  touch "$WORK/used-peer"
  on_peer eval "TARGET_ADDR=${TARGET_ADDR:-$LAB_ADDR} HOST_IQN=$HOST_IQN; ${*@Q}"
}

# Runs a FUNCTION of this test's file in the second guest, as a test of its own.
run_on_peer() { # FUNCTION
  on_peer mkdir "$WORK"
  # shellcheck disable=SC2016  # The inner shell expands them.
  from_peer env "WORK=$WORK" "TARGET_ADDR=$LAB_ADDR" timeout 290 bash -c '. "$1"; . "$2"; "$3"' - \
    "$PROJECT/tests/interop/helpers.sh" "${BASH_SOURCE[1]}" "$1"
}

attach() { # srp|iser|tcp
  if [[ $1 == srp ]]; then attach_srp; else attach_iscsi "$1"; fi
}

set_srp_timer() { # DISK NAME SECONDS
  echo "$3" >"/sys/class/srp_remote_ports/port-$(scsi_host_of "$1"):1/$2"
}

# ib_srp waits 10 s before each try by default.
reconnect_quickly() { set_srp_timer "$1" reconnect_delay 1; }

rescan() { # DISK
  echo '- - -' >"/sys/class/scsi_host/host$(scsi_host_of "$1")/scan"
}
