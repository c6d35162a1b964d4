# shellcheck shell=bash
# After a reboot: what comes back by itself, then moving from other targets, multipath and removal.

identities() { ctl --json volumes | jq -c '[.volumes[] | {name, wwn, serial}]'; }

test_volumes_and_the_srp_disk_are_back_by_themselves() {
  local volume
  PATIENCE=120 wait_until mountpoint -q /mnt/one
  expect_equal "$(</mnt/one/note)" 'from the first boot'
  expect_equal "$(transport_of "$(findmnt -no SOURCE /mnt/one)")" ib_srp
  for volume in file device; do expect_equal "$(head -n 1 "$(await_disk "$volume")")" "on $volume"; done
  expect_equal "$(identities)" "$(</root/identities)"
  expect_equal "$(cat /sys/class/srp_remote_ports/*/fast_io_fail_tmo)" off
  expect_match "$(journalctl -b -u rdmatgt)" 'no usable RDMA device.*portal srp.*listens'
  expect_equal "$(transport_of "$(await_disk two)")" iscsi_iser
  umount /mnt/one
  sed -i '$d' /etc/fstab
}

has_restarted() { [[ $(daemon_property NRestarts) == 1 && $(daemon_property ActiveState) == active ]]; }

test_the_watchdog_spares_a_live_daemon_and_replaces_a_frozen_one() {
  local drop_in=/run/systemd/system/rdmatgt.service.d/test.conf
  install -D <(printf '%s\n' '[Service]' WatchdogSec=4) "$drop_in"
  systemctl daemon-reload
  follow service Upgrading
  kill -HUP "$(daemon_property MainPID)"
  sleep 6
  expect_equal "$(daemon_property NRestarts) $(daemon_property ActiveState)" '0 active'
  kill -STOP "$(daemon_property MainPID)"
  wait_until has_restarted
  rm "$drop_in"
  systemctl daemon-reload
  systemctl restart rdmatgt
}

test_serve_works_for_a_user_over_tcp_and_iser() {
  local server disk
  as_admin "$(commands_of cli 'From a file to a disk' | sed '$s/^/exec /; $i echo $$ >server')" >served &
  wait_until grep -s Ctrl-C served
  kill "$(</home/admin/server)"
  wait $!
  as_admin 'echo $$ >server; exec rdmatgt serve disk.img --allow 192.0.2.1 --port 3270' >served-to-all &
  server=$!
  wait_until grep -s Ctrl-C served-to-all
  cat served-to-all
  disk=$(new_disk_after bash -e <(sed -n '/^With open/,/--login/{/^ /p}' served-to-all |
    sed 's/ADDRESS/192.0.2.1/; s/iscsiadm/& -I iser/'))
  expect_equal "$(transport_of "$disk")" iscsi_iser
  expect_round_trip "$disk" /home/admin/disk.img
  detach "$disk"
  kill "$(</home/admin/server)"
  wait "$server"
}

# What the page shows of the target's disk, but for the names that Linux gives it.
identity_at() { # TARGET
  local disk
  disk=$(HOST_IQN=iqn.2027-01.com.example:node2 attach_iscsi tcp 3260 "iqn.2027-01.com.example:$1")
  udevadm settle
  follow migration "Note each disk's identity" |
    awk -v name="${disk##*/}" '$1 == name {sub(/.*:/, "", $2); print $2, $3, $4, $5}'
  head -c 16 "$disk"
  detach "$disk"
}

test_disks_keep_their_identity_when_they_move_from_lio_and_tgt() {
  local name lio tgt iqn=iqn.2027-01.com.example
  for name in lio tgt; do echo "a disk of $name .." >"/srv/$name.img" && truncate -s 8M "/srv/$name.img"; done
  systemctl enable --now rtslib-fb-targetctl
  targetcli <<COMMANDS
/backstores/fileio create disk /srv/lio.img wwn=1d0c5e7a-8f3b-4c21-9a6e-52b7d4f0a913
/iscsi create $iqn:lio
/iscsi/$iqn:lio/tpg1/luns create /backstores/fileio/disk
/iscsi/$iqn:lio/tpg1/acls create $iqn:node2
COMMANDS
  lio=$(identity_at lio)
  follow migration targetcli
  printf '%s\n' "<target $iqn:tgt>" 'backing-store /srv/tgt.img' '</target>' >/etc/tgt/conf.d/disk.conf
  systemctl enable --now tgt
  tgt=$(identity_at tgt)
  follow migration tgt 'Serve the same disks'
  expect_match "$lio $tgt" '^0 0x6001405.*disk of lio.* 1 0x6.* beaf11 512.*disk of tgt'
  expect_equal "$(identity_at lio)" "$lio"
  expect_equal "$(identity_at tgt)" "$tgt"
}

