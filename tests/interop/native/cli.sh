# shellcheck shell=bash
# The real rdmatgt against the real rdmatgtd, with libiscsi as the host.

capacity() { # [LUN]
  iscsi-readcapacity16 -s -i "$HOST_IQN" "$(lun_url iscsi "${1:-0}")"
}

status_of() { # COMMAND...
  local status=0
  "$@" &>/dev/null || status=$?
  echo "$status"
}

has_a_session() { [[ $(session_count) == 1 ]]; }

# Reads LUN 0 until the test ends.
start_reader() {
  iscsi-perf -i "$HOST_IQN" -m 1 -b 8 "$(lun_url iscsi)" &>/dev/null &
  wait_until has_a_session
}

test_exit_status_tells_done_from_refused_from_wrong_usage() {
  expect_equal "$(status_of ctl status)" 1
  serve_disk iscsi
  expect_equal "$(status_of ctl status)" 0
  expect_equal "$(status_of ctl volume remove nothing)" 1
  expect_equal "$(status_of ctl volume resize db 10GB)" 2
  expect_equal "$(status_of ctl)" 2
  expect_refusal '--interval must be' ctl top --interval 1m
  expect_refusal 'did you mean "node1"' ctl sessions nod1
  expect_match "$({ ctl --json volume remove bd || true; } | jq -r .error.message)" 'did you mean "db"'
}

test_check_needs_no_daemon_and_shows_no_secret() {
  local output
  output=$(ctl check "$PROJECT/config/examples/iser-chap.toml")
  expect_match "$output" 'max_bandwidth = "200 MiB/s"' '2 volumes'
  [[ $output != *replace-me* ]] || fail "a secret was shown"
  printf '[volume.db]\npth = "a"\n' >bad.toml
  expect_refusal '^bad.toml:2: .*did you mean "path"' ctl check bad.toml
  expect_equal "$({ ctl --json check bad.toml || true; } | jq '.problems[0].line')" 2
}

test_from_an_empty_daemon_to_a_disk_with_chap() {
  local secret url
  serve daemon_section '# Mine.'
  ctl portal set iscsi 127.0.0.1 --port "$ISCSI_PORT"
  ctl volume create db db.img --size '64 MiB'
  secret=$(ctl host add node1 --iqn "$HOST_IQN" --chap-user me | sed -n 's/^CHAP secret: //p')
  ctl export db node1
  url=127.0.0.1:$ISCSI_PORT/$(ctl --json targets | jq -r '.targets[0].iqn')/0
  expect_equal "$(iscsi-readcapacity16 -s -i "$HOST_IQN" "iscsi://me%$secret@$url")" $((64 << 20))
  expect_refusal . iscsi-inq -i "$HOST_IQN" "iscsi://$url"
  grep -qx '# Mine.' "$CONFIG"

  echo another-secret | ctl host update node1 --chap-user me --chap-secret -
  iscsi-inq -i "$HOST_IQN" "iscsi://me%another-secret@$url"
  ctl bundle case.json
  expect_refusal 'File exists' ctl bundle case.json
  jq -e '.results.hosts.hosts[0].chap_user == "me"' case.json
  if grep -e "$secret" -e another-secret case.json "$DAEMON_LOG"; then fail "a secret got out"; fi

  ctl host update node1 --chap-user ''
  iscsi-inq -i "$HOST_IQN" "iscsi://$url"
}

test_a_volume_from_creation_to_removal() {
  serve_disk iscsi
  cp "$CONFIG" before.toml
  expect_match "$(ctl volume create logs logs.img --size 1G --export node1 --dry-run)" \
    'add volume logs' 'Nothing was changed'
  [[ ! -e logs.img ]] || fail "a dry run made the file"
  cmp "$CONFIG" before.toml
  expect_refusal exists ctl volume create again db.img --size 1M

  ctl volume create logs logs.img --size 1G --export node1
  expect_equal "$(capacity 1)" $((1 << 30))
  ctl volume resize logs 2G
  expect_refusal shrink ctl volume resize logs 1M
  expect_equal "$(capacity 1)" $((2 << 30))
  ctl volume resize logs 1M --shrink
  ctl limit volume logs --iops 500 --bandwidth 10M
  expect_match "$(ctl volumes logs)" 'logs +online +1 MiB +node1 +500 IOPS, 10 MiB/s'
  expect_match "$(ctl exports)" 'store +1 +logs +node1'
  ctl unexport logs
  expect_refusal . capacity 1

  ctl volume remove logs
  [[ -s logs.img ]] || fail "the data is gone"
  cmp "$CONFIG" before.toml
}

