"""The part of OpenPBS's module for hooks that power_hook.py and _pmi_jobgauge.py use.

The event and the server's view are JSON in $STAND_IN_PBS. What the hook did is printed as JSON when it accepts.
"""

import json
import os
import signal
import sys
from collections import defaultdict
from types import ModuleType, SimpleNamespace
from typing import Any, Dict, List, NoReturn, Optional

EXECJOB_PROLOGUE, EXECJOB_EPILOGUE, EXECJOB_END, EXECHOST_PERIODIC = "prologue", "epilogue", "end", "periodic"
LOG_DEBUG, LOG_WARNING = 1, 2

_given = json.loads(os.environ["STAND_IN_PBS"])
_log = []  # type: List[str]

# These make `pbs.v1` a package, whose modules are in the given folders.
__path__ = []  # type: List[str]
v1 = sys.modules["pbs.v1"] = ModuleType("pbs.v1")
v1.__path__ = _given["moduleFolders"]


class Job:
    def __init__(self, given: Dict[str, Any]) -> None:
        self.id, self.exec_vnode, self.leads = given["id"], given["execVnode"], given["leads"]
        self.run_count, self.substate = 1, 42
        self.Resource_List = defaultdict(lambda: None, given["resources"])
        self.resources_used = {}  # type: Dict[str, float]
        self.schedselect = given["select"]

    def in_ms_mom(self) -> bool:
        return bool(self.leads)


def _vnode(name: str, changes: Dict[str, Any]) -> SimpleNamespace:
    """Vnode n12 is nid 12, and is on the host h12 unless `changes` says otherwise."""
    resources = {"PBScraynid": name[1:], "host": changes.get("host", "h" + name[1:])}
    attributes = dict({"jobs": None, "power_provisioning": True}, **changes)
    return SimpleNamespace(name=name, resources_available=resources, **attributes)


class Server:
    def vnode(self, name: str) -> Optional[SimpleNamespace]:
        if _given["server"] == "down":
            raise OSError("cannot connect to the server")
        if _given["server"] == "hung":
            signal.pause()
        return _vnode(name, {"jobs": _job.id + "/0"})

    def vnodes(self) -> List[SimpleNamespace]:
        return [_vnode(name, changes) for name, changes in _given["vnodes"].items()]


def _accept(**more: Any) -> NoReturn:
    print(json.dumps(dict({"accepted": True, "log": "\n".join(_log), "used": _job.resources_used}, **more)))
    sys.exit(0)


_job = Job(_given["job"])


def event() -> SimpleNamespace:
    subject = {"job_list": {_job.id: _job}} if _given["event"] == EXECHOST_PERIODIC else {"job": _job}
    return SimpleNamespace(type=_given["event"], accept=_accept, **subject)


def server() -> Server:
    return Server()


def get_local_nodename() -> str:
    return "login1"


def logmsg(_level: int, text: str) -> None:
    _log.append(text)


def logjobmsg(job_id: str, text: str) -> None:
    _log.append(job_id + ";" + text)
