# shellcheck shell=bash
# What the benchmarks over iSCSI/TCP on loopback start with. The targets share one processor and
# take turns; the load generator has another.
set -euo pipefail
shopt -s inherit_errexit
PATH=$PATH:/usr/sbin:/sbin
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
WORK=$(mktemp -d)
IN_MEMORY=$(mktemp -d -p /dev/shm)
# shellcheck source=tests/lab/library.sh
. "$here/../lab/library.sh"
# shellcheck source=tests/bench/peers.sh
. "$here/peers.sh"
# shellcheck source=tests/bench/report.sh
. "$here/report.sh"

# tgtd ignores SIGTERM.
stop_targets() { { jobs -p | xargs -r kill -KILL && wait; } 2>/dev/null; }
clean_up() {
  stop_targets || true
  rm -rf "$WORK" "$IN_MEMORY"
}
trap clean_up EXIT

mapfile -t cpus < <(allowed_cpus)
((${#cpus[@]} >= 2)) || { echo "bench: this needs two processors" >&2 && exit 1; }
span_mib=${SPAN_MIB:-1024}

on_target_cpu() { taskset -c "${cpus[0]}" "$@"; }

file_system_of() { findmnt -no FSTYPE -T "$1" | tail -n1; }

# Serves each store as a LUN, from 0.
serve_rdmatgt() { # STORE...
  local number luns=()
  ISCSI_PORT=$(unused_port)
  rm -rf "$WORK/state"
  {
    daemon_section
    portal_section iscsi
    for ((number = 1; number <= $#; number++)); do
      volume_section "v$number" "${!number}"
      luns+=("v$number:any")
    done
    host_section any 'iqn = ["*"]'
    target_section "${luns[@]}"
  } >"$WORK/bench.toml"
  start_rdmatgtd "$WORK/bench.toml" taskset -c "${cpus[0]}"
}

# Gives each target a new, sparse file.
serve_both() { # FOLDER
  stop_targets
  rm -f {"$WORK","$IN_MEMORY"}/{rdmatgt,tgt}.img
  truncate -s "${span_mib}M" "$1"/{rdmatgt,tgt}.img
  serve_rdmatgt "$1/rdmatgt.img"
  tgt_port=$(unused_port)
  start_tgt iscsi "$1/tgt.img" "$tgt_port" taskset -c "${cpus[0]}"
}

# Prints commands a second, MB/s, and the median and 99th-percentile latency.
load() { # rdmatgt|tgt MODE:SIZE:DEPTH[:OPTION]
  local mode size depth option address=("$ISCSI_PORT" "$TARGET_IQN" 0)
  IFS=: read -r mode size depth option <<<"$2"
  [[ $1 != tgt ]] || address=("$tgt_port" "$TGT_IQN" 1)
  taskset -c "${cpus[1]}" "$RDMATGT_BIN/../tests/iscsi_load" "${address[@]}" "$mode" \
    "$(numfmt --from=iec "${size^^}")" "$depth" "$RUN_SECONDS" "$span_mib" ${option:+"$option"}
}

fill_both() { # FOLDER
  load rdmatgt fill:256k:8 >/dev/null
  load tgt fill:256k:8 >/dev/null
  sync "$1"/{rdmatgt,tgt}.img
}

# Prints "JOB NAME FIGURES" for each turn of `MEASURE NAME JOB`.
take_turns() { # MEASURE "NAME..." JOB...
  local job round name figures
  for job in "${@:3}"; do
    for ((round = 0; round < ROUNDS; round++)); do
      for name in $2; do
        figures=$("$1" "$name" "$job")
        echo "$job $name $figures"
      done
    done
  done
}

# Prints fio's IOPS on the target's processor.
fio_iops() { # STORE read|write OPTION...
  on_target_cpu fio --minimal --name=alone --filename="$1" --rw="rand$2" --bs=4k --norandommap \
    --randrepeat=0 --gtod_reduce=1 --time_based --runtime="$RUN_SECONDS" "${@:3}" |
    awk -F';' '{print $8 + $49}'
}
