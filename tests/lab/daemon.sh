# shellcheck shell=bash
# Configures, starts and stops one rdmatgtd in $WORK. Part of library.sh.

# shellcheck disable=SC2120  # Other files pass lines.
daemon_section() { # [LINE...]
  printf '%s\n' '[daemon]' "state_dir = \"$WORK/state\"" "control_socket = \"$WORK/control.sock\"" "$@"
}

portal_section() { # PROTOCOL [ADDRESS [PORT [LINE...]]]
  local port=$ISCSI_PORT
  [[ $1 != srp ]] || port=5555
  printf '%s\n' '[[portal]]' "protocol = \"$1\"" "address = \"${2:-$LAB_ADDR}\"" \
    "port = ${3:-$port}" "${@:4}"
}

volume_section() { # NAME PATH [LINE...]
  printf '%s\n' "[volume.$1]" "path = \"$2\"" "${@:3}"
}

# Without lines, the host is this guest over every transport.
host_section() { # NAME [LINE...]
  (($# > 1)) || set -- "$1" "iqn = [\"$HOST_IQN\"]" 'srp_id = ["*"]'
  printf '%s\n' "[host.$1]" "${@:2}"
}

# The target "store". Its LUNs are numbered from 0.
target_section() { # VOLUME:HOST[,HOST...]...
  local entry hosts lun=0
  printf '%s\n' '[target.store]' "iqn = \"$TARGET_IQN\"" "srp_id = \"$TARGET_SRP_ID\"" 'luns = ['
  for entry; do
    hosts=${entry#*:}
    echo "  { lun = $((lun++)), volume = \"${entry%%:*}\", hosts = [\"${hosts//,/\", \"}\"] },"
  done
  echo ']'
}

# Serves FILE as the volume "db" to the host "node1".
simple_config() { # FILE PROTOCOL...
  local protocol
  daemon_section
  for protocol in "${@:2}"; do portal_section "$protocol"; done
  volume_section db "$1"
  host_section node1
  target_section db:node1
}

ctl() { "$RDMATGT_BIN/rdmatgt" --socket "$WORK/control.sock" "$@"; }

daemon_is_running() { kill -0 "$DAEMON_PID" 2>/dev/null; }

daemon_has_settled() { [[ -S $WORK/control.sock ]] || ! daemon_is_running; }

# Returns once the portals listen. Sets DAEMON_PID and DAEMON_LOG. WRAPPER must exec the daemon.
start_rdmatgtd() { # CONFIG [WRAPPER...]
  DAEMON_LOG=$WORK/rdmatgtd.log
  rm -f "$WORK/control.sock"
  "${@:2}" "$RDMATGT_BIN/rdmatgtd" --config "$1" </dev/null &>>"$DAEMON_LOG" &
  DAEMON_PID=$!
  wait_until daemon_has_settled && daemon_is_running && return
  echo "rdmatgtd did not start:" >&2
  tail -n 20 "$DAEMON_LOG" >&2
  return 1
}

# Returns the daemon's exit status.
stop_rdmatgtd() { # [SIGNAL]
  local pid=$DAEMON_PID
  DAEMON_PID=''
  kill "-${1:-TERM}" "$pid"
  wait "$pid"
}

# Prints a TCP port below the range that the kernel hands out.
unused_port() {
  local port=$((20000 + SRANDOM % 10000))
  while [[ $(ss -Htan "sport = :$port") ]]; do ((++port)); done
  echo "$port"
}

# Prints the processors that this process may use, one on each line.
allowed_cpus() {
  local range
  for range in $(taskset -cp $$ | sed 's/.*: //; s/,/ /g'); do seq "${range%-*}" "${range#*-}"; done
}
