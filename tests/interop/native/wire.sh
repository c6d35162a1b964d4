# shellcheck shell=bash
# What crosses the link between two guests, decoded by tshark. It starts a lab of its own.

log_in_from_the_peer() {
  serve_disk srp iser
  from_peer attach_srp 5555 "$TARGET_SRP_ID" ch_count=1
  from_peer attach_iscsi iser
}

test_the_rep_has_the_parameters_of_ib_srpt() {
  local field fields=() replies
  # shellcheck disable=SC2016  # The guest's shell expands them.
  "$PROJECT/tests/lab/run" --peer --capture link.pcap --timeout 150 \
    bash -c '. "$1"; . "$2"; log_in_from_the_peer' - "$PROJECT"/tests/interop/{helpers,native/wire}.sh
  for field in e2eflowctrl initdepth respres rnrretrcount srq private; do
    fields+=(-e "infiniband.cm.rep.$field")
  done
  mapfile -t replies < <(tshark -n -r link.pcap -Y infiniband.cm.rep -T fields -E separator=/s \
    -e ip.src "${fields[@]}" | uniq)
  expect_equal "${#replies[@]}" 2
  # The private data begins with SRP_LOGIN_RSP's type, or with iSER's flags.
  expect_match "${replies[0]}" '^192.0.2.1 0x01 0x04 0x04 0x07 0x01 c0'
  expect_match "${replies[1]}" '^192.0.2.1 0x01 0x04 0x04 0x07 0x01 [8c]0'
}
