# shellcheck shell=bash
# Configurations that several test files share. Part of helpers.sh.

chap_config() { # PROTOCOL
  daemon_section
  portal_section "$1"
  volume_section db "$WORK/db.img"
  host_section node1 "iqn = [\"$HOST_IQN\"]" \
    'chap_user = "node1"' 'chap_secret = "secret-of-the-host"' \
    'mutual_chap_user = "store"' 'mutual_chap_secret = "secret-of-the-target"'
  target_section db:node1
}

# Serves db.img to the names that libiscsi's tests use, and to any SRP initiator.
conformance_config() { # PROTOCOL
  daemon_section
  portal_section "$1"
  volume_section db "$WORK/db.img"
  host_section node1 'iqn = ["*"]' 'srp_id = ["*"]'
  target_section db:node1
}

# The volume NAME is NAME.img. The hosts are by_srp and by_iscsi.
two_hosts_config() { # VOLUME:HOSTS...
  local entry
  daemon_section
  portal_section srp
  portal_section iser
  portal_section iscsi
  for entry; do volume_section "${entry%%:*}" "$WORK/${entry%%:*}.img"; done
  host_section by_srp 'srp_id = ["*"]'
  host_section by_iscsi "iqn = [\"$HOST_IQN\"]"
  target_section "$@"
}
