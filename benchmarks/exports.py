"""ResNet-50's exports: their peak memory, and ONNX Runtime's time on our file and on MXNet's."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

SHAPE = (1, 3, 224, 224)
ON_MXNET = f"""
import mxnet as mx
net = mx.gluon.model_zoo.vision.resnet50_v1()
net.initialize(mx.init.Xavier())
net.hybridize()
net(mx.nd.ones({SHAPE}))
net.export("net")
mx.onnx.export_model("net-symbol.json", "net-0000.params", [{SHAPE}], "float32", "theirs.onnx")
"""
ON_GLUONJAX = """
import resource
from gluonjax import gluon, nd
small = gluon.nn.Dense(1, in_units=1)
small.initialize()
small.{method}("small", nd.ones((1, 1)), {options})  # so that the libraries are loaded
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
net = gluon.SymbolBlock.imports("net-symbol.json", "data", "net-0000.params")
net.{method}("ours", nd.ones({shape}), input_shapes=["b, ..."], {options})
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024)
"""
EXPORTS = [("export_onnx", ""), ("export_hlo", "external_weights=True"), ("export_hlo", "")]


def milliseconds(folder: Path) -> list[float]:
    """The two files take turns. Their threads do not spin, or each would slow the other."""
    options, x = onnxruntime.SessionOptions(), np.random.default_rng(0).random(SHAPE, "float32")
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # MXNet lists its weights among the inputs, which would keep the runtime from folding them.
    theirs = onnx.load(folder / "theirs.onnx")
    (data,) = [each for each in theirs.graph.input if each.name == "data"]
    theirs.graph.ClearField("input")
    theirs.graph.input.append(data)
    onnx.save(theirs, folder / "theirs.onnx")
    sessions = [onnxruntime.InferenceSession(folder / f"{name}.onnx", options) for name in ("theirs", "ours")]
    np.testing.assert_allclose(*(each.run(None, {"data": x})[0] for each in sessions), rtol=1e-3, atol=1e-5)
    times: list[list[float]] = [[], []]
    for session, own in [*zip(sessions, times, strict=True)] * 60:
        start = time.perf_counter()
        session.run(None, {"data": x})
        own.append(time.perf_counter() - start)
    return [1000 * statistics.median(own) for own in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mxnet", required=True, type=Path, help="a Python that has MXNet 1.9.1 and onnx")
    mxnet = parser.parse_args().mxnet.absolute()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([mxnet, "-c", ON_MXNET], cwd=folder, check=True)
        weights = Path(folder, "net-0000.params").stat().st_size
        for method, options in EXPORTS:
            program = ON_GLUONJAX.format(method=method, options=options, shape=SHAPE)
            more = int(subprocess.check_output([sys.executable, "-c", program], cwd=folder))
            print(
                f"{method}({options}) adds {more / weights:.1f} times the {weights / 1e6:.0f} MB of weights."
            )
        theirs, ours = milliseconds(Path(folder))
    print(
        f"ONNX Runtime takes {ours:.1f} ms on our file, and {theirs:.1f} ms on MXNet's: {ours / theirs:.2f}."
    )


if __name__ == "__main__":
    main()
