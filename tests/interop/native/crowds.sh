# shellcheck shell=bash
# Many sessions, at once or in a row.

client() { "$TEST_PROGRAMS/iscsi_client" "$HOST_IQN" "$(lun_url iscsi)" "$@"; }

# Sets ANSWER to what the client prints. It stays logged in until the test ends.
start_client() { # ARGUMENT...
  local answers
  [[ -p silence ]] || mkfifo silence
  exec {answers}< <(client "$@" <>silence)
  read -r -u "$answers" ANSWER
}

test_clients_on_different_threads_lose_no_update_of_a_counter() {
  local threads
  # One processor can have only one I/O thread.
  threads=$(allowed_cpus | sed -n 1,4p | wc -l)
  serve_disk iscsi
  start_client count 4 3000
  expect_json "[.sessions[].channels[].thread] | length == 4 and (unique | length) == $threads" sessions
  expect_equal "$ANSWER" '3000 won, 9000 lost'
  expect_equal "$(od -An -tu8 -N8 db.img | xargs)" 3000
}

two_names_config() {
  simple_config "$WORK/db.img" iscsi | sed 's/"node1"]/"node1", "node2"]/'
  host_section node2 "iqn = [\"$HOST_IQN-2\"]"
}

test_a_host_at_its_limit_is_refused_and_others_go_on() {
  truncate -s 64M db.img
  two_names_config >"$CONFIG"
  start_rdmatgtd "$CONFIG" prlimit --nofile=400
  start_client hold 400
  expect_match "$ANSWER" '^100 sessions, then: .*Out of resources'
  expect_log node1 'limit of 100 connections' 'open files'
  # A reload does not start the count anew.
  ctl limit host node1 --iops 100000
  expect_refusal 'Out of resources' iscsi-inq -i "$HOST_IQN" "$(lun_url iscsi)"
  HOST_IQN+=-2 expect_qemu_img_round_trip tcp
}

# More than there are session handles.
test_long_does_not_grow_over_70000_logins() {
  local resources memory
  serve_disk iscsi
  client reconnect 2
  restart_with_a_full_event_log
  resources=$(held_resources)
  client reconnect 2000
  memory=$(status_kib RssAnon)
  client reconnect 70000
  echo "before: $memory KiB; after: $(status_kib RssAnon) KiB"
  wait_until holds "$resources"
  (($(status_kib RssAnon) - memory <= 256)) || fail "memory grew"
}
