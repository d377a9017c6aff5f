"""Running a node in NumPy, which compiles nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonjax._compiler.lowering import output_dtypes, runtime_dtype, to_dtype
from gluonjax._core.dtypes import FLOAT32
from gluonjax._graph.errors import OPERATOR_FAILURES, operator_error
from gluonjax._graph.ir import Node
from gluonjax._ops import Operator
from gluonjax._ops.attributes import Slot
from gluonjax._ops.draws import HostKey
from gluonjax._ops.facts import Fact


def apply_on_host(
    op: Operator,
    node: Node,
    values: Sequence[Any],
    numbers: Sequence[Any] = (),
    seed: Any = None,
    dtypes: Sequence[Any] = (),
) -> list[np.ndarray]:
    """The node's results, which may be views of its inputs. `dtypes` are theirs, if known."""
    attrs, facts = dict(node.attrs), [Fact(value.shape, value.dtype) for value in values]
    dtypes = dtypes or output_dtypes(op, node, facts)

    def number(value: Any, dtype: np.dtype) -> Any:
        if type(value) is tuple:
            return tuple(number(each, dtype) for each in value)
        return to_dtype(numbers[value.position] if type(value) is Slot else value, dtype)[()]

    for name in op.runtime:
        data = values[0].dtype if values else dtypes[0] or FLOAT32
        attrs[name] = number(attrs[name], runtime_dtype(op.attributes[name].runtime, data, dtypes[0]))
    if op.random:
        attrs["key"] = HostKey(*seed.tolist()).fold_in(1)  # a compiled program's first key
    try:
        with np.errstate(all="ignore"):
            results = op.apply(values, attrs, op.host if callable(op.host) else None)
            return [np.asarray(result, dtype) for result, dtype in zip(results, dtypes, strict=True)]
    except OPERATOR_FAILURES as error:
        raise operator_error(node, facts, error) from error
