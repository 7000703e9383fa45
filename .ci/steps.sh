#!/bin/bash
# How .ci/run runs its steps, in turn or side by side. $work is a scratch folder.

work=$(mktemp -d)
declare -A started
TIMEFORMAT='== took %0R s, with %0U s of user and %0S s of system time'

clean_up() {
  for pid in "${started[@]}"; do kill -- "-$pid" 2>/dev/null || true; done
  wait
  rm -rf "$work"
}
trap clean_up EXIT

# step COMMAND...
step() {
  printf '\n== %s (at %d s)\n' "$*" "$SECONDS"
  time "$@"
}

# start NAME NICENESS COMMAND...   Runs COMMAND in the background, in a session of its own. `finish` shows its output.
start() {
  local name=$1
  shift
  # Where the kernel shares the CPU between sessions first, a process's niceness counts only within its session.
  # shellcheck disable=SC2016
  TIMEFORMAT=$TIMEFORMAT setsid bash -c '
    if [ -e /proc/self/autogroup ]; then echo "$0" >/proc/self/autogroup; fi
    time nice -n "$0" "$@"' "$@" </dev/null >"$work/$name.log" 2>&1 &
  started[$name]=$!
}

# start_idle NAME SCRIPT   The same, for work that gives way at once to every other step.
start_idle() {
  start "$1" 19 chrt --idle 0 sh -c "$2"
}

# finish NAME   Waits for it, and fails if it did.
finish() {
  local status=0
  printf '\n== %s, from the background (at %d s)\n' "$1" "$SECONDS"
  wait "${started[$1]}" || status=$?
  unset "started[$1]"
  cat "$work/$1.log"
  return "$status"
}
