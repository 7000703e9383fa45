"""The OpenPBS hook for energy and power caps on a Cray. docs/cray.md is its manual.

It hands each event to jobgauge through _pmi_jobgauge.py, which must be installed first. PBS's own PBS_power hook does
that only for jobs that have `eoe`, and never for a suspension. Whatever goes wrong, this hook accepts the event. It
runs on Python 3.5 and later.

    qmgr -c "create hook jobgauge_power"
    qmgr -c "set hook jobgauge_power event = 'execjob_prologue,execjob_epilogue,execjob_end'"
    qmgr -c "set hook jobgauge_power event += 'execjob_postsuspend,execjob_preresume,exechost_periodic'"
    qmgr -c "set hook jobgauge_power freq = 300, alarm = 180"
    qmgr -c "import hook jobgauge_power application/x-config default power_hook.json"
    qmgr -c "import hook jobgauge_power application/x-python default power_hook.py"
    qmgr -c "set pbshook PBS_power enabled = true"
"""

import os
import time

import pbs

EVENTS = {
    "EXECJOB_PROLOGUE": "prologue",
    "EXECJOB_EPILOGUE": "epilogue",
    "EXECJOB_END": "end",
    "EXECJOB_POSTSUSPEND": "suspend",
    "EXECJOB_PRERESUME": "resume",
    "EXECHOST_PERIODIC": "periodic",
}


def main() -> None:
    event = pbs.event()
    try:
        # The import is here so that a host which lacks the module still runs its jobs.
        from pbs.v1._pmi_jobgauge import send_event

        name = {getattr(pbs, constant, None): name for constant, name in EVENTS.items()}.get(event.type)
        if name is not None:
            jobs = {job.id: job for job in (event.job_list.values() if name == "periodic" else [event.job])}
            kwh_by_id = send_event(name, jobs.values(), os.environ.get("PBS_HOOK_CONFIG_FILE"), time.time())
            for job_id, kwh in kwh_by_id.items():
                jobs[job_id].resources_used["energy"] = kwh
    except Exception as error:
        pbs.logmsg(pbs.LOG_WARNING, "jobgauge: the power hook failed: " + ascii(error))
    event.accept()


main()
