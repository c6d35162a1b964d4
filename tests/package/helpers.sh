# shellcheck shell=bash
# What every package test starts with.
# shellcheck source=tests/interop/helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/../interop/helpers.sh"
# shellcheck disable=SC2034  # For the lab's library.
TARGET_ADDR=192.0.2.1

# Prints each line of a page's code in that language, after its section's heading and a tab.
code_in() { # PAGE LANGUAGE
  awk -v fence="\`\`\`$2" '
    /^```/ { inside = !inside; wanted = inside && $0 == fence; next }
    wanted { print heading "\t" $0 }
    !inside && /^#+ / { heading = $0; sub(/^#+ /, "", heading) }' "$PROJECT/docs/$1.md"
}

# Prints the commands of those sections, and notes that they were wanted.
commands_of() { # PAGE HEADING...
  local heading
  for heading in "${@:2}"; do
    code_in "$1" sh | awk -F'\t' -v heading="$heading" '$1 == heading {print $2; found = 1} END {exit !found}' ||
      fail "$1.md has no commands under '$heading'"
    echo "$1: $heading" >>"$LOGS/followed"
  done
}

# Runs a script as the guest's user, who has sudo, with the groups of a new login.
as_admin() { # SCRIPT
  (cd /home/admin && runuser -u admin -- env PATH=/usr/local/bin:/usr/bin bash -euo pipefail -c "$1")
}

# Runs the commands of those sections of the manual, word for word.
follow() { # PAGE HEADING...
  local commands
  commands=$(commands_of "$@")
  as_admin "set -x; $commands"
}

ctl() { rdmatgt "$@"; }

daemon_property() { systemctl show --value --property "$1" rdmatgt; }

disk_of() { # VOLUME
  echo "/dev/disk/by-id/wwn-0x$(ctl --json volumes "$1" | jq -r '.volumes[0].wwn')"
}

# Waits for the volume's disk, and prints its kernel name.
await_disk() { # VOLUME
  local link
  link=$(disk_of "$1")
  udevadm settle
  wait_until test -b "$link"
  realpath "$link"
}

transport_of() { # DISK
  cat "/sys/class/scsi_host/host$(scsi_host_of "$1")/proc_name"
}

# Runs the first command that a refusal advises.
follow_advice() { # REGEX SCRIPT
  local refusal
  if refusal=$(as_admin "$2" 2>&1); then fail "should have been refused: $2"; fi
  echo "$refusal"
  expect_match "$refusal" "$1"
  as_admin "$(cut -d\` -f2 <<<"$refusal")"
}
