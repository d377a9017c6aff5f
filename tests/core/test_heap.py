"""A warm step reuses the memory of the one before it."""

import platform
import subprocess
import sys

import pytest

LIBRARY, VERSION = platform.libc_ver()
PROGRAM = """
import resource
import gluonjax as mx

net = mx.gluon.nn.HybridLambda(lambda F, x: F.dot(F.dot(x, x, transpose_b=True), x))
net.hybridize()
x = mx.nd.ones((3200, 4))  # the first product takes 41 MB
faults = []
for _ in range(12):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    assert net(x).asnumpy()[0, 0] == 4 * 3200
    faults.append(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
print(min(faults))
"""


@pytest.mark.skipif(
    LIBRARY != "glibc" or tuple(map(int, VERSION.split(".")[:2])) < (2, 35), reason="it needs glibc 2.35"
)
def test_large_scratch_memory_is_not_mapped_for_each_call(monkeypatch):
    monkeypatch.setenv("GLUONJAX_ENGINE", "xla")
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True)
    assert int(done.stdout) < 1000  # it has 10,000 pages
