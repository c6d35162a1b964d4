# shellcheck shell=bash
# What every interop test starts with. A test fails at the first command that fails.
set -eEuo pipefail
shopt -s inherit_errexit
trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: status $? from: $BASH_COMMAND" >&2' ERR

# shellcheck source=tests/lab/library.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lab/library.sh"
cd "$WORK"
CONFIG=$WORK/rdmatgt.toml
# shellcheck disable=SC2034  # For the tests.
TEST_PROGRAMS=$PROJECT/build/release/tests
[[ $LAB_ADDR != 127.0.0.1 ]] || ISCSI_PORT=$(unused_port)

fail() {
  echo "$*" >&2
  local depth=0
  while caller $((depth++)) >&2; do :; done
  exit 1
}

expect_equal() { # ACTUAL EXPECTED
  [[ $1 == "$2" ]] || fail "expected '$2', got '$1'"
}

expect_match() { # TEXT REGEX...
  local regex
  for regex in "${@:2}"; do [[ $1 =~ $regex ]] || fail "expected /$regex/ in: $1"; done
}

# The command must fail, and say something that matches.
expect_refusal() { # REGEX COMMAND...
  local output
  if output=$("${@:2}" 2>&1); then fail "should have failed: ${*:2}"; fi
  expect_match "$output" "$1"
}

log_has_line_with() { # REGEX...
  local lines regex
  lines=$(<"$DAEMON_LOG")
  for regex; do lines=$(grep -E -- "$regex" <<<"$lines") || return; done
}

expect_log() { # REGEX...
  PATIENCE=10 wait_until log_has_line_with "$@"
}

# Starts the daemon with the configuration that COMMAND prints.
serve() { # COMMAND...
  "$@" >"$CONFIG"
  start_rdmatgtd "$CONFIG"
}

# Serves a new db.img of 64 MiB to this host.
serve_disk() { # PROTOCOL...
  truncate -s 64M db.img
  serve simple_config "$WORK/db.img" "$@"
}

restart_rdmatgtd() { # [SIGNAL]
  if [[ ${1:-} == KILL ]]; then stop_rdmatgtd KILL || true; else stop_rdmatgtd; fi
  start_rdmatgtd "$CONFIG"
}

# A test passes only if the daemon lived to its end, and then stops cleanly.
finish_test() {
  local status=$?
  trap - ERR
  cd /
  { jobs -p | grep -vx "${DAEMON_PID:-}" | xargs -r kill; } 2>/dev/null || true
  ((status == 0)) || exit "$status"
  if [[ $LAB_ADDR != 127.0.0.1 ]]; then "$PROJECT/tests/interop/reset-guest" || true; fi
  [[ -z ${DAEMON_PID:-} ]] || stop_rdmatgtd || fail "rdmatgtd did not stop cleanly: status $?"
}
trap finish_test EXIT

json_holds() { # JQ_CONDITION COMMAND...
  ctl --json "${@:2}" | jq -e "$1" >/dev/null
}

expect_json() { # JQ_CONDITION COMMAND...
  json_holds "$@" || fail "expected $1 in: $(ctl --json "${@:2}")"
}

session_count() { ctl --json sessions | jq '.sessions | length'; }

has_no_session() { [[ $(session_count) == 0 ]]; }

random_file() { # PATH SIZE
  head -c "$2" /dev/urandom >"$1"
}

allocated_kib() { # FILE
  echo $(($(stat -c %b "$1") / 2))
}

lun_url() { # iscsi|iser [LUN [PORT]]
  echo "$1://$(target_address "${3:-$ISCSI_PORT}")/$TARGET_IQN/${2:-0}"
}

# Prints QEMU's image options for LUN 0.
qemu_lun() { # tcp|iser
  local lun=driver=raw option
  # Over iSER, libiscsi has no buffer for a larger request.
  [[ $1 != iser ]] || lun=driver=blkdebug,max-transfer=256k
  for option in driver=iscsi "transport=$1" "portal=$LAB_ADDR:$ISCSI_PORT" "target=$TARGET_IQN" \
    lun=0 "initiator-name=$HOST_IQN"; do
    if [[ $1 == iser ]]; then lun+=,image.$option; else lun+=,file.$option; fi
  done
  echo "$lun"
}

# Copies an image with data and a hole to LUN 0, which is db.img, and compares it.
expect_qemu_img_round_trip() { # tcp|iser
  local lun
  lun=$(qemu_lun "$1")
  random_file image.raw 6M
  fallocate --punch-hole --offset 1M --length 2M image.raw
  truncate --reference db.img image.raw
  qemu-img convert -n -f raw image.raw --target-image-opts "$lun"
  qemu-img compare --image-opts driver=file,filename=image.raw "$lun"
  cmp image.raw db.img
}

# Runs libiscsi's tests. All must pass, but for exactly those that are pinned for the transport.
expect_conformance() { # tcp|iser|srp FAMILY PATH...
  local interop=$PROJECT/tests/interop
  "$interop/conformance" "${@:2}" >results
  cut -d' ' -f1 results | sort | uniq -c | xargs
  diff <(awk -v on="$1" '!/^#/ && ($3 == "all" || index($3, on)) {print $2, $1}' \
    "$interop/conformance-exceptions" | sort) <(grep -v ^passed results | sort)
}

# shellcheck source=tests/interop/configs.sh
. "$PROJECT/tests/interop/configs.sh"
# shellcheck source=tests/interop/disks.sh
. "$PROJECT/tests/interop/disks.sh"
# shellcheck source=tests/interop/gateways.sh
. "$PROJECT/tests/interop/gateways.sh"
# shellcheck source=tests/interop/growth.sh
. "$PROJECT/tests/interop/growth.sh"
