# shellcheck shell=bash
# From a clean Debian 12 to mounted disks, live administration and upgrades.

config=/etc/rdmatgt/rdmatgt.toml

test_a_fresh_install_runs_and_offers_nothing() {
  apt-get -qq update
  install -o admin /lab/packages/*.deb /home/admin/
  follow getting-started Install
  expect_equal "$(daemon_property ActiveState)" active
  expect_equal "$(stat -c %U "/proc/$(daemon_property MainPID)" "$config" /var/lib/rdmatgt | sort -u)" rdmatgt
  expect_json '.portals == [] and .counts.volumes == 0' status
  expect_equal "$(ss -Hltun)$(rdma resource show cm_id)" ''
  expect_json 'all(.findings[] | select(.check | test("memlock|descriptors|io_uring")); .severity == "ok")' doctor
  expect_equal "$(systemctl is-active rdmatgt-sampler || true)" inactive
  expect_equal "$(systemd-analyze verify --man=no rdmatgt{,-sampler,-connect@x}.service 2>&1)" ''
  systemd-analyze security rdmatgt | tail -n 1
}

test_getting_started_ends_in_two_mounted_disks() {
  follow getting-started 'With Soft-RoCE' 'With an adapter' 'Export two volumes' 'Log in and mount'
  expect_equal "$(transport_of "$(findmnt -no SOURCE /mnt/one)")" ib_srp
  expect_equal "$(transport_of "$(findmnt -no SOURCE /mnt/two)")" iscsi_iser
  expect_json '[.sessions[].transport] | sort == ["iser", "srp"]' sessions
  echo 'from the first boot' >/mnt/one/note
}

reinstall() { dpkg --install /lab/packages/rdmatgt{,-cli}_*.deb; }

test_a_reinstall_under_load_costs_no_error() {
  local old disks=("$(await_disk one)" "$(await_disk two)")
  umount /mnt/{one,two}
  old=$(daemon_property MainPID)
  dmesg --clear
  # The load keeps clear of the file system's first blocks, which the next boot mounts.
  # shellcheck disable=SC2034  # start_load reads it.
  load_options=(--offset=900M --rate_iops=100)
  start_load "${disks[@]}"
  reinstall
  [[ $(daemon_property MainPID) != "$old" ]] || fail "the old daemon still runs"
  wait_for_traffic "${disks[0]}"
  wait_for_traffic "${disks[1]}"
  finish_load
  journalctl --no-pager -o short-precise -u rdmatgt -n 12
  if dmesg | grep -E 'I/O error|DID_TRANSPORT_FAILFAST'; then fail "the host saw an error"; fi
}

test_a_refused_file_leaves_the_old_daemon_running() {
  local old
  old=$(daemon_property MainPID)
  echo 'nonsense = 1' >>"$config"
  expect_refusal 'failed' systemctl reload rdmatgt
  expect_match "$(reinstall 2>&1)" 'rdmatgt.toml:[0-9]+: .*nonsense' 'was not restarted'
  expect_equal "$(daemon_property MainPID)" "$old"
  expect_json '.sessions | length == 2' sessions
  sed -i '$d' "$config"
}

test_the_service_reloads_logs_and_samples() {
  printf '%s\n' '[volume.absent]' 'path = "/srv/late/absent.img"' >>"$config"
  follow service 'The service'
  expect_json '.volumes[0].state == "missing"' volumes absent
  wait_until eval 'journalctl -u rdmatgt -p err | grep "volume absent is offline"'
  wait_until eval 'ctl adapters | grep "does not read cable modules"'
  # The sandbox must see what is mounted after it has started.
  mount --mkdir -t tmpfs late /srv/late
  install -o rdmatgt <(head -c 1M /dev/zero) /srv/late/absent.img
  wait_until json_holds '.volumes[0].online' volumes absent
  ctl volume remove absent
}

test_groups_give_the_roles_and_refusals_say_how_to_join() {
  useradd watcher
  expect_refusal 'usermod -aG rdmatgt-admin watcher.*rdmatgt-observe' runuser -u watcher rdmatgt status
  usermod -aG rdmatgt-observe watcher
  runuser -u watcher rdmatgt status
  expect_refusal 'usermod -aG rdmatgt-admin watcher' runuser -u watcher rdmatgt unexport one
  expect_refusal 'Permission denied' runuser -u watcher cat "$config"
  follow service Administrators
  as_admin "rdmatgt limit volume one --iops 100000; grep max_iops $config"
}

test_an_administrator_exports_a_file_and_a_device() {
  local add
  truncate -s 32M /srv/file.img
  add='rdmatgt volume add file /srv/file.img --export by-srp'
  follow_advice 'chown rdmatgt /srv/file.img' "$add"
  as_admin "$add"
  add='rdmatgt volume add device /dev/vdb --export by-srp'
  follow_advice 'SYMLINK=="disk/by-id/virtio-spare", OWNER="rdmatgt"' "$add"
  as_admin "$add"
  expect_json '[.volumes[] | select(.online).name] | contains(["device", "file"])' volumes
}

test_a_volume_anywhere_needs_only_permissions() {
  local add folder
  add='rdmatgt volume create made /srv/made.img --size 1M'
  follow_advice 'install -d -o rdmatgt /srv/volumes.*chown rdmatgt /srv' "$add"
  as_admin "${add/srv/srv/volumes}"
  install -d -m 700 /home/private
  install -o rdmatgt -m 400 <(head -c 1M /dev/zero) /home/private/disk.img
  ln -s /home/private/disk.img /srv/link.img
  add='rdmatgt volume add private /srv/link.img'
  follow_advice 'setfacl -m u:rdmatgt:x /home/private`' "$add"
  follow_advice 'chmod u\+rw' "$add"
  as_admin "$add"
  ctl volume remove private
  for folder in /var/tmp /dev/shm; do
    ctl volume create here "$folder/here.img" --size 1M
    [[ -s $folder/here.img ]]
    ctl volume remove here
  done
}

touch_disk() { dd if="$1" of=/dev/null bs=4k count=1 iflag=direct status=none; }

has_size() { [[ $(blockdev --getsize64 "$1") == "$2" ]]; }

test_the_host_follows_new_luns_and_sizes() {
  local disk volume
  touch_disk "$(await_disk one)"
  disk=$(await_disk file)
  ctl volume resize file 48M
  touch_disk "$disk"
  wait_until has_size "$disk" $((48 << 20))
  for volume in file device; do
    echo "on $volume" | dd of="$(await_disk "$volume")" conv=fsync status=none
  done
}

test_a_lost_srp_disk_comes_back() {
  detach "$(await_disk one)"
  wait_until json_holds 'any(.sessions[]; .transport == "srp")' sessions
  touch_disk "$(await_disk one)"
}

help_section() { # HOST TITLE
  ctl --json connect-help "$1" | jq -r --arg title "$2" '.sections[] | select(.title == $title).lines[]'
}

test_the_lines_of_connect_help_log_in_even_after_a_discovery() {
  systemctl stop rdmatgt-connect@192.0.2.1
  detach_all
  ctl host update by-iser --chap-user me --chap-secret secret-of-the-host
  bash -e <(help_section by-srp SRP)
  CHAP_SECRET=secret-of-the-host bash -e <(help_section by-iser iSER)
  touch_disk "$(await_disk one)"
  touch_disk "$(await_disk two)"
  expect_json 'any(.sessions[]; .authenticated)' sessions
  detach "$(await_disk two)"
  ctl host update by-iser --chap-user ''
  iscsiadm -m node -o update -n node.session.auth.authmethod -v None
}

test_the_pages_on_hosts_and_faults_work() {
  follow hosts 'Admitting a host' SRP 'iSER and iSCSI' 'Mounting at boot' 'When the server is away'
  follow troubleshooting Troubleshooting 'The daemon does not start' 'It is slow'
  follow adapters 'Queues and adapters'
  expect_match "$(follow api 'The control API')" '"result":.*"health"'
}

test_host_goes_through_a_real_ssh() {
  systemctl start ssh
  # shellcheck disable=SC2016  # That shell expands them.
  as_admin 'ssh-keygen -qt ed25519 -N "" -f ~/.ssh/id_ed25519; cp ~/.ssh/{id_ed25519.pub,authorized_keys}
    echo "localhost $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >~/.ssh/known_hosts
    rdmatgt --host admin@localhost limit volume one --iops 0'
  expect_json 'any(.events[]; .message | test("^admin .*max_iops.*"))' events --kind change
  expect_json '.volumes[0].limits.iops == 0' volumes one
}

# In place of a driver and an address that come late.
test_prepares_for_the_reboot() {
  commands_of getting-started 'With Soft-RoCE' >/root/adapter.sh
  printf '%s\n' '[Unit]' 'After=rdmatgt.service' '[Service]' 'Type=oneshot' \
    'ExecStart=bash -e /root/adapter.sh' '[Install]' 'WantedBy=multi-user.target' \
    >/etc/systemd/system/adapter.service
  systemctl enable adapter
  # The kernel's last flush would otherwise wait 15 s for the daemon, which has stopped by then.
  set_srp_timer "$(await_disk one)" fast_io_fail_tmo 1
  ctl --json volumes | jq -c '[.volumes[] | {name, wwn, serial}]' >/root/identities
}
