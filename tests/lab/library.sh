# shellcheck shell=bash
# Source this in a guest, as `. "$LAB_LIB"`. The daemon's functions also work outside the lab.
#
#   truncate -s 64M /scratch/a.img
#   simple_config /scratch/a.img srp iser iscsi >/scratch/a.toml
#   start_rdmatgtd /scratch/a.toml
#   disk=$(attach_srp)        # or: $(attach_iscsi iser), $(attach_iscsi tcp)
#   sg_inq "$disk"; ctl sessions; detach "$disk"; stop_rdmatgtd; cat "$DAEMON_LOG"

# shellcheck disable=SC2034  # The names are for the files that source this one.
{
  LAB_LIB=$(realpath "${BASH_SOURCE[0]}")
  PROJECT=${LAB_LIB%/tests/lab/*}
  RDMATGT_BIN=${RDMATGT_BIN:-$PROJECT/build/release/bin}
  LAB_ADDR=${LAB_ADDR:-127.0.0.1}
  WORK=${WORK:-/scratch} # Holds the daemon's state, socket and log.
  ISCSI_PORT=${ISCSI_PORT:-3260}
  HOST_IQN=iqn.2027-01.test.lab:host
  TARGET_IQN=iqn.2027-01.test.lab:store
  TARGET_SRP_ID=0002c90300000001
}

# Repeats COMMAND until it succeeds. The deadline only keeps a broken run from hanging.
wait_until() { # COMMAND...
  local deadline=$((SECONDS + ${PATIENCE:-60}))
  until "$@"; do
    ((SECONDS < deadline)) || { echo "gave up waiting for: $*" >&2 && return 1; }
    sleep 0.1
  done
}

# Runs COMMAND in the second guest with this library loaded, and passes on its output and status.
on_peer() { # COMMAND...
  local link line end=end-of-command
  exec {link}<>"/dev/tcp/${PEER_ADDR:?start the lab with --peer}/2323"
  echo ". ${LAB_LIB@Q}; (${*@Q}) </dev/null 2>&1; echo $end \$?; exit" >&"$link"
  while IFS= read -r -u "$link" line && [[ $line != *"$end "* ]]; do printf '%s\n' "$line"; done
  exec {link}>&-
  [[ $line == *"$end "* ]] || return 125
  printf %s "${line%"$end "*}"
  return "${line##* }"
}

# shellcheck source=tests/lab/daemon.sh
. "$PROJECT/tests/lab/daemon.sh"
# shellcheck source=tests/lab/ceph.sh
. "$PROJECT/tests/lab/ceph.sh"
# shellcheck source=tests/lab/initiators.sh
. "$PROJECT/tests/lab/initiators.sh"
