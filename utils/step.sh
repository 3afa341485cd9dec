# shellcheck shell=bash
# Sourced by a step after its defaults: parses the options, checks the arguments against its Usage line, loads jobs.sh.
set -euo pipefail
nj=${SPEECHENH_NJ:-$(getconf _NPROCESSORS_ONLN)}  # N: parallel jobs
cmd=${SPEECHENH_CMD:-run.py}                      # the launcher
. "$(dirname "${BASH_SOURCE[0]}")/env.sh"
. "$utils/parse_options.sh"
. "$utils/jobs.sh"

check_argument_count() {
  local usage=${description#*Usage: } words word least=0 most=0
  read -ra words <<<"${usage%%$'\n'*}"
  for word in "${words[@]:1}"; do
    case $word in
      '[options]') ;;
      '['*...*) most=$# ;;
      '['*) most=$((most + 1)) ;;
      *...) least=$((least + 1)) most=$# ;;
      *) least=$((least + 1)) most=$((most + 1)) ;;
    esac
  done
  if [[ $# -lt $least || $# -gt $most ]]; then
    print_help >&2
    die "wrong number of arguments: $#"
  fi
}

record_success() {
  if [ $? -eq 0 ]; then printf '%s\n' "$step_record" >>"$SPEECHENH_PROGRESS/steps"; fi
}

# Within an unfinished stage, a step that succeeds is recorded, and resuming passes over it.
if [ -n "${SPEECHENH_PROGRESS:-}" ]; then
  printf -v step_record '%q ' "$0" "$@" '#'
  if [[ $# -gt 0 && -e ${!#} ]] && grep -qsFx -- "$step_record" "$SPEECHENH_PROGRESS/steps"; then
    echo "  ${0##*/}: ${!#} was finished in an earlier run" >&2
    exit 0
  fi
  trap record_success EXIT
  trap 'exit 1' HUP INT QUIT PIPE ALRM TERM USR1 USR2 XCPU # untrapped, a signal would reach the exit trap as status 0
fi

declare_options "$0"
declare_options "$utils/step.sh"
parse_options "$@"
set -- ${arguments[@]+"${arguments[@]}"}
check_argument_count "$@"
for argument in "${@:1:$#-1}"; do
  [ ! "$argument" -ef "${!#}" ] || die "$argument is an input, which is never overwritten; choose another output"
done
[ "$nj" -ge 1 ] || die "--nj must be 1 or more"
export SPEECHENH_NJ=$nj SPEECHENH_CMD=$cmd
