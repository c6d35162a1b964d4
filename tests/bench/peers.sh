# shellcheck shell=bash
# Starts the targets that rdmatgt is compared with. Each serves a file with buffered I/O and its
# write cache on, as rdmatgt does, so that all of them do the same work.

LIO=/sys/kernel/config/target
LIO_IQN=iqn.2027-01.test.lab:lio
TGT_IQN=iqn.2027-01.test.lab:tgt

lio_add_lun() { # PORTAL_GROUP NAME FILE
  local store=$LIO/core/fileio_0/$2
  mkdir -p "$store" "$1/lun/lun_0"
  echo "fd_dev_name=$3,fd_dev_size=$(stat -c %s "$3"),fd_buffered_io=1" >"$store/control"
  cat /proc/sys/kernel/random/uuid >"$store/wwn/vpd_unit_serial"
  echo 1 >"$store/enable"
  ln -s "$store" "$1/lun/lun_0/disk"
}

load_lio() {
  mkdir -p /etc/target/pr /etc/target/alua
  modprobe -a target_core_mod target_core_file ib_srpt iscsi_target_mod ib_isert
}

lio_srp_id() { tr -d : </sys/class/infiniband/rxe0/node_guid; }

start_lio_srp() { # FILE PORT
  local group
  group=$LIO/srpt/$(</sys/class/infiniband/rxe0/node_guid)/tpgt_1
  load_lio
  mkdir -p "$LIO/srpt"
  echo "$2" >"$LIO/srpt/discovery_auth/rdma_cm_port"
  lio_add_lun "$group" srp "$1"
  mkdir -p "$group/acls/$LAB_ADDR/lun_0"
  ln -s "$group/lun/lun_0" "$group/acls/$LAB_ADDR/lun_0/disk"
  echo 1 >"$group/enable"
}

start_lio_iser() { # FILE PORT
  local group=$LIO/iscsi/$LIO_IQN/tpgt_1
  load_lio
  lio_add_lun "$group" iser "$1"
  mkdir "$group/np/$LAB_ADDR:$2"
  echo 1 >"$group/np/$LAB_ADDR:$2/iser"
  echo 0 >"$group/attrib/authentication"
  echo 0 >"$group/attrib/demo_mode_write_protect"
  echo 1 >"$group/attrib/generate_node_acls"
  echo 1 >"$group/enable"
}

# Serves FILE as LUN 1, and sets TGT_PID. tgt's iSER always takes RDMA port 3260.
start_tgt() { # iser|iscsi FILE TCP_PORT [WRAPPER...]
  local tgtadm=(tgtadm -C "$3" --lld "$1")
  export TGT_IPC_SOCKET=$WORK/tgt.sock
  "${@:4}" tgtd -f -C "$3" --iscsi "portal=127.0.0.1:$3" &>"$WORK/tgtd.log" &
  # shellcheck disable=SC2034  # For the caller.
  TGT_PID=$!
  wait_until "${tgtadm[@]}" --op show --mode sys &>/dev/null
  "${tgtadm[@]}" --op new --mode target --tid 1 -T "$TGT_IQN"
  "${tgtadm[@]}" --op new --mode logicalunit --tid 1 --lun 1 -b "$2"
  "${tgtadm[@]}" --op update --mode logicalunit --tid 1 --lun 1 --params thin_provisioning=1
  if [[ $1 == iscsi ]]; then
    "${tgtadm[@]}" --op update --mode target --tid 1 -n HeaderDigest -v CRC32C,None
    "${tgtadm[@]}" --op update --mode target --tid 1 -n DataDigest -v CRC32C,None
  fi
  "${tgtadm[@]}" --op bind --mode target --tid 1 -I ALL
  "${tgtadm[@]}" --op bind --mode target --tid 1 --initiator-name "$HOST_IQN"
}
