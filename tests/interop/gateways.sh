# shellcheck shell=bash
# Several daemons on the image rbd/disk, each in the folder of its name. Part of helpers.sh.

declare -A gateway_pid gateway_port

on_gateway() { # NAME COMMAND...
  local home=$WORK/$1
  DAEMON_LOG=$home/rdmatgtd.log WORK=$home ISCSI_PORT=${gateway_port[$1]} "${@:2}"
}

gateway_config() { # PROTOCOL...
  local protocol
  daemon_section
  for protocol; do portal_section "$protocol"; done
  volume_section db rbd:rbd/disk 'ceph_user = "gateway"'
  host_section node1 'iqn = ["*"]' 'srp_id = ["*"]'
  target_section db:node1
}

is_serving() {
  json_holds '.volumes[] | select(.name == "db") | .online and (.stalled | not) and
    any(.gateways[]; .self and .present)' volumes
}

configure_gateway() { # NAME PROTOCOL...
  mkdir -p "$1"
  gateway_port[$1]=$(unused_port)
  on_gateway "$1" gateway_config "${@:2}" >"$1/rdmatgt.toml"
}

start_gateway() { # NAME [WRAPPER...]
  on_gateway "$1" start_rdmatgtd "$WORK/$1/rdmatgt.toml" "${@:2}"
  gateway_pid[$1]=$DAEMON_PID DAEMON_PID=''
  on_gateway "$1" wait_until is_serving
}

# Returns the daemon's exit status.
stop_gateway() { # NAME [SIGNAL]
  DAEMON_PID=${gateway_pid[$1]} stop_rdmatgtd "${2:-TERM}"
}

start_ceph_with_an_image() { # SIZE
  start_ceph
  rbd create --size "$1" --image-feature layering rbd/disk
}