has_two_paths() { [[ $(multipath -ll "3$1") =~ prio=50.*ready\ running.*ready\ running ]]; }

test_multipath_joins_two_srp_paths() {
  iscsiadm -m node --logoutall=all
  ip address add 198.51.100.1/24 dev rdma0
  follow hosts Multipath
  wait_until has_two_paths "$(ctl --json volumes one | jq -r '.volumes[0].wwn')"
  multipath -ll
  systemctl stop 'rdmatgt-connect@*' multipathd.{socket,service}
  multipath -F
  rm /etc/multipath/conf.d/find.conf /etc/multipath/wwids
  detach_all
}

test_the_logins_on_the_protocols_pages_work() {
  printf '%s\n' '[target.store]' 'iqn = "iqn.2027-01.com.example:store"' 'srp_id = "0002c90300000001"' \
    'luns = [{ lun = 0, volume = "made", hosts = ["by-srp", "by-iser"] }]' >>/etc/rdmatgt/rdmatgt.toml
  systemctl reload rdmatgt
  # The page gives two ways to one session.
  commands_of srp 'Logging in' >logins
  as_admin "$(sed 1d logins)"
  as_admin "$(head -n 1 logins)"
  follow iscsi 'iSCSI and iSER'
  expect_json '[.sessions[] | select(.target == "store").transport] | unique == ["iser", "srp"]' sessions
  expect_refusal 'session' /lab/project/tests/interop/on-adapter rxe0 192.0.2.1
  detach_all
}

test_a_thousand_volumes_fit_the_service() {
  local number
  truncate -s 1M /srv/volumes/{1..1000}.img
  chown -R rdmatgt /srv/volumes
  {
    cat /etc/rdmatgt/rdmatgt.toml
    for number in {1..1000}; do volume_section "v$number" "/srv/volumes/$number.img"; done
  } >/home/admin/many.toml
  as_admin 'rdmatgt apply many.toml' >/dev/null
  wait_until json_holds '.counts | .volumes > 1000 and .volumes_online == .volumes' status
  as_admin 'rdmatgt rollback' >/dev/null
}

test_a_purge_keeps_volumes_and_their_identities() {
  identities >/root/identities
  systemctl start rdmatgt-connect@192.0.2.9
  follow service Removing
  [[ ! -e /usr/sbin/rdmatgtd && ! -e /run/rdmatgt ]] || fail "the daemon is still there"
  expect_equal "$(systemctl list-units --plain --no-legend --state=active 'rdmatgt*')" ''
  expect_equal "$(find /etc/systemd -name 'rdmatgt*')" ''
  expect_equal "$(head -n 1 /srv/file.img)" 'on file'
}

test_an_install_without_packages_serves_the_same_disks() {
  cp -r /lab/installed/usr/local /usr/
  follow service 'Starting it'
  expect_equal "$(readlink "/proc/$(daemon_property MainPID)/exe")" /usr/local/sbin/rdmatgtd
  expect_equal "$(identities)" "$(</root/identities)"
  expect_json 'all(.volumes[]; .online)' volumes
  systemctl stop rdmatgt
}

test_the_interop_suite_runs_on_this_machines_adapter() {
  local before
  cp -r /lab/project .
  mkdir -p project/build/release/bin
  ln -s /usr/local/{bin/rdmatgt,sbin/rdmatgtd} project/build/release/bin/
  systemctl stop iscsid.socket iscsid.service
  losetup --find /srv/lio.img
  before=$(losetup; find /etc/iscsi -type f -exec md5sum {} +)
  project/tests/interop/on-adapter rxe0 192.0.2.1 'srp.keeps|iser_with' | tee report
  expect_match "$(<report)" '2 passed, 0 failed'
  expect_equal "$(losetup; find /etc/iscsi -type f -exec md5sum {} +)" "$before"
  if iscsid_listens; then fail "its iscsid was left running"; fi
}

test_every_command_of_the_administrators_pages_has_run() {
  local page
  for page in "$PROJECT"/docs/*.md; do
    page=$(basename "$page" .md)
    # These need a checkout, or a Ceph cluster.
    [[ ! $page =~ ^(architecture|ceph|contributing|interoperability|performance|promises|testing)$ ]] || continue
    code_in "$page" sh | cut -f1 | sed "s/^/$page: /"
  done | sort -u | comm -23 - <(sort -u "$LOGS/followed") >missed
  # Those commands build and install, which run-guest has done.
  expect_equal "$(<missed)" 'service: Installing without the packages'
}
