# shellcheck shell=bash
# A Ceph cluster of one monitor and one OSD, in memory and on loopback. Part of library.sh.

# Makes the pool "rbd", and the user "gateway" with the rights that the manual asks for. Sets
# CEPH_CONF, MONITOR_PID and OSD_PID; the two are jobs of the caller.
start_ceph() {
  local home=$WORK/ceph id address
  id=$(</proc/sys/kernel/random/uuid) address=v2:127.0.0.1:$(unused_port)
  mkdir -p "$home"/{mon,osd}
  export CEPH_CONF=$home/ceph.conf
  printf '%s\n' '[global]' "fsid = $id" "mon_host = $address" {public,cluster}'_addr = 127.0.0.1' \
    {run,crash}"_dir = $home" "keyring = $home/keyring" "log_file = $home/\$name.log" \
    'mon_cluster_log_to_file = false' "mon_data = $home/mon" 'mon_data_avail_crit = 0' \
    "osd_data = $home/osd" 'osd_objectstore = memstore' 'memstore_device_bytes = 2G' \
    'osd_pool_default_size = 1' 'osd_crush_chooseleaf_type = 0' \
    osd_{crush,class}'_update_on_start = false' >"$CEPH_CONF"
  add_ceph_key mon. mon 'allow *'
  add_ceph_key client.admin mon 'allow *' --cap osd 'allow *'
  add_ceph_key osd.0 mon 'allow profile osd' --cap osd 'allow *'
  add_ceph_key client.gateway mon 'profile rbd' --cap osd 'profile rbd pool=rbd'
  monmaptool --create --fsid "$id" --addv a "[$address]" "$home/map" >/dev/null
  ceph-mon --id a --mkfs --monmap "$home/map" --keyring "$home/keyring"
  ceph-mon --id a --foreground &>"$home/mon.out" &
  # shellcheck disable=SC2034  # For the tests.
  MONITOR_PID=$!
  ceph-osd --id 0 --mkfs --no-mon-config 2>"$home/osd.out"
  # An OSD that places itself can ask before it knows the cluster's ID, and then gives up.
  printf '%s\n' 'osd create' 'osd crush add osd.0 1 root=default' 'osd pool create rbd 4' |
    timeout 200 ceph &>"$home/setup.out"
  ceph-osd --id 0 --foreground &>>"$home/osd.out" &
  # shellcheck disable=SC2034  # For the tests.
  OSD_PID=$!
  timeout 200 rbd pool init rbd
}

add_ceph_key() { # NAME SERVICE RIGHTS [OPTION...]
  local create=(--create-keyring)
  [[ ! -e $WORK/ceph/keyring ]] || create=()
  ceph-authtool "$WORK/ceph/keyring" "${create[@]}" --gen-key --name "$1" --cap "${@:2}" >/dev/null
}
