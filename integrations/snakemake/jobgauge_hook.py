"""Runs each shell, script and wrapper job of a Snakemake workflow under `jobgauge run`.

Snakemake has no public hook that knows a job's rule. So this one stands in for `subprocess` in snakemake.shell, where
the command is already whole, with its strict mode, environment and container, and finds the job on the stack.
If anything is not as expected, the job runs unmeasured.
"""

import inspect
import os
import re
import shutil
import signal
import subprocess
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any, Dict, List, Optional

# A job's own Snakemake takes at most about this much more than it has once the Snakefile is read.
GROWTH_BYTES = 48 * 2**20
# The Slurm executor runs one Snakemake as the job's script and another as its step, and each gets a margin.
SNAKEMAKES = 2.4
# jobgauge, srun and Python's own files are in the job too.
OTHER_BYTES = 32 * 2**20


def warn(problem: object) -> None:
    print(f"jobgauge: warning: this runs unmeasured: {problem}", file=sys.stderr)


def own_bytes() -> int:
    found = re.search(r"^RssAnon:\s*(\d+)", Path("/proc/self/status").read_text(), re.MULTILINE)
    return 1024 * int(found[1]) if found else 0


def find_jobgauge() -> str:
    beside = Path(__file__).resolve().parent / "../../dist/bin/jobgauge"
    found = shutil.which(os.path.normpath(beside)) or shutil.which("jobgauge")
    if found is None:
        raise FileNotFoundError("jobgauge is not on PATH")
    return found


def current_job() -> Optional[Dict[str, Any]]:
    """Gives the arguments of Snakemake's run_wrapper, if this thread is running a job."""
    frame = inspect.currentframe()
    while frame is not None and not (frame.f_code.co_name == "run_wrapper" and "job_rule" in frame.f_locals):
        frame = frame.f_back
    return None if frame is None else dict(frame.f_locals)


def size_of(paths: List[str]) -> Optional[int]:
    """Counts as Snakemake's input.size does, because a profile's expressions use that."""
    try:
        return sum(os.path.getsize(path) for path in paths) if len(paths) > 0 else None
    except OSError:
        return None


def amount(value: object, unit: str = "") -> str:
    return f"{value}{unit}" if isinstance(value, int) and value >= 0 else ""


class MeasuredProcess(subprocess.Popen):  # type: ignore[type-arg]
    def kill(self) -> None:
        """jobgauge cannot pass SIGKILL on, so its children are killed with it."""
        children: List[str] = []
        if self.poll() is None:
            with suppress(OSError):
                children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        super().kill()
        for child in children:
            with suppress(OSError):
                os.kill(int(child), signal.SIGKILL)


class MeasuringSubprocess:
    """The subprocess module, with a Popen that measures."""

    def __init__(self) -> None:
        self.note_snakefile_read()

    def __getattr__(self, name: str) -> Any:
        return getattr(subprocess, name)

    def note_snakefile_read(self) -> None:
        """By now `workdir` has taken effect, and the graph of all jobs, which one job's Snakemake lacks, is not built."""
        self.folder = Path(os.environ.get("JOBGAUGE_RUNS") or "jobgauge-runs").absolute()
        self.most_bytes = own_bytes() + GROWTH_BYTES

    def prefix_for(self, job: Dict[str, Any]) -> List[str]:
        rule, resources = str(job["job_rule"].name), job["resources"]
        folder = self.folder / re.sub(r"[^\w-]", "_", rule)[:60]
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK | os.X_OK):
            raise PermissionError(f"cannot write in {folder}")
        task = {
            "engine": "snakemake-" + str(sys.modules["snakemake"].__version__),
            "engine-memory": amount(int(SNAKEMAKES * min(own_bytes(), self.most_bytes)) + OTHER_BYTES),
            "cpus": amount(job["threads"]),
            "memory": amount(resources.get("mem_mb"), "M"),
            "time": amount(resources.get("runtime"), "m"),
            "input": amount(size_of(job["input"])),
        }
        facts = ",".join(f"{key}={value}" for key, value in task.items())
        summary = str(folder / f"{uuid.uuid4().hex}.json").replace("%", "%%")
        options = [f"--label={rule[:128]}", f"--task={facts}", f"--summary={summary}"]
        return [find_jobgauge(), "run", "--quiet", *options, "--"]

    def Popen(self, command: Any, **options: Any) -> Any:
        try:
            job = current_job()
            # The commands of a `run` block are only a part of their job, and one whose output is read is a probe.
            if job and not job["job_rule"].is_run and options.get("shell") and options.get("stdout") != subprocess.PIPE:
                words = [*self.prefix_for(job), options.get("executable") or "/bin/sh", "-c", command]
                direct: Dict[str, Any] = {**options, "shell": False, "executable": None}
                return MeasuredProcess(words, **direct)
        except Exception as error:
            warn(error)
        return subprocess.Popen(command, **options)


def install(workflow: Any) -> None:
    if os.environ.get("JOBGAUGE") == "off":
        return
    try:
        # The attribute snakemake.shell is a class of the same name.
        module: Any = sys.modules["snakemake.shell"]
        if module.sp is not subprocess:
            return
        measuring, check = MeasuringSubprocess(), workflow.check

        def note_and_check() -> Any:
            measuring.note_snakefile_read()
            return check()

        workflow.check = note_and_check
        module.sp = measuring
    except Exception as error:
        warn(error)
