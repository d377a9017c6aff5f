"""Write the net of an inference workload as an ONNX file, for `onnxruntime_workloads.py`.

python -m gluonjax run onnx_export.py NAME FILE
"""

import json
import sys

import mxnet as mx
from gluon_workloads import INFERENCE_INIT, INFERENCE_NETS, load

if __name__ == "__main__":
    name, path = sys.argv[1:]
    mx.random.seed(0)
    net = INFERENCE_NETS[name]()
    net.initialize(INFERENCE_INIT)
    net.export_onnx(path, load(name)[0][0])
    print(json.dumps({"name": name, "file": path}))
