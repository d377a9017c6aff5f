"""Records MXNet's answers to the sample calls. With a Python that has MXNet 1.9.1, in the project's root:

python -m tests.ops.record
"""

import ctypes
import gzip
import inspect
import json

import mxnet as mx
import numpy as np

from tests.ops.rows import MXNET_OPERATORS, RECORDING, ROWS, names, run


def stored(array, with_values=True):
    values = [float(f"{each:.8g}") for each in array.ravel().tolist()] if with_values else None
    return {"dtype": array.dtype.name, "shape": array.shape, "values": values}


ARRAYS_ONLY = ("fill_element_0index", "_onehot_encode")
GRAPHS_ONLY = ("BatchNorm_v1", "IdentityAttachKLSparseReg")
"""MXNet's `nd` functions of these have no way to take the states."""


def run_as_graph(mx, row, arrays, wrt):
    node = row.call(mx.sym, name="n")
    inputs, count = [mx.nd.array(each) for each in arrays], len(node.list_arguments())
    gradients = [each.zeros_like() for each in inputs[:count]]
    executor = node.bind(mx.cpu(), inputs[:count], gradients, aux_states=inputs[count:])
    outputs = executor.forward(row.train)
    executor.backward([mx.nd.array(each) for each in row.heads(outputs)])
    return [[each.asnumpy() for each in group] for group in (outputs, inputs, [gradients[at] for at in wrt])]


def run_into_copies(mx, row, arrays, wrt):
    """The updates of several weights need `out`."""
    inputs = [mx.nd.array(each, dtype=each.dtype) for each in arrays]
    outputs = [inputs[0].copy(), next(each for each in inputs if each.shape != inputs[0].shape).copy()]
    row.call(mx.nd, *inputs, out=outputs)
    return [[each.asnumpy() for each in group] for group in (outputs, inputs, [])]


def runner(row):
    if "multi_" in row.op and row.op.endswith("_update"):
        return run_into_copies
    return run_as_graph if row.op in GRAPHS_ONLY else run


def answer(row):
    arrays = row.arrays()
    if row.rejected:
        try:
            run(mx, row, arrays)
        except mx.MXNetError as error:
            return {"error": type(error).__name__}
        raise RuntimeError("MXNet accepts it")
    # MXNet moves BatchNorm's statistics in the backward pass.
    wrt = row.wrt() if row.gradient == "recorded" or (row.train and row.gradient) else ()
    outputs, after, gradients = runner(row)(mx, row, arrays, wrt)
    changed = [at for at, each in enumerate(after) if not np.array_equal(each, arrays[at], equal_nan=True)]
    return {
        "outputs": [stored(each, row.moments is None) for each in outputs],
        "written": {at: stored(after[at]) for at in changed},
        "gradients": [stored(each) for each in gradients if row.gradient == "recorded"],
        "names": None if "_update" in row.op or row.op in ARRAYS_ONLY else names(mx, row),
        "parameters": []
        if row.op in GRAPHS_ONLY
        else list(inspect.signature(row.function(mx.nd)).parameters),
    }


def operator_list():
    """A line for each operator, with its aliases after it. Those of backward passes are left out."""
    groups = {}
    for name in mx.operator.get_all_registered_operators():
        handle = ctypes.c_void_p()
        mx.base.check_call(mx.base._LIB.NNGetOpHandle(name.encode(), ctypes.byref(handle)))
        real = ctypes.c_char_p()
        mx.base.check_call(mx.base._LIB.MXSymbolGetAtomicSymbolName(handle, ctypes.byref(real)))
        if "backward" not in real.value.decode():
            groups.setdefault(real.value.decode(), set()).add(name)
    return "".join(" ".join([real, *sorted(names - {real})]) + "\n" for real, names in sorted(groups.items()))


if __name__ == "__main__":
    if not hasattr(mx, "libinfo") or mx.__version__ != "1.9.1":
        raise SystemExit("This needs the real MXNet 1.9.1.")
    answers, problems = {}, []
    for row in ROWS:
        try:
            if row.expect is None:
                answers[str(row)] = answer(row)
        except Exception as error:
            problems.append(f"{row}: {str(error).strip().splitlines()[-1]}")
    if problems:
        raise SystemExit("\n".join(problems))
    MXNET_OPERATORS.write_text(operator_list())
    RECORDING.write_bytes(gzip.compress(json.dumps(answers, sort_keys=True).encode(), mtime=0))
