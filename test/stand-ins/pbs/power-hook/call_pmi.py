"""call_pmi.py METHOD [HOST...]: calls one method of _pmi_jobgauge.py, for the hosts or else for the event's job."""

import sys

import pbs
from pbs.v1._pmi_jobgauge import Pmi

method, hosts = sys.argv[1], sys.argv[2:]
arguments = [hosts] if hosts else ["low", pbs._job] if method == "_activate_profile" else [pbs._job]
result = getattr(Pmi(None), method)(*arguments)
pbs.event().accept(result=sorted(result) if isinstance(result, set) else result, hosts=hosts)
