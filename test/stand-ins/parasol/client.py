#!/usr/bin/python3 -SEB
"""A stand-in for `parasol`. It imports little, because a test starts it hundreds of times."""

import posix
import pwd
import sys

from wire import listen, receive, send, split_options

LONGEST_MESSAGE = 1420
# The original waits for 1.3 s, but its hub needs less of a busy host than ours does.
PATIENCE_SECONDS = 3
REMOVAL_BUFFER_BYTES = 512
SIGSEGV = 11
USAGE = "parasol - parallel job management system for a compute cluster"

own = listen()
options, words = split_options(sys.argv[1:])
user = pwd.getpwuid(posix.geteuid()).pw_name
results = options.get("results", f"{posix.getcwd()}/results")


def abort(problem: str) -> None:
    print(problem, file=sys.stderr)
    sys.exit(255)


def ask(message: str, crashes: bool = False) -> list[str]:
    if not (send(own, "hub", message) and receive(own, PATIENCE_SECONDS)[0]):
        print("rudpSend timed out", file=sys.stderr, flush=True)
        if crashes:
            posix.kill(posix.getpid(), SIGSEGV)
        abort(f"Couldn't send '{message}' command to paraHub")
    # Once the hub has acknowledged the message, this waits for ever.
    lines = []
    while more := receive(own, None)[0]:
        lines += more
    if posix.getpid() % 5 == 0:
        print("duplicate packet filtered out: 127.0.0.1-8287-1-1", file=sys.stderr)
    return lines


def ram_bytes(text: str) -> int:
    power = "kmgt".find(text[-1:]) + 1
    digits = text[:-1] if power else text
    if not digits.isdigit():
        abort(USAGE)
    return int(digits) * 1024**power


def add_job(command: str) -> None:
    places = f"{options.get('dir', posix.getcwd())} /dev/null {options.get('out', '/dev/null')} {results}"
    message = f"addJob2 {user} {places} {float(options.get('cpu', 0)):f} {ram_bytes(options.get('ram', '0'))} {command}"
    size = len(message.encode())
    if size > LONGEST_MESSAGE:
        abort(f"The following string has {size} bytes, but can only be {LONGEST_MESSAGE}:")
    if size == LONGEST_MESSAGE:
        receive(own, None)
    [job_id] = ask(message, crashes=True)
    if job_id == "0":
        abort("sick batch?: hub returned jobId==0")
    if "printId" in options:
        sys.stdout.write(f"{job_id}\n")
    if "verbose" in options:
        sys.stdout.write(f'your job {job_id} ("{command}") has been submitted\n')


match words:
    case ["add", "job", *command] if command:
        add_job(" ".join(command))
    case ["remove", "job", job_id, *_]:
        if len(f"removeJob {job_id}") >= REMOVAL_BUFFER_BYTES:
            posix.kill(posix.getpid(), SIGSEGV)
        ask(f"remove {job_id}")
    case ["clear", "sick"]:
        ask(f"clear {results}", crashes=True)
    case ["list", "jobs"] if "extended" in options:
        sys.stdout.writelines(f"{line}\n" for line in ask("jobs extended"))
    case ["list", "jobs" | "sick" as what] | ["plan" | "status" | "ping" as what]:
        sys.stdout.writelines(f"{line}\n" for line in ask(what))
    case _:
        abort(USAGE)
