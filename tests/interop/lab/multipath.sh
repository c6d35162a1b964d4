# shellcheck shell=bash
# dm-multipath over several sessions to one volume.

start_multipathd() { # [DEFAULT...]
  modprobe -a dm_multipath dm_service_time dm_round_robin scsi_dh_alua
  printf '%s\n' 'defaults {' 'find_multipaths no' 'polling_interval 1' 'max_polling_interval 1' \
    'no_path_retry queue' 'failback immediate' "fast_io_fail_tmo ${FAIL_AFTER:-1}" "$@" '}' >/etc/multipath.conf
  rm -rf /etc/multipath/* /run/udev
  # Only the rules that name disks and maps, since every rule costs time under emulation.
  mkdir -p rules
  cp /lib/udev/rules.d/{55-dm,95-dm-notify}.rules rules/
  echo 'KERNEL=="sd*", IMPORT{program}="scsi_id --export --whitelisted -d /dev/%k"' >rules/60-id.rules
  # shellcheck disable=SC2016  # The inner shell expands it.
  unshare --mount sh -c 'mount --bind "$1" /lib/udev/rules.d && exec /lib/systemd/systemd-udevd' \
    - "$WORK/rules" &>udevd.log &
  wait_until test -S /run/udev/control
  udevadm trigger --action=add --sysname-match='sd*' --settle
  multipathd -d -s &>multipathd.log &
}

# Prints, on one line, the fields of each path that multipathd's FORMAT names.
paths() { # FORMAT
  multipathd show paths raw format "%d $1" | sed -n 's/^sd[a-z]* *//p' | xargs
}

paths_are() { [[ $(paths "$1") == "$2" ]]; }

the_only_map() {
  local maps
  maps=$(multipathd show maps raw format %d | xargs)
  expect_match "$maps" '^dm-[0-9]+$'
  echo "/dev/$maps"
}

declare -A path_address=([srp]=192.0.2.101 [iser]=192.0.2.102 [tcp]=192.0.2.103)

three_address_config() {
  daemon_section
  portal_section srp "${path_address[srp]}"
  portal_section iser "${path_address[iser]}"
  portal_section iscsi "${path_address[tcp]}"
  volume_section db "$WORK/db.img"
  host_section node1
  target_section db:node1
}

close_portal() { ctl portal remove "${1/tcp/iscsi}" "${path_address[$1]}"; }

open_portal() { ctl portal set "${1/tcp/iscsi}" "${path_address[$1]}"; }

cut_paths_in_turn() { # CUT MEND TRANSPORT...
  local transport map
  local -A disk
  disk[srp]=$(TARGET_ADDR=${path_address[srp]} attach_srp)
  # multipathd leaves these alone. I/O must fail first, since it cannot while a reconnect hangs.
  set_srp_timer "${disk[srp]}" fast_io_fail_tmo 1
  set_srp_timer "${disk[srp]}" reconnect_delay 4
  for transport in iser tcp; do
    disk[$transport]=$(TARGET_ADDR=${path_address[$transport]} attach_iscsi "$transport" 3260 \
      "$TARGET_IQN" 'node.conn[0].timeo.noop_out_'{interval=1,timeout=3})
  done
  start_multipathd 'path_grouping_policy multibus' 'path_selector "round-robin 0"'
  wait_until paths_are %t 'active active active'
  map=$(the_only_map)
  start_load "$map"
  for transport in "${@:3}"; do
    wait_for_traffic "${disk[$transport]}"
    "$1" "$transport"
    wait_until has_failed "${disk[$transport]}"
    wait_for_traffic "$map"
    echo "$SECONDS s: I/O goes on without $transport"
    "$2" "$transport"
    wait_until paths_are %t 'active active active'
    wait_for_traffic "${disk[$transport]}"
    echo "$SECONDS s: $transport is back"
  done
  finish_load
}

has_failed() { multipathd show paths raw format '%d %t' | grep -x "${1##*/} failed" >/dev/null; }

serve_three_addresses() {
  local address
  for address in "${path_address[@]}"; do ip address replace "$address/24" dev lab0; done
  truncate -s 64M db.img
  serve three_address_config
}

test_three_transports_are_one_device_that_outlives_each_cut() {
  serve_three_addresses
  cut_paths_in_turn close_portal open_portal srp iser tcp
}

two_srp_portals_config() { # FIRST_STATE SECOND_STATE
  daemon_section
  portal_section srp "$LAB_ADDR" 5555 'alua_group = 1' "alua_state = \"$1\""
  portal_section srp "$LAB_ADDR" 5556 'alua_group = 2' "alua_state = \"$2\""
  volume_section db "$WORK/db.img"
  host_section node1
  target_section db:node1
}

discovered_lines() {
  local port
  for port in 5555 5556; do "$RDMATGT_BIN/rdmatgt" discover "$LAB_ADDR:$port"; done
}

test_two_srp_portals_give_two_stable_paths() {
  local lines line
  truncate -s 64M db.img
  serve two_srp_portals_config optimized optimized
  lines=$(discovered_lines)
  expect_match "$lines" "dest=$LAB_ADDR:5555" "dest=$LAB_ADDR:5556"
  restart_rdmatgtd
  expect_equal "$(discovered_lines)" "$lines"
  for line in $lines; do new_disk_after srp_add_target "$line"; done
  start_multipathd 'path_grouping_policy multibus' 'path_selector "round-robin 0"'
  wait_until paths_are '%t %T' 'active ready active ready'
  fio_verify "$(the_only_map)"
  # Neither login has displaced the other.
  expect_equal "$(session_count)" 2
  expect_equal "$(paths %0)" '0 0'
}

expect_writes_only_on() { # MAP BUSY_DISK IDLE_DISK
  local idle busy
  busy=$(awk '{print $5}' "/sys/block/${2##*/}/stat")
  idle=$(awk '{print $5}' "/sys/block/${3##*/}/stat")
  expect_round_trip "$1"
  (($(awk '{print $5}' "/sys/block/${2##*/}/stat") > busy)) || fail "no write went to $2"
  expect_equal "$(awk '{print $5}' "/sys/block/${3##*/}/stat")" "$idle"
}

# The kernel picks a group only for I/O, and forgets it whenever multipathd reloads the map.
prefers() { # DISK MAP
  dd if="$2" of=/dev/null bs=4k count=1 iflag=direct status=none
  multipathd show paths raw format '%d %p' | grep -x "${1##*/} 50" >/dev/null &&
    multipathd show topology | grep -A1 'status=active' | grep -w "${1##*/}" >/dev/null
}

test_follows_the_alua_priorities() {
  local first second map
  truncate -s 64M db.img
  serve two_srp_portals_config non-optimized optimized
  first=$(attach_srp 5555 "$TARGET_SRP_ID" initiator_ext=1)
  second=$(attach_srp 5556 "$TARGET_SRP_ID" initiator_ext=2)
  start_multipathd 'path_grouping_policy group_by_prio' 'prio alua'
  wait_until paths_are '%t %p' 'active 10 active 50'
  map=$(the_only_map)
  expect_round_trip "$map"
  wait_until prefers "$second" "$map"
  expect_writes_only_on "$map" "$second" "$first"

  two_srp_portals_config optimized non-optimized >swapped.toml
  ctl apply swapped.toml
  wait_until paths_are %p '50 10'
  expect_round_trip "$map"
  wait_until prefers "$first" "$map"
  expect_writes_only_on "$map" "$first" "$second"
}
