"""`import gluonjax` costs at most 0.3 s more than `import jax`. test_guest.py has the short form."""

import os
import resource
import statistics
import subprocess
import sys

from tests.support import ROOT


def test_importing_costs_little_more_than_jax(tmp_path):
    # With bytecode, as in an installed copy.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(tmp_path)}

    def cpu_seconds(module):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([sys.executable, "-c", f"import {module}"], cwd=ROOT, env=environment, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    cpu_seconds("gluonjax")
    pairs = [(cpu_seconds("jax"), cpu_seconds("gluonjax")) for _ in range(11)]
    extra = statistics.median(ours - theirs for theirs, ours in pairs)
    print(f"\nimport jax: {statistics.median(pair[0] for pair in pairs):.2f} s; gluonjax: {extra:.2f} s more")
    assert extra <= 0.3
