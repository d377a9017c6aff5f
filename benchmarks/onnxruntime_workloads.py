"""The inference workloads in ONNX Runtime, on the file that `onnx_export.py` has written.

ONNX_FILE=FILE python onnxruntime_workloads.py NAME
"""

from __future__ import annotations

import os

import common as c
import onnxruntime
from sides import CORES


def infer(name: str) -> c.Step:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(CORES)
    session = onnxruntime.InferenceSession(os.environ["ONNX_FILE"], options, ["CPUExecutionProvider"])
    (given,) = session.get_inputs()
    feeds = [{given.name: x} for x, _ in c.batches(name)]
    return lambda index: session.run(None, feeds[index])[0]


if __name__ == "__main__":
    c.main(dict.fromkeys(c.INFERENCE, infer), lambda _: None, lambda out: float(abs(out).mean()))
