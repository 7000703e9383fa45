"""An Ansible callback that makes each task a phase of jobgauge. docs/ansible.md is its manual."""

from __future__ import annotations

import atexit
import ctypes
import os
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from typing import Any, NamedTuple

from ansible import constants
from ansible.plugins.callback import CallbackBase

DOCUMENTATION = """
name: jobgauge
type: aggregate
short_description: Reports the memory that each task needed
requirements:
  - jobgauge, and either C(jobgauge run) around the playbook or this callback enabled
description:
  - Makes each task and handler a phase of jobgauge, and prints the recap of C(cgroup_memory_recap).
options:
  memory:
    description: Whether the recap leaves file cache out (needed) or in (charged).
    choices: [needed, charged]
    default: needed
    env: [{name: JOBGAUGE_ANSIBLE_MEMORY}]
    ini: [{section: callback_jobgauge, key: memory}]
  recap:
    description: Whether to print the recap. By default it is printed only if you have enabled this callback.
    type: bool
    env: [{name: JOBGAUGE_ANSIBLE_RECAP}]
    ini: [{section: callback_jobgauge, key: recap}]
  command:
    description: The jobgauge command. By default the one that came with this file, or the one on PATH.
    env: [{name: JOBGAUGE_ANSIBLE_COMMAND}]
    ini: [{section: callback_jobgauge, key: command}]
  watch_options:
    description: More options for the C(jobgauge watch) that this starts, such as C(--html play.html).
    default: ""
    env: [{name: JOBGAUGE_ANSIBLE_WATCH_OPTIONS}]
    ini: [{section: callback_jobgauge, key: watch_options}]
  cur_mem_file:
    description: A file in the cgroup to watch. Without one, the processes of Ansible are watched.
    env: [{name: CGROUP_CUR_MEM_FILE}]
    ini: [{section: callback_cgroupmemrecap, key: cur_mem_file}]
  max_mem_file:
    description: The same.
    env: [{name: CGROUP_MAX_MEM_FILE}]
    ini: [{section: callback_cgroupmemrecap, key: max_mem_file}]
"""

MAX_NAME_BYTES = 512
ANSWER_SECONDS = 5
START_SECONDS = 30
PR_SET_PDEATHSIG = 1


class Unmeasured(Exception):
    """Says why there are no figures. The playbook goes on without them."""


class Peaks(NamedTuple):
    needed: int
    charged: int | None


class Marks:
    """A connection to a mark socket."""

    def __init__(self, path: str) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(ANSWER_SECONDS)
        try:
            self._socket.connect(path)
        except OSError:
            self._socket.close()
            raise
        self._answers = self._socket.makefile("rb")

    def send(self, verb: str, name: str) -> Peaks:
        """Returns the peaks since the mark before this one."""
        self._ask(verb.encode() + b" " + name.encode(errors="replace")[:MAX_NAME_BYTES])
        needed, charged = self._ask(b"peaks")[:2]
        return Peaks(int(needed), int(charged) if charged.isdigit() else None)

    def _ask(self, line: bytes) -> list[str]:
        try:
            self._socket.sendall(line + b"\n", socket.MSG_NOSIGNAL)
            status, *words = self._answers.readline().decode().split() or ["", "it has ended"]
        except OSError as error:
            raise Unmeasured(f"jobgauge does not answer: {error}") from error
        if status != "ok":
            raise Unmeasured(f"jobgauge refused a mark: {' '.join(words)}")
        return words


