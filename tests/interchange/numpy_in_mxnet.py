"""Run by real MXNet: `numpy_in_mxnet.py FOLDER` runs the graphs of `mx.np` there, and writes its own."""

import pickle
import runpy
import sys
from pathlib import Path

import mxnet as mx
import numpy_models
from mxnet import np, npx

npx.set_np()
folder = Path(sys.argv[1])
rows = runpy.run_path(str(Path(__file__).parent.parent / "ops" / "numpy" / "rows.py"))


def results_of(net, names):
    net.hybridize()
    outputs = net(*[np.array(rows["INPUTS"][name]) for name in names])
    return [each.asnumpy() for each in rows["listed"](outputs)]


def imported(prefix, names):
    graph = mx.sym.load(f"{prefix}-symbol.json")
    labels = ["data"] if len(names) == 1 else [f"data{at}" for at in range(len(names))]
    used = [at for at, label in enumerate(labels) if label in graph.list_inputs()]
    net = mx.gluon.SymbolBlock.imports(
        f"{prefix}-symbol.json", [labels[at] for at in used], f"{prefix}-0000.params"
    )
    return results_of(net, [names[at] for at in used])


def exported(prefix, row, names):
    net = numpy_models.Expression(rows["evaluate"], row.text, names)
    results = results_of(net, names)
    net.export(f"{prefix}-native")
    return results


found = {}
for number, row in enumerate(rows["ROWS"]):
    for side, run in (("native", exported), ("ours", lambda prefix, row, names: imported(prefix, names))):
        try:
            found[row.text, side] = run(folder / str(number), row, row.inputs() or ["z"])
        except Exception as error:
            found[row.text, side] = str(error)

x = np.array(numpy_models.sample(3))
net = numpy_models.ready()
net.export(str(folder / "model-native"))
found["model", "native"] = net(x).asnumpy()
net = mx.gluon.SymbolBlock.imports(
    str(folder / "model-symbol.json"), "data", str(folder / "model-0000.params")
)
found["model", "ours"] = net(x).asnumpy()
(folder / "found.pickle").write_bytes(pickle.dumps(found))
