# shellcheck shell=bash
# Completion for rdmatgt. The program knows its commands, and asks the daemon for names.

_rdmatgt() {
  mapfile -t COMPREPLY < <("$1" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _rdmatgt rdmatgt
