# shellcheck shell=bash
# Measures what the daemon holds, for tests that it does not grow. Part of helpers.sh.

held_resources() {
  local descriptors=("/proc/$DAEMON_PID"/fd/*)
  echo "${#descriptors[@]} descriptors"
  [[ $LAB_ADDR == 127.0.0.1 ]] || rdma resource show rxe0
}

holds() { [[ $(held_resources) == "$1" ]]; }

status_kib() { # FIELD
  awk -v field="$1:" '$1 == field {print $2}' "/proc/$DAEMON_PID/status"
}

# The log keeps its last 10,000 events in memory, which would pass for a leak until it is full. So
# this restarts the daemon with the logins and logouts so far, repeated to that number.
restart_with_a_full_event_log() {
  stop_rdmatgtd
  grep -E '"kind":"(login|disconnect)"' state/events.jsonl | sed 's/"id":[0-9]*,//; s/^{//' |
    awk '{ seen[NR] = $0 } END { for (i = 0; i < 10000; i++) print "{\"id\":" i + 1 "," seen[i % NR + 1] }' \
      >full.jsonl
  mv full.jsonl state/events.jsonl
  # The kernel may round a heap up to huge pages at any time.
  [[ $LAB_ADDR == 127.0.0.1 ]] || echo never >/sys/kernel/mm/transparent_hugepage/enabled
  start_rdmatgtd "$CONFIG"
  expect_json '.last_id > 10000' events --limit 1
}
