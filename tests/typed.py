"""What both type checkers are tried on."""

import re

from tests.support import ROOT

EXAMPLES = [
    path
    for path in sorted((ROOT / "examples").glob("*.py"))
    if re.search(r"^(import|from) gluonjax", path.read_text(), re.MULTILINE)
]

PROGRAM = """\
import gluonjax as mx
from gluonjax import nd, np, npx, sym

x, s, a = nd.array([[1.0, 2.0]]), sym.var("s"), np.array([1.0])
nd.Convolution(x, x, kernel=(3, 3), num_filter=8, no_bias=True, cudnn_off=True).asnumpy()
nd.concat(x, x, dim=0).sum(axis=1).asscalar()
nd.contrib.box_nms(x), nd.linalg.gemm2(x, x), nd.random.normal(shape=2), nd.sparse.retain(x, x)
nd.image.to_tensor(x), nd.sparse.zeros("csr", (2, 2)), mx.random.uniform(), mx.contrib.ndarray.fft(x)
sym.FullyConnected(s, num_hidden=2, name="fc", lr_mult=2).softmax().list_arguments()
np.zeros(2, dtype=np.float32, device=mx.cpu()), np.linalg.qr(a), np.random.gumbel(), np.nanmean(a, axis=0)
npx.relu(a), npx.image.resize(a, 2), sym.np.tanh(s), sym.npx.relu(s), mx.np.pi
nd.nonsense(x)  # wrong
mx.nd.Convolutoin(x)  # wrong
nd.contrib.box_mns(x)  # wrong
nd.random.nromal()  # wrong
sym.FullyConected(s)  # wrong
np.nonsense(a)  # wrong
mx.np.linalg.nrom(a)  # wrong
npx.nonsense(a)  # wrong
sym.np.nonsense(s)  # wrong
x.sofmax()  # wrong
(nd.relu(x) + 1).nonsense()  # wrong
nd.sum(x, axes=1)  # wrong
nd.one_hot(x, depth=[3])  # wrong
nd.relu([1, 2])  # wrong
"""
WRONG_LINES = {number for number, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}
