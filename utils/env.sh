# shellcheck shell=bash
# Sourced by every path.sh and step: sets $utils and $steps, and puts the launchers and tools on PATH.
utils=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)
steps=${steps-${utils%/*}/steps} # a training step keeps its own option --steps
export utils

prepend_path() {
  local others=:$PATH:
  others=${others//":$1:"/:}
  export PATH=$1${others%:}
}

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

prepend_path "$utils"
if [ -d "${utils%/*}/.venv/bin" ]; then prepend_path "${utils%/*}/.venv/bin"; fi
