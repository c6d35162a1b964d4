# shellcheck shell=bash
# ib_srp with each format of data descriptor. A probe on the initiator's sends proves which format
# it used, without asking the target.

tracing=/sys/kernel/tracing

start_probe() {
  # The offsets lead through struct ib_send_wr and its first ib_sge to the SRP_CMD.
  # shellcheck disable=SC2016  # The kernel reads $arg2.
  local request='$arg2' iu='+0(+16($arg2))'
  [[ -e $tracing/trace ]] || mount -t tracefs tracefs "$tracing"
  if [[ ! -d $tracing/events/kprobes/send ]]; then
    echo "p:send rxe_post_send verb=+28($request):u32 type=+0($iu):u8 formats=+5($iu):u8" \
      "out=+6($iu):u8 in=+7($iu):u8 table_high=+62($iu):u8 table_low=+63($iu):u8" >"$tracing/kprobe_events"
    echo 'verb == 2 && type == 2' >"$tracing/events/kprobes/send/filter"
  fi
  : >"$tracing/trace"
  echo 1 >"$tracing/events/kprobes/send/enable"
}

# Prints each kind of descriptor that was sent, such as write:direct.
stop_probe() {
  echo 0 >"$tracing/events/kprobes/send/enable"
  awk '/ send: / {
    for (i = 1; i <= NF; i++) if (split($i, pair, "=") == 2) field[pair[1]] = pair[2] + 0
    writes = field["formats"] >= 16
    format = writes ? int(field["formats"] / 16) : field["formats"]
    entries = (field["table_high"] * 256 + field["table_low"]) / 16
    kind = format == 1 ? "direct" : format == 3 ? "immediate" : "indirect"
    if (format == 2 && entries > field[writes ? "out" : "in"]) kind = "external"
    if (format) print (writes ? "write:" : "read:") kind
  }' "$tracing/trace" | sort -u | xargs
}

reload_ib_srp() { # [PARAMETER...]
  wait_until modprobe -r ib_srp
  modprobe ib_srp "$@"
}

verify_with() { # "MODULE_PARAMETERS" LOGIN_OPTIONS KIND...
  local disk parameters queue
  read -ra parameters <<<"$1"
  serve_disk srp
  reload_ib_srp "${parameters[@]}"
  disk=$(attach_srp 5555 "$TARGET_SRP_ID" "$2")
  queue=/sys/block/${disk##*/}/queue
  echo "$(<"$queue/max_hw_sectors_kb")" >"$queue/max_sectors_kb"
  start_probe
  fio_verify "$disk"
  expect_match "$(stop_probe)" "${@:3}"
  detach "$disk"
  reload_ib_srp
}

# One registration covers under 4 MiB, so here Linux splits the largest requests.
test_direct() {
  verify_with use_imm_data=0 max_sect=2048 '^read:direct write:direct$'
}

test_immediate() {
  verify_with use_imm_data=1 max_sect=8192 write:immediate
}

test_indirect() {
  verify_with 'use_imm_data=0 never_register=1 register_always=0' \
    max_sect=8192,cmd_sg_entries=255,sg_tablesize=255 read:indirect write:indirect
}

test_indirect_with_external_table() {
  verify_with 'use_imm_data=0 never_register=1 register_always=0 indirect_sg_entries=2048' \
    max_sect=8192,cmd_sg_entries=1,allow_ext_sg=1,sg_tablesize=2048 read:external write:external
}
