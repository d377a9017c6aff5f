"""Records MXNet's gradients for `gradients.py`. With a Python that has MXNet 1.9.1, in the project's root:

python -m tests.ops.numpy.record
"""

import gzip
import json

import mxnet as mx

from tests.ops.numpy.gradients import INPUTS, RECORDED, RECORDING, SAMPLED, SMOOTH, sampled
from tests.ops.numpy.rows import evaluate, head_for


def stored(array):
    return [float(f"{each:.7g}") for each in array.ravel().tolist()]


def gradients_of(row):
    arrays = {name: mx.np.array(value, value.dtype) for name, value in row.values(INPUTS).items()}
    for name in SMOOTH.intersection(arrays):
        arrays[name].attach_grad()
    with mx.autograd.record():
        results = evaluate(row.text, mx.np, arrays, npx=mx.npx)
    mx.autograd.backward(results, [mx.np.array(head_for(each), each.dtype) for each in results])
    return {name: stored(arrays[name].grad.asnumpy()) for name in SMOOTH.intersection(arrays)}


if __name__ == "__main__":
    if not hasattr(mx, "libinfo") or mx.__version__ != "1.9.1":
        raise SystemExit("This needs the real MXNet 1.9.1.")
    mx.npx.set_np()
    answers = {row.text: gradients_of(row) for group in RECORDED.values() for row in group}
    for name, count in SAMPLED.items():
        mx.random.seed(0)
        sample, gradients = sampled(mx, getattr(mx.np.random, name), count)
        answers[name] = {"sample": stored(sample), "gradients": [stored(each) for each in gradients]}
    RECORDING.write_bytes(gzip.compress(json.dumps(answers, sort_keys=True).encode(), mtime=0))
