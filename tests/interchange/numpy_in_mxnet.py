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


def run(graph, names, constants):
    """With an executor, because MXNet hybridizes no graph that it cannot differentiate."""
    given = {
        label: np.array(rows["INPUTS"][name]) for label, name in numpy_models.labelled(names)
    } | constants
    arguments = {label: given[label].as_nd_ndarray() for label in graph.list_inputs()}
    return [each.asnumpy() for each in graph.as_nd_ndarray().bind(mx.cpu(), arguments).forward()]


def imported(prefix, names):
    constants = dict(npx.load(f"{prefix}-0000.params") or {})
    graph = mx.sym.load(f"{prefix}-symbol.json")
    return run(graph, names, {key.removeprefix("arg:"): value for key, value in constants.items()})


def exported(prefix, row, names):
    variables = {name: mx.sym.var(label).as_np_ndarray() for label, name in numpy_models.labelled(names)}
    outputs = rows["evaluate"](row.text, mx.sym.np, variables)
    graph = mx.sym.Group([each.as_nd_ndarray() for each in outputs])
    graph.save(f"{prefix}-native-symbol.json")
    return run(graph, names, {})


def native_model():
    net = numpy_models.ready()
    net.export(f"{folder}/model-native")
    return net(np.array(numpy_models.sample(3))).asnumpy()


def our_model():
    net = mx.gluon.SymbolBlock.imports(f"{folder}/model-symbol.json", "data", f"{folder}/model-0000.params")
    return net(np.array(numpy_models.sample(3))).asnumpy()


def attempt(function, *arguments):
    try:
        return function(*arguments)
    except Exception as error:
        return str(error)


found = {("model", "native"): attempt(native_model), ("model", "ours"): attempt(our_model)}
for number, row in enumerate(rows["ROWS"]):
    prefix, names = folder / str(number), row.inputs() or ["z"]
    found[row.text, "native"] = attempt(exported, prefix, row, names)
    found[row.text, "ours"] = attempt(imported, prefix, names)
(folder / "found.pickle").write_bytes(pickle.dumps(found))
