#!/bin/bash
# Sourced before a line of a job list. It ends the line with an error when a pipe has failed in a stage that the shell
# would overlook, as in `big | gzip >out`.
#
# `set -o pipefail` would also fail `yes | head && next`, where the first stage dies of SIGPIPE only because the second
# has read enough. So the statuses of each pipe are looked at here, before the next command, and at the end of a
# function, a subshell or the line.

# The arguments are the status of each stage of the last pipe, and then $_, which the call must leave as it was.
jobgauge_check_pipe() {
  # A subshell inherits the DEBUG trap, but not the one for its end.
  if [ "$jobgauge_depth" != "$BASH_SUBSHELL" ]; then
    jobgauge_depth=$BASH_SUBSHELL
    trap 'jobgauge_check_pipe "${PIPESTATUS[@]}" "$_"' EXIT
  fi
  if [ -n "$jobgauge_has_failed" ]; then return 0; fi
  # The shell acts on a failure of the last stage by itself, and on any failure if the line has set pipefail.
  if [[ $# -lt 3 || ${*: -2:1} != 0 || -o pipefail ]]; then return 0; fi

  local status
  for status in "${@:1:$#-2}"; do
    if [[ $status = 0 || $status = 141 ]]; then continue; fi
    # The traps run again on the way out, and must not report the same pipe twice.
    jobgauge_has_failed=1
    echo "jobgauge: a stage of a pipe failed; the stages ended with ${*:1:$#-1}." \
      "If that is no error, write the stage as { COMMAND || true; }" >&2
    # A subshell must end the whole line. SIGURG is harmless to any other process that may have the shell's id by now.
    if [ "$BASH_SUBSHELL" != 0 ]; then kill -URG $$ 2>/dev/null; fi
    exit "$status"
  done
}

jobgauge_depth=
jobgauge_has_failed=
trap 'exit 1' URG
set -o functrace
trap 'jobgauge_check_pipe "${PIPESTATUS[@]}" "$_"' DEBUG RETURN
