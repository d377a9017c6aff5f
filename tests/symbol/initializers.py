"""The initializers that operators give to their input variables. To record MXNet 1.9.1's, with its Python:

python -m tests.symbol.initializers
"""

import json
from pathlib import Path

from tests.ops.rows import JOINS, MXNET_OPERATORS, ROWS

RECORDING = Path(__file__).with_suffix(".json")
LEFT_OUT = (
    "fill_element_0index",
    "_onehot_encode",
    "_sparse_retain",
    "multi_all_finite",
    "multi_sum_sq",
    "reset_arrays",
)
"""The sample rows cannot call these on Symbols, nor the optimizers' updates."""


def _declared(node):
    attrs = node.attr_dict()
    return {name: attrs[name]["__init__"] for name in node.list_inputs() if "__init__" in attrs.get(name, ())}


def default_initializers(mx):
    """For each operator that has any: those of the variables that it makes, and of those that it is given."""
    found, known = {}, set(MXNET_OPERATORS.read_text().split())
    for row in ROWS:
        if row.rejected or row.op in LEFT_OUT or row.op not in known or "_update" in row.op:
            continue
        if row.op == "UpSampling" and row.attrs["sample_type"] == "nearest":
            continue  # MXNet takes a second image for a filter
        given = [mx.sym.var(f"input{at}") for at in range(len(row.inputs))]
        states = {"BatchNorm_v1": 3, "IdentityAttachKLSparseReg": 1}  # MXNet's take no states
        nodes = [row.call(mx.sym, *given[: states.get(row.op)], name="n")]
        if row.op == "UpSampling" or row.op not in JOINS:
            nodes.append(row.call(mx.sym, *given[:1], name="n"))
        for node in nodes:
            if declared := _declared(node):
                found.setdefault(row.op, {}).update(declared)
    return found


if __name__ == "__main__":
    import mxnet

    if not hasattr(mxnet, "libinfo") or mxnet.__version__ != "1.9.1":
        raise SystemExit("This needs the real MXNet 1.9.1.")
    RECORDING.write_text(json.dumps(default_initializers(mxnet), indent=1, sort_keys=True) + "\n")
