# shellcheck shell=bash
# harrow knows its own commands and options. Where it has nothing to offer, files are completed.
_harrow() {
  mapfile -t COMPREPLY < <(harrow --complete "${COMP_WORDS[@]:1:COMP_CWORD}")
}
complete -o default -F _harrow harrow
