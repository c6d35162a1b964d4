# shellcheck shell=bash
# Attaches disks through Linux's own initiators. Part of library.sh.
# Each attach_* prints the block device of the lowest LUN. TARGET_ADDR says where to connect.

target_address() { # PORT
  local address=${TARGET_ADDR:-$LAB_ADDR}
  [[ $address != *:* ]] || address=[$address]
  echo "$address:$1"
}

# Prints the number of the SCSI host, which is the session, behind DISK.
scsi_host_of() { # DISK
  local device=("/sys/block/${1##*/}"/device/scsi_device/*)
  device[0]=${device[0]##*/}
  echo "${device[0]%%:*}"
}

print_disk() { # SCSI_HOST LUN_PATTERN
  local block
  # shellcheck disable=SC2231  # The LUN may be a pattern.
  for block in /sys/class/scsi_device/"$1":*:*:$2/device/block/*; do
    # The node appears a moment before it can be opened.
    [[ -b /dev/${block##*/} ]] && { : <"/dev/${block##*/}"; } 2>/dev/null || return 1
    echo "/dev/${block##*/}"
    return 0
  done
}

# Prints the disk of another LUN in the session of DISK.
disk_of_lun() { # DISK LUN
  wait_until print_disk "$(scsi_host_of "$1")" "$2"
}

# Runs a COMMAND that logs in, and prints the new session's disk.
new_disk_after() { # COMMAND...
  local before=(/sys/class/scsi_host/*) host
  "$@" >&2 || return
  for host in /sys/class/scsi_host/*; do
    [[ " ${before[*]} " == *" $host "* ]] || { wait_until print_disk "${host##*host}" '*' && return; }
  done
  return 1
}

load_module() { [[ -d /sys/module/$1 ]] || modprobe "$1"; }

srp_add_target() { # LOGIN_LINE
  local error add_target=/sys/class/infiniband_srp/srp-${RDMA_DEVICE:-rxe0}-${RDMA_PORT:-1}/add_target
  load_module ib_srp
  # ib_srp remembers a session for a moment after its SCSI host has gone.
  for _ in {1..200}; do
    error=$(printf "%s\n" "$1" 2>&1 >"$add_target") && return
    [[ $error == *'File exists' ]] || break
    sleep 0.05
  done
  echo "$error" >&2
  return 1
}

port_guid() { cut -d: -f5- /sys/class/infiniband/rxe0/ports/1/gids/0 | tr -d :; }

srp_login_line() { # [PORT [ID [OPTIONS]]]
  local id=${2:-$TARGET_SRP_ID}
  echo "id_ext=$id,ioc_guid=$id,dest=$(target_address "${1:-5555}")${3:+,$3}"
}

attach_srp() { # [PORT [ID [OPTIONS]]]
  new_disk_after srp_add_target "$(srp_login_line "$@")"
}

iscsid_listens() { grep -q ISCSIADM_ABSTRACT_NAMESPACE /proc/net/unix; }

start_iscsid() {
  iscsid_listens && return
  modprobe iscsi_tcp
  modprobe ib_iser max_lun=32768 # Its default hides LUNs over 255, which have flat addresses.
  echo "InitiatorName=$HOST_IQN" >/etc/iscsi/initiatorname.iscsi
  printf '%s\n' 'node.session.queue_depth = 128' 'node.session.initial_login_retry_max = 1' \
    >/etc/iscsi/iscsid.conf
  setsid -f iscsid -f </dev/null &>/run/iscsid.log
  wait_until iscsid_listens
}

# Prints the name of an open-iscsi interface that logs in as $HOST_IQN.
iscsi_interface() { # iser|tcp
  local name=$1-${HOST_IQN##*:}
  mkdir -p /etc/iscsi/ifaces
  printf 'iface.%s\n' "iscsi_ifacename = $name" "transport_name = $1" "initiatorname = $HOST_IQN" \
    >"/etc/iscsi/ifaces/$name"
  echo "$name"
}

# Each SETTING is one of open-iscsi's, such as node.session.auth.username=me.
attach_iscsi() { # iser|tcp [PORT [IQN [SETTING...]]]
  local node setting settings=()
  start_iscsid
  node=(iscsiadm -m node -T "${3:-$TARGET_IQN}" -p "$(target_address "${2:-$ISCSI_PORT}")"
    -I "$(iscsi_interface "$1")")
  for setting in "${@:4}"; do settings+=(-n "${setting%%=*}" -v "${setting#*=}"); done
  "${node[@]}" -o new >/dev/null || return
  ((${#settings[@]} == 0)) || "${node[@]}" -o update "${settings[@]}" || return
  new_disk_after iscsi_login "${node[@]}"
}

iscsi_login() { "$@" --login >/dev/null; }

detach_scsi_host() { # NUMBER
  local session=("/sys/class/scsi_host/host$1"/device/session*)
  if [[ -e ${session[0]} ]]; then
    iscsiadm -m session -r "${session[0]##*session}" --logout >/dev/null
  else
    echo 1 >"/sys/class/srp_remote_ports/port-$1:1/delete"
  fi
  wait_until test ! -e "/sys/class/scsi_host/host$1"
}

# Logs out of the session behind each DISK.
detach() { # DISK...
  local disk
  for disk; do detach_scsi_host "$(scsi_host_of "$disk")" || return; done
}

detach_all() {
  local host
  for host in /sys/class/{srp,iscsi}_host/host*; do
    [[ ! -e $host ]] || detach_scsi_host "${host##*host}" || return
  done
}
