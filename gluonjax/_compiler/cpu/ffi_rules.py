"""How layers are rewritten to the lowerings in C. Each rule says whether it applied."""

from collections import Counter
from collections.abc import Sequence

from gluonjax._compiler.cpu import operators
from gluonjax._compiler.cpu.ffi import pairs
from gluonjax._compiler.cpu.ffi.calls import NO_LIMITS, RELU, Limits
from gluonjax._compiler.cpu.ffi.filters import Geometry
from gluonjax._compiler.cpu.ffi.padding import has_padding
from gluonjax._compiler.cpu.layouts import Layouts, add, has_residual, is_op, is_relu
from gluonjax._compiler.cpu.windows import Axes, Axis
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._ops.convolution import channels_last, transposed_edges, window_of

_ADDITIONS = ("elemwise_add", "broadcast_add", "_npi_add")
_TAKE_LIMITS = (operators.PREDICT, operators.CONVOLVE_IN_C, operators.BATCH_NORM)


def convolved(
    new: Layouts, node: Node, axes: Axes, factors: Sequence[Entry], biases: Sequence[Entry]
) -> Entry:
    """The node's data, convolved with the product of `factors`."""
    _, channels, _ = new.image_shape(node)
    filters, groups = node.attrs["num_filter"], node.attrs["num_group"]
    image = new.channels_last(node.inputs[0], channels_last(node.attrs["layout"]))
    if 1 < groups == channels < filters < new.lanes * groups:  # a group would leave most of a vector empty
        image = add(node, "repeat", [image], repeats=filters // groups, axis=-1)
        channels = groups = filters
    geometry = Geometry(axes, channels, filters, groups, new.lanes)
    if node.inputs[1].node in new.steady:
        panels = add(node, operators.PANELS, factors, geometry=geometry, hoist=True)
        extras = {"bias": biases[0]} if biases else {}
        if has_padding(axes):
            extras["largest"] = add(node, operators.LARGEST_OF_TAPS, factors, hoist=True)
        inputs = [image, panels, *extras.values()]
        return add(node, operators.PREDICT, inputs, geometry=geometry, has=tuple(extras), limits=NO_LIMITS)
    inputs = [image, add(node, operators.SCALED_FILTER, factors), *biases]
    return add(node, operators.CONVOLVE_IN_C, inputs, geometry=geometry, limits=NO_LIMITS)


def deconvolved(new: Layouts, node: Node, weight: Entry) -> Entry:
    """The transpose of the convolution that leads from the node's result to its data."""
    slide, (_, filters, sizes) = window_of(node.attrs), new.image_shape(node)
    _, channels, wanted = new.image_shape(node, Entry(node))
    rows = zip(
        wanted, slide.kernel, slide.stride, slide.dilate, transposed_edges(node.attrs, sizes), strict=True
    )
    axes = tuple(Axis(*row[:4], *row[4]) for row in rows)
    geometry = Geometry(axes, channels, filters, node.attrs["num_group"], new.lanes)
    image = new.channels_last(node.inputs[0], channels_last(node.attrs["layout"]))
    return add(
        node, operators.DECONVOLVE_IN_C, [image, weight, *new.originals(node.inputs[2:])], geometry=geometry
    )


def _unfinished(new: Layouts, entry: Entry) -> Node | None:
    """The node in C that gives `entry` to one reader, if it has no activation yet."""
    if entry not in new.born_last or new.uses[entry] > 1:
        return None
    node = new.channels_last(entry).node
    return node if node.op in _TAKE_LIMITS and node.attrs["limits"] == NO_LIMITS else None


def _limits(node: Node) -> Limits | None:
    if is_op(node, "clip"):
        low, high = node.attrs["a_min"], node.attrs["a_max"]
        return Limits(low, high) if type(low) is type(high) is float and low <= high else None
    return RELU if is_relu(node) else None


def finish_layer(new: Layouts, node: Node) -> bool:
    """An activation or a sum moves into the pass that writes the result of the layer before it."""
    if limits := _limits(node):
        source = _unfinished(new, node.inputs[0])
        # A ReLU's gradient follows from its result, and a clip's does not.
        if source and (limits.is_relu or source.op is not operators.CONVOLVE_IN_C):
            finished = source.replace(given={**source.given, "limits": limits})
            new.put_last(Entry(node), Entry(finished))
            if source.op is operators.BATCH_NORM:
                new.put_states(node.inputs[0].node, finished)
            return True
    elif is_op(node, *_ADDITIONS) and all(new.is_like(entry, Entry(node)) for entry in node.inputs):
        for own, other in (node.inputs, node.inputs[::-1]):
            source = _unfinished(new, own)
            if source and source.op is operators.PREDICT and not has_residual(source):
                given = {**source.given, "has": (*source.attrs["has"], "residual")}
                inputs = [*source.inputs, new.channels_last(other)]
                new.put_last(Entry(node), Entry(source.replace(inputs=inputs, given=given)))
                return True
    return False


def _can_pair(node: Node) -> bool:
    return node.op is operators.PREDICT and not (has_residual(node) or node.attrs["in_planes"])


def with_pairs(graph: Graph) -> Graph:
    """A 1x1 convolution moves into the depthwise one that is its only reader. Both have been finished."""
    uses = Counter([*graph.outputs, *(entry for node in graph.nodes for entry in node.inputs)])

    def paired(node: Node, original: Node) -> Node | None:
        if not (
            _can_pair(node) and _can_pair(first := node.inputs[0].node) and uses[original.inputs[0]] == 1
        ):
            return None
        geometries, has, limits = (
            (first.attrs[name], node.attrs[name]) for name in ("geometry", "has", "limits")
        )
        if not pairs.suits(*geometries):
            return None
        has_bias = tuple("bias" in each for each in has)
        inputs = [*first.inputs, *node.inputs[1 : 2 + has_bias[1]]]
        return add(
            node, operators.PREDICT_PAIR, inputs, geometries=geometries, has_bias=has_bias, limits=limits
        ).node

    return graph.rewrite(paired)
