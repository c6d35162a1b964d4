# shellcheck shell=bash
# The queue dumps and the adapter's state, against iproute2 and sysfs.

# What `rdma res show` lists for the daemon's threads, shaped by FILTER.
kernel_lists() { # KIND FILTER
  local threads=("/proc/$DAEMON_PID"/task/*)
  rdma -j res show "$1" |
    jq -c "[.. | objects | select(.pid | IN($(IFS=, && echo "${threads[*]##*/}"))) | $2] | sort"
}

daemon_lists() { # METHOD LIST FILTER
  ctl --json "$1" | jq -c "[.$2[] | $3] | sort"
}

expect_dump_agrees() {
  expect_equal "$(daemon_lists qps qps '[.device, .port, .qpn, .peer_qpn, .type, .state, .kernel.pd]')" \
    "$(kernel_lists qp '[.ifname, .port, .lqpn, .rqpn, .type, .state, .pdn]')"
  expect_equal "$(daemon_lists cqs cqs '[.device, .cqn, .size, .kernel.users, .kernel.owner.pid]')" \
    "$(kernel_lists cq '[.ifname, .cqn, .cqe, .users, .pid]')"
  expect_equal "$(daemon_lists resources cm_ids '[.device, .id, .qp, .state, .port_space, .local]')" \
    "$(kernel_lists cm_id '[.ifname, ."cm-idn", .lqpn, .state, .ps, ."src-addr"]')"
  expect_equal "$(daemon_lists resources mrs '[.id, .bytes]')" "$(kernel_lists mr '[.mrn, .mrlen]')"
  expect_equal "$(daemon_lists resources pds '[.id, .users]')" "$(kernel_lists pd '[.pdn, .users]')"
  expect_equal "$(daemon_lists resources srqs .srqn)" "$(kernel_lists srq .srqn)"
}

has_only_srp_qps() { [[ $(daemon_lists qps qps .transport) != *@(iser|null)* ]]; }

test_dump_under_load_agrees_with_the_kernel_and_names_each_session() {
  local srp iser
  truncate -s 64M a.img b.img
  serve two_hosts_config a:by_srp b:by_iscsi
  srp=$(attach srp)
  iser=$(attach iser)
  start_load "$srp" "$iser"
  expect_dump_agrees

  expect_equal "$(daemon_lists qps qps '[.session, .host, .transport]')" \
    "$(daemon_lists sessions sessions '[.id, .host, .transport] + (.channels[] | [])')"
  expect_json '[.qps[] | .daemon.messages_received > 0 and .kernel.owner.daemon] | length > 1 and all' qps
  expect_json '[.cqs[] | .daemon.latest[-1].status == "success" and .cqn != null] | all' cqs
  expect_equal "$(daemon_lists qps qps '[.qpn, .cq]')" \
    "$(ctl --json cqs | jq -c '[.cqs[] | (.daemon.qpns[] | [.]) + [.id]] | sort')"
  expect_json 'any(.qps[]; .kernel.owner.name == "ib_srp" and .daemon == null)' qps --all
  expect_match "$(ctl qps by_srp --detail)" "target_port_id +$TARGET_SRP_ID$TARGET_SRP_ID" \
    'responder resources' 'Send queue: '
  expect_match "$(ctl qps by_iscsi --detail)" 'send with invalidate +yes'
  expect_match "$(ctl cqs --detail)" 'RECV|SEND'
  expect_match "$(ctl resources)" "LISTEN.*$LAB_ADDR:5555"
  expect_refusal 'no adapter "rxe9".*rxe0' ctl qps --device rxe9
  finish_load

  detach "$iser"
  wait_until has_only_srp_qps
  expect_dump_agrees
}

test_soft_roce_has_counters_and_says_what_it_lacks() {
  serve_disk srp
  start_load "$(attach srp)"
  wait_until json_holds '.adapters[0].ports[0].counters[] | select(.name == "sent_pkts") |
    .unit == "packets" and .per_second > 0' adapters
  finish_load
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
