# shellcheck shell=bash
# The queue dumps and the adapter's state, against iproute2 and sysfs.

# Both sides go to files and are compared later, since jq crawls in a busy guest.
take_dumps() { wait_until take_dumps_between_changes; }

# Load registers memory now and then. Dumps from either side of that would rightly differ.
take_dumps_between_changes() {
  local name before
  before=$(own_memory_regions)
  for name in qps cqs 'resources --fresh' sessions; do
    # shellcheck disable=SC2086  # One name comes with an option.
    ctl --json $name
  done >ours.json
  for name in qp cq cm_id mr pd srq; do rdma -j res show "$name"; done >kernel.json
  [[ $(own_memory_regions) == "$before" ]]
}

own_memory_regions() { rdma res show mr | grep ' pid '; }

# CONDITION sees the daemon's results merged, and kernel(N), the daemon's objects in the Nth list
# of `rdma res show`.
expect_dumps() { # CONDITION
  local threads=("/proc/$DAEMON_PID"/task/*)
  jq -se --slurpfile lists kernel.json "
    def kernel(n): \$lists[n] | flatten | map(select(.pid | IN($(IFS=, && echo "${threads[*]##*/}"))));
    def same(a; b): (a | sort) as \$a | (b | sort) as \$b |
      (\$a == \$b and \$a != []) or error(\"\\(\$a) differs from \\(\$b)\");
    add | $1" ours.json
}

expect_dumps_agree() {
  expect_dumps '
    same(.qps | map([.device, .port, .qpn, .peer_qpn, .type, .state, .kernel.pd]);
      kernel(0) | map([.ifname, .port, .lqpn, .rqpn, .type, .state, .pdn])) and
    same(.cqs | map([.device, .cqn, .size, .kernel.users, .kernel.owner.pid]);
      kernel(1) | map([.ifname, .cqn, .cqe, .users, .pid])) and
    same(.cm_ids | map([.device, .id, .qp, .state, .port_space, .local]);
      kernel(2) | map([.ifname, ."cm-idn", .lqpn, .state, .ps, ."src-addr"])) and
    same(.mrs | map([.id, .bytes]); kernel(3) | map([.mrn, .mrlen])) and
    same(.pds | map([.id, .users]); kernel(4) | map([.pdn, .users])) and
    same(.srqs | map(.srqn); kernel(5) | map(.srqn)) and
    same(.qps | map([.session, .host, .transport]);
      .sessions | map([.id, .host, .transport] + (.channels[] | []))) and
    same(.qps | map([.qpn, .cq]); .cqs | map((.daemon.qpns[] | [.]) + [.id]))'
}

test_dump_under_load_agrees_with_the_kernel_and_names_each_session() {
  local srp iser
  truncate -s 64M a.img b.img
  serve two_hosts_config a:by_srp b:by_iscsi
  srp=$(attach srp)
  iser=$(attach iser)
  start_load "$srp" "$iser"
  take_dumps
  finish_load
  expect_dumps_agree
  expect_dumps 'all(.qps[]; .daemon.messages_received > 0 and .kernel.owner.daemon) and
    all(.cqs[]; .daemon.latest[-1].status == "success")'

  expect_match "$(ctl qps --all)" '\[ib_srp\]|\[rdma_cm\]'
  expect_match "$(ctl qps by_srp --detail)" "target_port_id +$TARGET_SRP_ID$TARGET_SRP_ID" \
    'responder resources' 'Send queue: '
  expect_match "$(ctl qps by_iscsi --detail)" 'send with invalidate +yes'
  expect_match "$(ctl cqs --detail)" 'RECV|SEND'
  expect_match "$(ctl resources)" "LISTEN.*$LAB_ADDR:5555"
  expect_refusal 'no adapter "rxe9".*rxe0' ctl qps --device rxe9

  detach "$iser"
  wait_until json_holds 'all(.qps[]; .transport == "srp")' qps
  take_dumps
  expect_dumps_agree
}

test_soft_roce_has_counters_and_says_what_it_lacks() {
  serve_disk srp
  attach srp
  wait_until json_holds '.adapters[0].ports[0].counters[] | select(.name == "sent_pkts") |
    .unit == "packets" and .value > 0 and .per_second != null' adapters
  expect_json '.adapters[0] | .driver == "rxe" and .sensors == [] and .pcie.width.value == null and
    .ports[0].state.value == "ACTIVE"' adapters rxe0
  expect_match "$(ctl adapters)" 'unavailable: a software adapter has no temperature sensor' \
    "$(</sys/class/infiniband/rxe0/node_guid)"
}

finds_no_cable_module() { [[ $(ctl adapters) == *'does not read cable modules'* ]]; }

test_the_sampler_hands_its_readings_to_the_daemon() {
  serve_disk srp
  expect_match "$(ctl adapters)" 'needs rdmatgt-sampler'
  expect_refusal 'takes no arguments' "$RDMATGT_BIN/rdmatgt-sampler" --config x
  "$RDMATGT_BIN/rdmatgt-sampler" &
  wait_until finds_no_cable_module
  kill $!
  rm -r /run/rdmatgt-sampler
}

observed_config() { simple_config "$WORK/db.img" srp | sed '1a observe_group = "nogroup"'; }

as_observer() { setpriv --reuid nobody --regid nogroup --clear-groups ./rdmatgt --socket control.sock "$@"; }

test_an_observer_sees_no_memory_key() {
  local keys='[.mrs[] | .lkey, .rkey | values] | unique'
  truncate -s 64M db.img
  serve observed_config
  expect_round_trip "$(attach_srp)"
  cp "$RDMATGT_BIN/rdmatgt" .
  chmod 755 .
  expect_json "$keys | length > 1 and all(startswith(\"0x\"))" resources --all
  expect_equal "$(as_observer --json resources --all | jq -c "$keys")" '["hidden"]'
  expect_equal "$(ctl bundle - | jq -c ".results.resources | $keys")" '["hidden"]'
}
