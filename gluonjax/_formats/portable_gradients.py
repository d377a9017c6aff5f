"""The `backward` of an `autograd.Function`, in MXNet's operators."""

from collections.abc import Sequence

from gluonjax._formats.graph_writer import cannot_export
from gluonjax._formats.portable_indexing import Emitter
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._ops.facts import Facts

_SCALES = {"negative", "_copy", "zeros_like", "_mul_scalar", "_div_scalar"}
_PRODUCTS, _QUOTIENTS = {"elemwise_mul", "broadcast_mul"}, {"elemwise_div", "broadcast_div"}
_SUMS = {"elemwise_add", "elemwise_sub", "broadcast_add", "broadcast_sub"}


def _scales_each_element(backward: Graph) -> bool:
    """Whether each result is the head gradient times something that does not depend on it."""
    scaled = {backward.inputs[0]}
    for node in backward.nodes:
        follows = [entry.node in scaled for entry in node.inputs]
        if node.op is None or not any(follows):
            continue
        name = node.op.name
        if not (
            name in _SCALES
            or (name in _PRODUCTS and not all(follows))
            or (name in _QUOTIENTS and not follows[1])
            or (name in _SUMS and all(follows))
            or (name == "where" and follows == [False, True, True])
        ):
            return False
        scaled.add(node)
    return all(e.node in scaled or (e.node.op and e.node.op.name == "zeros_like") for e in backward.outputs)


def with_own_gradient(node: Node, backward: Graph, facts: Facts) -> Sequence[Entry]:
    """The result, less a zero through which each argument gets its gradient."""
    (result, *rest), count, emit = node.inputs, node.attrs["arguments"], Emitter(node)
    alike = all((f.shape, f.dtype) == (facts[0].shape, facts[0].dtype) for f in facts[1 : count + 1])
    if node.attrs["results"] != 1 or not alike or not _scales_each_element(backward):
        advice = "To export only its forward, call the Function under `if autograd.is_recording()`"
        problem = (
            "MXNet's format holds a Function's backward only if that scales each element of the gradient"
        )
        raise cannot_export(node, f"{problem}. {advice}")
    values = [emit("ones_like", result), *rest[count:]]
    slopes = backward.substitute(dict(zip(backward.inputs, values, strict=True)))
    result = emit("BlockGrad", result)
    for argument, slope in zip(rest, slopes, strict=False):
        # A sign is finite whatever it is taken of, and this one passes the gradient on whole.
        finite = emit("_contrib_sign_ste", emit("broadcast_mul", argument, emit("BlockGrad", slope)))
        result = emit("elemwise_sub", result, emit("elemwise_sub", emit("BlockGrad", finite), finite))
    return [result]
