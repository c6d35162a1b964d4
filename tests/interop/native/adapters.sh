# shellcheck shell=bash
# An adapter's state, from a sysfs tree to each place where an administrator looks.

put() { # FILE LINE
  mkdir -p "$(dirname "sys/class/infiniband/$1")"
  echo "$2" >line
  mv line "sys/class/infiniband/$1"
}

add_adapter() { # NAME
  put "$1/fw_ver" 1.27.0
  put "$1/tempsense" '54.25 0.00 105.00 110.00 0 0 0'
  put "$1/device/current_link_width" 16
  put "$1/device/max_link_width" 16
  put "$1/ports/1/state" '4: ACTIVE'
  put "$1/ports/1/counters/port_rcv_data" 256
  put "$1/ports/1/counters/symbol_error" 0
}

serve_tree() {
  metrics_port=$(unused_port)
  {
    daemon_section "metrics = \"127.0.0.1:$metrics_port\""
    portal_section iscsi
  } >"$CONFIG"
  # shellcheck disable=SC2016  # The inner shell expands it.
  start_rdmatgtd "$CONFIG" bash -c 'exec "$@" --sysfs-root "$PWD/sys"' -
}

scrape() {
  local link
  exec {link}<>"/dev/tcp/127.0.0.1/$metrics_port"
  printf 'GET /metrics HTTP/1.0\r\n\r\n' >&"$link"
  sed '1,/^\r$/d' <&"$link"
}

test_faults_show_in_status_doctor_events_metrics_and_the_bundle() {
  local faults=('critical temperature alarm: chip is at 111 C' 'narrow: x8' 'symbol_error' 'DOWN')
  add_adapter hfi1_0
  serve_tree
  wait_until json_holds '.adapters[0].sensors[0].celsius.value == 54.25' adapters
  expect_match "$(ctl adapters)" 'chip 54.25 C, low 0, high 105, critical 110' \
    'port_rcv_data +1(.0)? KiB' 'serial +unavailable: the driver does not offer serial'
  expect_match "$(ctl doctor || true)" 'hfi1_0: no problems, firmware 1.27.0, 54.25 C'

  put hfi1_0/tempsense '111.00 0.00 105.00 110.00 0 2 4'
  put hfi1_0/device/current_link_width 8
  put hfi1_0/ports/1/state '1: DOWN'
  put hfi1_0/ports/1/counters/symbol_error 5
  wait_until json_holds '[.problems[] | select(.kind == "adapter")] | length == 4' status
  expect_json '.health == "error"' status
  expect_match "$(ctl status)" "${faults[@]}"
  expect_match "$(ctl doctor || true)" "${faults[@]}"
  expect_match "$(ctl events --kind adapter)" "${faults[@]}"
  expect_json '.results | .adapters.adapters[0].sensors[0].alarm == "critical" and .qps.qps == []' bundle
  expect_match "$(scrape)" 'rdmatgt_adapter_temperature_celsius\{adapter="hfi1_0"[^}]*\} 111' \
    'rdmatgt_adapter_errors_total\{[^}]*symbol_error"\} 5' 'rdmatgt_adapter_port_active\{[^}]*\} 0'
  scrape | grep rdmatgt_adapter | promtool check metrics
  expect_refusal 'no adapter "mlx5_0"; this machine has hfi1_0' ctl adapters mlx5_0
}

# The daemon must also stop while that read is out.
test_a_stuck_adapter_holds_up_nothing_else() {
  add_adapter hfi1_0
  add_adapter hfi1_1
  rm sys/class/infiniband/hfi1_0/tempsense
  mkfifo sys/class/infiniband/hfi1_0/tempsense
  serve_tree
  put hfi1_1/tempsense '60.00 0.00 105.00 110.00 0 0 0'
  wait_until json_holds '[.adapters[] | .firmware.value, .sensors[0].celsius.value] ==
    ["1.27.0", null, "1.27.0", 60]' adapters
  wait_until json_holds 'any(.problems[]; .message | test("tempsense has not answered"))' status
  expect_equal "$(scrape | grep -c '^rdmatgt_adapter_temperature_celsius')" 1
}
