#!/bin/bash
# Sourced before a line of a job list. It ends the line with an error when a pipe has failed in a stage that the shell
# would overlook, as in `big | gzip >out`.
#
# `set -o pipefail` would also fail `yes | head && next`, where the first stage dies of SIGPIPE only because the second
# has read enough. So the statuses of each pipe are looked at here, before the next command, and at the end of a
# function, a subshell or the line.

# The driver puts a call of this behind each pipe that the line tests, as in `a | b || c`. It fails if a stage has
# failed, and the line goes on. Its argument is $_.
jobgauge_tested_pipe() {
  # This command makes the shell forget the statuses of the pipe, which the traps would otherwise see again.
  :
  return "$jobgauge_status"
}

jobgauge_fail() {
  # The traps run again on the way out, and must not report the same pipe twice.
  jobgauge_has_failed=1
  exit "$1"
}

# The arguments are the status of each stage of the last pipe, and then $_, which the call must leave as it was.
jobgauge_check_pipe() {
  # A subshell inherits the DEBUG trap, but not the one for its end.
  if [ "$jobgauge_depth" != "$BASH_SUBSHELL" ]; then
    jobgauge_depth=$BASH_SUBSHELL
    trap 'jobgauge_check_pipe "${PIPESTATUS[@]}" "$_"' EXIT
  fi
  if [[ -n $jobgauge_has_failed || ${FUNCNAME[1]-} = jobgauge_tested_pipe ]]; then return 0; fi
  jobgauge_status=0
  if read -r -t 0 -u 251 2>/dev/null; then jobgauge_fail 1; fi
  # The shell acts on a failure of the last stage by itself, and on any failure if the line has set pipefail.
  if [[ $# -lt 3 || ${*: -2:1} != 0 || -o pipefail ]]; then return 0; fi

  local status
  for status in "${@:1:$#-2}"; do
    if [[ $status = 0 || $status = 141 ]]; then continue; fi
    jobgauge_status=$status
    if [[ $BASH_COMMAND = jobgauge_tested_pipe* ]]; then return 0; fi
    echo "jobgauge: a stage of a pipe failed; the stages ended with ${*:1:$#-1}." \
      "If that is no error, write the stage as { COMMAND || true; }" >&2
    echo >&251
    jobgauge_fail "$status"
  done
}

jobgauge_depth=
jobgauge_has_failed=
jobgauge_status=0
# A subshell in which a pipe has failed must end the whole line, so it writes to this pipe, which every shell looks at.
# A signal would not do, because bash 5.2 loses a trap that falls between two command substitutions.
exec 251<> <(:)
set -o functrace
trap 'jobgauge_check_pipe "${PIPESTATUS[@]}" "$_"' DEBUG RETURN
