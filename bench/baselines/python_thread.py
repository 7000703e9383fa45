"""Samples a cgroup from a Python thread, with its files held open: python_thread.py FILE..."""

import json
import os
import signal
import sys
import threading
import time

INTERVAL_SECONDS = 0.001


def parse(text: bytes) -> dict[bytes, int]:
    words = text.split()
    if len(words) == 1:
        return {b"value": int(words[0])}
    return dict(zip(words[::2], map(int, words[1::2])))


def sample(files: list[int], stop: threading.Event, seconds: list[float], needed: list[int]) -> None:
    deadline = time.monotonic()
    while not stop.is_set():
        stat, *_ = [parse(os.pread(file, 8192, 0)) for file in files]
        now = time.monotonic()
        seconds.append(now)
        prefix, anonymous = (b"total_", b"rss") if b"total_rss" in stat else (b"", b"anon")
        needed.append(stat[prefix + anonymous] + stat[prefix + b"shmem"])
        deadline += ((now - deadline) // INTERVAL_SECONDS + 1) * INTERVAL_SECONDS
        time.sleep(max(deadline - time.monotonic(), 0))


def main() -> None:
    """The first file is memory.stat."""
    files = [os.open(path, os.O_RDONLY) for path in sys.argv[1:]]
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    stop = threading.Event()
    seconds: list[float] = []
    needed: list[int] = []
    thread = threading.Thread(target=sample, args=(files, stop, seconds, needed))
    thread.start()
    print("ready", flush=True)
    signal.sigwait([signal.SIGTERM])
    stop.set()
    thread.join()
    trace = {"seconds": seconds, "neededBytes": needed}
    print(json.dumps({"ticks": len(seconds), "wallSeconds": seconds[-1] - seconds[0], "trace": trace}))


if __name__ == "__main__":
    main()