test_a_replaced_store_waits_to_be_adopted() {
  serve_disk iscsi
  stop_rdmatgtd
  truncate -s 32M other.img
  mv other.img db.img
  start_rdmatgtd "$CONFIG"
  expect_match "$(ctl status)" 'error +.*db' 'affects: node1' 'volume adopt db'
  ctl volume adopt db --identity keep
  expect_equal "$(capacity)" $((32 << 20))
  expect_equal "$(ctl --json status | jq '[.problems[] | select(.kind == "volume")] | length')" 0
}

test_a_clone_is_made_or_clearly_refused() {
  serve_disk iscsi
  if cp --reflink=always db.img probe.img 2>/dev/null; then
    ctl volume clone db copy ./copy.img
    expect_equal "$(ctl --json volumes | jq '[.volumes[].wwn] | unique | length')" 2
  else
    expect_refusal 'XFS and btrfs' ctl volume clone db copy ./copy.img
    expect_refusal 'XFS and btrfs' ctl volume snapshot db ./copy.img
    [[ ! -e copy.img ]] || fail "a part of the copy was left"
  fi
}

test_plan_apply_and_rollback() {
  serve_disk iscsi
  start_reader
  cp "$CONFIG" before.toml
  mkdir drafts
  truncate -s 1M drafts/logs.img
  { cat "$CONFIG" && volume_section logs logs.img; } | sed 's/volume = "db"/volume = "logs"/' >drafts/new.toml
  expect_match "$(ctl plan drafts/new.toml)" 'add volume logs' 'session [0-9]+ of node1'
  cmp "$CONFIG" before.toml
  ctl apply drafts/new.toml
  expect_equal "$(capacity)" $((1 << 20))
  restart_rdmatgtd
  expect_equal "$(capacity)" $((1 << 20))
  ctl rollback
  cmp "$CONFIG" before.toml
  expect_equal "$(capacity)" $((64 << 20))

  : >empty.toml
  expect_refusal 'is empty' ctl apply empty.toml
  printf '# caf\xe9\n' | cat before.toml - >latin.toml
  expect_refusal 'latin.toml:[0-9]+: .*UTF-8' ctl apply latin.toml
}

test_edits_never_overwrite_each_other() {
  local revision number editors=()
  serve_disk iscsi
  revision=$(ctl --json config | jq -r .revision)
  for number in {1..8}; do
    ctl host add "h$number" --iqn "iqn.2027-01.test.lab:h$number" &
    editors+=($!)
  done
  for number in "${editors[@]}"; do wait "$number"; done
  expect_equal "$(grep -c '^\[host\.h' "$CONFIG")" 8
  expect_equal "$(status_of ctl host remove h2 --revision "$revision")" 1
  revision=$(ctl --json host remove h2 --dry-run | jq -r .revision)
  ctl host remove h2 --revision "$revision"

  host_section by-hand 'iqn = "iqn.2027-01.test.lab:hand"' >>"$CONFIG"
  expect_refusal 'not been applied' ctl host remove h1
  ctl reload
  ctl host remove h1
  expect_match "$(ctl hosts)" by-hand
}

test_why_gives_the_command_that_lets_a_host_in() {
  # shellcheck disable=SC2016  # The name is meant to look like code.
  local stranger='iqn.2027-01.test.lab:$(>ran);"x' command
  serve_disk iscsi
  expect_refusal . iscsi-inq -i "$stranger" "$(lun_url iscsi)"
  expect_log 127.0.0.1 ran
  command=$(ctl why "$stranger" | sed -n 's/^  rdmatgt host /ctl host /p')
  eval "$command"
  [[ ! -e ran ]] || fail "the peer's name ran as a command"
  ctl export db "$(ctl --json hosts | jq -r '.hosts[].name | select(. != "node1")')"
  iscsi-inq -i "$stranger" "$(lun_url iscsi)"
}

