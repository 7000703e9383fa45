#!/bin/sh
# wrapper.sh ATTEMPT
#
# What Parasol runs on a node, in the run's folder. It claims the attempt, runs the job's command and writes the
# result. It exits 0 however the command ended, or the hub would take the node for sick.
#
# jobgauge's parasol-wrapper does all that and measures memory too. `launcher` is a link to the jobgauge command,
# which starts it. The rest of this file is for a node that does not have jobgauge.
# src/parasol/folder/attempts.ts and wrapper-records.ts describe the files.
attempt=$1
if [ $# -eq 1 ]; then
  [ -x launcher ] && exec ./launcher --for-parasol "$attempt"
  # The script runs itself again, with the words of the job file as arguments. Nothing in them is evaluated.
  exec xargs -0 -x -n 200000 /bin/sh "$0" "$attempt" <"jobs/$attempt"
fi

[ "$2" = 1 ] || { echo "jobgauge: jobs/$attempt has an unknown format" >&2 && exit 125; }
heartbeat_ms=$3 folder=$4 log=$5
shift 5
# The variable has a name that the job's environment will not overwrite.
jobgauge_setsid=$(command -v setsid) || { echo "jobgauge: setsid is not installed" >&2 && exit 125; }

stopped=0
trap 'stopped=1' TERM
started="host=$HOST startMs=$(date +%s%3N)"
set -C
if ! echo "$started hubId=$JOB_ID heartbeatMs=$heartbeat_ms" >"claims/$attempt"; then
  # Another copy has claimed the attempt, or the driver has cancelled it.
  [ -s "claims/$attempt" ] && exit 0
  exit 125
fi
set +C

finish() {
  echo "$started endMs=$(date +%s%3N) stopped=$stopped $*" >"ended/$attempt" || exit 125
  exit 0
}

# The command gets a session of its own, so that `kill 0` in the command spares the wrapper.
become_command() {
  cd "$folder" || exit 125
  while [ "$1" != -- ]; do
    export "${1?}"
    shift
  done
  exec "$jobgauge_setsid" "$@"
}

keep_beating() {
  trap 'kill $! 2>/dev/null; exit' TERM
  while kill -0 $$ 2>/dev/null; do
    touch -c "claims/$attempt"
    if [ -e "stops/$attempt" ] || [ ! -e "claims/$attempt" ]; then kill $$; fi
    sleep "${heartbeat_ms}e-3" &
    wait $!
  done
}

# Zombies do not count, because nobody may ever reap them.
has_background_work() {
  kill -0 "-$command" && grep -qsE "\) [^Z] [0-9]+ $command " /proc/[0-9]*/stat
} 2>/dev/null

stop_command() {
  trap '' TERM
  kill -TERM "-$command" || kill -TERM "$command"
  waited_ms=0
  while [ "$waited_ms" -lt "$heartbeat_ms" ] && kill -0 "-$command"; do
    sleep 0.05
    waited_ms=$((waited_ms + 50))
  done
  kill -KILL "-$command"
} 2>/dev/null

true >"$log" || finish "status=$((125 * 256)) note=no-log"
become_command "$@" >"$log" 2>&1 &
command=$!
keep_beating &
beating=$!

code=143
[ "$stopped" = 1 ] || { wait "$command"; code=$?; }
if [ "$stopped" = 1 ] && [ "$code" = 143 ]; then
  stop_command
  wait "$command"
  code=$?
else
  # The job is not over while the command has left processes at work.
  while [ "$stopped" = 0 ] && has_background_work; do sleep 0.2; done
  if [ "$stopped" = 1 ] && has_background_work; then
    stop_command
    [ "$code" != 0 ] || code=143
  else
    stopped=0
  fi
fi
kill "$beating" 2>/dev/null

# A shell cannot tell death by a signal from an exit with 128 more than its number.
if [ "$code" -gt 128 ] && [ "$code" -le 192 ]; then status=$((code - 128)); else status=$((code * 256)); fi
read -r _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ user system _ </proc/$$/stat
finish "status=$status userUs=${user}0000 systemUs=${system}0000 note=no-launcher"