class OwnWatch:
    """A `jobgauge watch` that ends with this process, however that ends."""

    def __init__(self, command: list[str]) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="jobgauge-ansible-")
        self._path = os.path.join(self._folder.name, "socket")
        # Its messages go to a file, because nobody would be reading a pipe.
        self._messages = tempfile.TemporaryFile()
        prctl = ctypes.CDLL(None).prctl
        self._process = subprocess.Popen(
            [*command, "--quiet", "--mark-socket", self._path],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=self._messages,
            preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, int(signal.SIGTERM)),
        )

    def connect(self) -> Marks:
        deadline = time.monotonic() + START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                return Marks(self._path)
            except OSError:
                time.sleep(0.005)
        raise Unmeasured(self.stop() or "jobgauge watch did not start")

    def stop(self) -> str:
        """Ends the watch, and returns its messages. A second call returns none."""
        if self._messages.closed:
            return ""
        self._process.terminate()
        try:
            self._process.wait(START_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
        self._folder.cleanup()
        with self._messages as messages:
            messages.seek(0)
            return messages.read().decode(errors="replace").strip()


def default_command() -> str:
    here = os.path.dirname(os.path.realpath(__file__))
    return shutil.which(os.path.join(here, "..", "..", "dist", "bin", "jobgauge")) or "jobgauge"


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


class CallbackModule(CallbackBase):  # type: ignore[misc]  # Ansible has no types.
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "jobgauge"
    CALLBACK_NEEDS_ENABLED = not os.environ.get("JOBGAUGE_SOCKET")

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._has_started = False
        self._marks: Marks | None = None
        self._open_task: tuple[str, str] | None = None
        self._rows: list[tuple[str, int | None]] = []
        self._maximum: int | None = None

    def v2_playbook_on_start(self, playbook: Any) -> None:
        if self._has_started:
            return
        self._has_started = True
        try:
            self._marks = self._connect()
        except (OSError, ValueError, Unmeasured) as error:
            self._display.warning(f"jobgauge measures nothing: {error}")

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._end_task()

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool = False) -> None:
        name, uuid = printable(task.get_name()).strip() or "unnamed", str(task._uuid)
        # The free strategy starts a task once for each host.
        if self._open_task == (name, uuid):
            return
        self._end_task()
        self._open_task = (name, uuid)
        self._mark("begin", name)

    def v2_playbook_on_handler_task_start(self, task: Any) -> None:
        self.v2_playbook_on_task_start(task)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._end_task()
        rows, maximum = self._rows, self._maximum
        self._rows, self._maximum = [], None
        if not self._wants_recap() or (self._marks is None and maximum is None):
            return

        def size(count: int | None) -> str:
            return "unavailable" if count is None else f"{count / 1024 / 1024:.2f}MB"

        self._display.banner("CGROUP MEMORY RECAP")
        self._display.display(f"Execution Maximum: {size(maximum)}\n\n")
        for label, peak in rows:
            self._display.display(f"{label}: {size(peak)}")

    def _wants_recap(self) -> bool:
        """Under `jobgauge run` the callback enables itself, and must then leave standard output as it would be."""
        chosen = self.get_option("recap")
        if chosen is not None:
            return bool(chosen)
        return any(name.split(".")[-1] == self.CALLBACK_NAME for name in constants.CALLBACKS_ENABLED or [])

    def _connect(self) -> Marks:
        try:
            return Marks(os.environ["JOBGAUGE_SOCKET"])
        except (KeyError, OSError):
            pass
        command = os.path.expanduser(self.get_option("command") or default_command())
        watch = OwnWatch([command, "watch", *self._target(), *shlex.split(self.get_option("watch_options"))])
        atexit.register(self._stop, watch)
        return watch.connect()

    def _target(self) -> list[str]:
        file = self.get_option("cur_mem_file") or self.get_option("max_mem_file")
        return ["--cgroup", os.path.dirname(os.path.abspath(file))] if file else ["--pid", str(os.getpid())]

    def _stop(self, watch: OwnWatch) -> None:
        messages = watch.stop()
        if messages:
            self._display.warning(messages, formatted=True)

    def _end_task(self) -> None:
        if self._open_task is not None:
            (name, uuid), self._open_task = self._open_task, None
            self._rows.append((f"{name} ({uuid})", self._mark("end", name)))

    def _mark(self, verb: str, name: str) -> int | None:
        """Returns the peak since the mark before."""
        if self._marks is None:
            return None
        try:
            peaks = self._marks.send(verb, name)
        except Unmeasured as error:
            self._marks = None
            self._display.warning(f"{error}; later tasks are not measured")
            return None
        peak = peaks.charged if self.get_option("memory") == "charged" else peaks.needed
        if peak is not None:
            self._maximum = max(self._maximum or 0, peak)
        return peak