test_a_session_can_be_watched_and_ended() {
  local session
  serve_disk iscsi
  ctl events --follow --kind disconnect >followed &
  ctl limit host node1 --iops 200
  start_reader
  session=$(ctl --json sessions | jq '.sessions[0].id')
  expect_match "$(ctl sessions)" "$session +node1 +iscsi +127.0.0.1 +store .* $HOST_IQN"
  expect_match "$(ctl top --interval 500ms)" $'\nnode1 +[1-9]' $'\ndb +[1-9]'
  wait_until eval 'ctl inflight | grep -E "node1 +db +READ"'
  expect_match "$(ctl events --since 1h --for node1)" login
  expect_match "$(ctl reservations)" 'No reservations'
  expect_match "$(ctl connect-help node1)" "iscsiadm.*$TARGET_IQN"
  ctl disconnect "$session"
  wait_until grep node1 followed
  expect_equal "$(ctl --json sessions | jq "any(.sessions[]; .id == $session)")" false
}

test_host_goes_through_ssh_and_the_proxy() {
  serve_disk iscsi
  # In place of ssh: it notes the machine, and gives its command to a shell.
  # shellcheck disable=SC2016  # That script expands them.
  printf '%s\n' '#!/bin/sh' 'echo "$3" >machine; exec sh -c "$4"' >ssh
  chmod +x ssh
  PATH=$WORK:$RDMATGT_BIN:$PATH
  ctl --host me@storage limit host node1 --iops 7
  expect_equal "$(<machine)" me@storage
  expect_match "$(ctl --host storage hosts)" '7 IOPS'
  expect_refusal 'cannot reach the daemon' rdmatgt --host storage --socket "$WORK/no ne" status
  expect_equal "$(ctl proxy <<<'{"jsonrpc":"2.0","id":5,"method":"hello"}' | jq .result.api)" 1
}

test_doctor_works_with_and_without_the_daemon() {
  simple_config "$WORK/missing.img" iscsi >"$CONFIG"
  expect_refusal 'cannot reach the daemon.*missing.img' ctl doctor --config "$CONFIG"
  expect_refusal io_uring ctl doctor --config "$CONFIG"
  start_rdmatgtd "$CONFIG"
  expect_refusal '^error +volume db is offline' ctl doctor
  echo 'oops = 1' >bad.toml
  stop_rdmatgtd
  expect_refusal 'bad.toml:1' ctl doctor --config bad.toml
}

test_bash_completes_names_from_the_daemon() {
  serve_disk iscsi
  # shellcheck source=cli/completion.bash
  . "$PROJECT/cli/completion.bash"
  COMP_WORDS=(rdmatgt --socket "$WORK/control.sock" export db no) COMP_CWORD=5
  _rdmatgt "$RDMATGT_BIN/rdmatgt"
  expect_equal "${COMPREPLY[*]}" node1
}

# Sets SERVER, and URL to what it printed.
start_serving() { # ARGUMENT...
  rm -f served
  XDG_STATE_HOME=$WORK "$RDMATGT_BIN/rdmatgt" serve --port "$ISCSI_PORT" "$@" >served &
  SERVER=$!
  wait_until grep -s Ctrl-C served
  URL=$(grep -o 'iscsi://.*' served)
}

test_serve_makes_a_disk_of_a_file() {
  local first_url
  expect_refusal truncate ctl serve disk.img
  random_file disk.img 1M
  cp disk.img copy.img
  start_serving disk.img
  qemu-img compare -f raw -F raw copy.img "$URL"
  expect_refusal . iscsi-inq "iscsi://${URL#*@}"
  expect_refusal lock ctl serve disk.img --port "$(unused_port)" --state-dir second
  kill "$SERVER"
  wait "$SERVER"

  first_url=$URL
  start_serving disk.img --address 127.0.0.1 --allow 192.0.2.0/24
  expect_equal "$URL" "$first_url"
  expect_refusal . iscsi-inq "$URL"
  kill "$SERVER"
  wait "$SERVER"
}
