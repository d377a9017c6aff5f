"""How the layers of a convolutional net are rewritten. Each rule says whether it applied."""

import math
from collections.abc import Sequence
from typing import Any

from gluonjax._compiler.cpu import channels_first, ffi_rules, operators
from gluonjax._compiler.cpu.convolution import Method, choose_method
from gluonjax._compiler.cpu.ffi.calls import NO_LIMITS
from gluonjax._compiler.cpu.ffi.planes import suits_max_pool
from gluonjax._compiler.cpu.layouts import Layouts, add, is_relu, with_bias
from gluonjax._compiler.cpu.regrouping import cell_axes, suits_cells
from gluonjax._compiler.cpu.transposed import has_whole_phases, phase_axes
from gluonjax._compiler.cpu.windows import MOST_TAPS, Axes, Axis, axes_of
from gluonjax._core.dtypes import FLOAT64
from gluonjax._graph.ir import Entry, Node
from gluonjax._ops import Operator
from gluonjax._ops.convolution import channels_last, transposed_edges, window_of
from gluonjax._ops.normalization import uses_batch_statistics
from gluonjax._ops.pooling import empty_windows, pooling_edges
from gluonjax._ops.storing import SMALL_LOOP_BYTES


def _axes(new: Layouts, node: Node) -> Axes:
    return axes_of(new.image_shape(node)[2], window_of(node.attrs))


def _filter(new: Layouts, node: Node) -> Entry:
    """The node's filter, with the window's axes last."""
    weight, rank = new.original(node.inputs[1]), len(node.attrs["kernel"])
    if not channels_last(node.attrs["layout"]):
        return weight
    return add(node, "transpose", [weight], axes=(0, rank + 1, *range(1, rank + 1)))


def _sliding(new: Layouts, node: Node, axes: Axes, filters: int, factors: Sequence[Entry]) -> Entry:
    """The node's data, convolved with the product of `factors`."""
    data, (batch, channels, _), groups = node.inputs[0], new.image_shape(node), node.attrs["num_group"]
    cached, exact = node.inputs[1].node in new.steady, new.facts[data].dtype == FLOAT64
    image, images = new.channels_last(data, channels_last(node.attrs["layout"])), batch
    if by_frames := len(axes) == 3 and groups == 1:
        image = add(node, operators.FRAMES, [image], axis=axes[0])
        factors = [add(node, operators.FRAME_FILTER, factors[:1]), *factors[1:]]
        images, channels, axes = batch * axes[0].outputs, channels * axes[0].kernel, axes[1:]
    method = choose_method(images, axes, channels, filters, groups, cached, exact, new.for_gradient)
    if method in (Method.NATIVE, Method.ROWS) and suits_cells(axes, channels):
        image = add(node, operators.CELLS, [image], axes=axes)
        factors = [add(node, operators.CELL_FILTER, factors[:1], axes=axes), *factors[1:]]
        axes, method = cell_axes(axes), Method.NATIVE
    weight = add(node, operators.ARRANGE_FILTER, factors, method=method, hoist=True)
    result = add(node, operators.CONVOLVE, [image, weight], axes=axes, groups=groups, method=method)
    clips = (batch, -1, *(axis.outputs for axis in axes), filters)
    return add(node, operators.SHAPED, [result], shape=clips) if by_frames else result


def _convolved(new: Layouts, node: Node, biases: Sequence[Entry], scales: Sequence[Entry] = ()) -> Entry:
    """A convolution with `biases` in place of its own, and each filter multiplied by `scales`."""
    axes, factors = _axes(new, node), [_filter(new, node), *scales]
    if new.lanes_for(Entry(node)):
        return ffi_rules.convolved(new, node, axes, factors, biases)
    return with_bias(node, _sliding(new, node, axes, node.attrs["num_filter"], factors), biases)


def _channels_first(new: Layouts, node: Node) -> Operator | None:
    """The way to convolve without moving the channels, if no other layer needs them moved."""
    attrs, channels, axes = node.attrs, new.image_shape(node)[1], _axes(new, node)
    if Entry(node) not in new.outputs or node.inputs[0] in new.born_last or channels_last(attrs["layout"]):
        return None
    if not new.for_gradient and channels_first.suits_terms(axes, channels // attrs["num_group"]):
        return operators.CONVOLVE_BY_TERMS
    if attrs["num_group"] == 1 and channels_first.suits_patches(axes, channels, attrs["num_filter"]):
        return operators.CONVOLVE_BY_PATCHES
    return None


def convolution(new: Layouts, node: Node) -> bool:
    op, axes, lanes = _channels_first(new, node), _axes(new, node), new.lanes_for(Entry(node))
    if op and not lanes:
        new.put(Entry(node), add(node, op, new.originals(node.inputs), axes=axes))
        return True
    if op is operators.CONVOLVE_BY_TERMS and len(axes) == 2 and node.attrs["num_group"] == 1:
        inputs = new.originals(node.inputs)
        new.put(Entry(node), add(node, operators.CONVOLVE_PLANES, inputs, axes=axes, lanes=lanes))
        return True
    result = _convolved(new, node, new.originals(node.inputs[2:]))
    new.put_last(Entry(node), result, channels_last(node.attrs["layout"]))
    return True


def deconvolution(new: Layouts, node: Node) -> bool:
    in_c = new.lanes_for(Entry(node))
    result = ffi_rules.deconvolved(new, node, _filter(new, node)) if in_c else _by_phases(new, node)
    new.put_last(Entry(node), result, channels_last(node.attrs["layout"]))
    return True


def _by_phases(new: Layouts, node: Node) -> Entry:
    slide, sizes, groups = window_of(node.attrs), new.image_shape(node)[2], node.attrs["num_group"]
    edges = transposed_edges(node.attrs, sizes)
    # Along an axis of one element any stride does the same, and this one leaves no padding.
    rows = zip(sizes, slide.span, slide.stride, strict=True)
    slide = slide._replace(stride=tuple(span if size == 1 else stride for size, span, stride in rows))
    weight, filters = _filter(new, node), node.attrs["num_filter"]
    if has_whole_phases(slide):
        weight = add(node, operators.PHASE_FILTERS, [weight], slide=slide, groups=groups)
        phases = _sliding(new, node, phase_axes(sizes, slide), filters * math.prod(slide.stride), [weight])
    else:
        weight = add(node, operators.TAP_FILTERS, [weight], groups=groups)
        points = tuple(Axis(size, 1, 1, 1, 0, 0) for size in sizes)
        products = _sliding(new, node, points, filters * math.prod(slide.kernel), [weight])
        phases = add(node, operators.OVERLAP, [products], slide=slide, groups=groups)
    # The phases end at a multiple of the stride.
    spare = [-span % stride for span, stride in zip(slide.span, slide.stride, strict=True)]
    cuts = tuple((before, after + more) for (before, after), more in zip(edges, spare, strict=True))
    image = add(node, operators.INTERLEAVE, [phases], strides=slide.stride, groups=groups, cuts=cuts)
    return with_bias(node, image, new.originals(node.inputs[2:]))


def batch_norm(new: Layouts, node: Node) -> bool:
    data, attrs = node.inputs[0], node.attrs
    rank = len(new.shape(data))
    axis = attrs["axis"] % rank
    already = axis == rank - 1
    if attrs["output_mean_var"] or not (already or (axis == 1 and data in new.born_last)):
        return False
    vectors = new.originals(node.inputs[1:])
    settings = {"eps": attrs["eps"], "fix_gamma": attrs["fix_gamma"]}
    if uses_batch_statistics(attrs):
        inputs = [new.channels_last(data, already), *vectors]
        limits = NO_LIMITS if all(map(new.lanes_for, node.inputs)) else None
        result = add(
            node, operators.BATCH_NORM, inputs, momentum=attrs["momentum"], limits=limits, **settings
        )
        new.put_states(node, result.node)
    elif not already and new.only_feeds(data, "Convolution"):
        inputs = [*vectors, *new.originals(data.node.inputs[2:])]
        scale = add(node, operators.FOLD_BATCH_NORM, inputs, hoist=True, **settings)
        result = _convolved(new, data.node, [Entry(scale.node, 1)], [scale])
    else:
        inputs = [new.channels_last(data, already), *vectors]
        result = Entry(node.replace(inputs=inputs, given={**node.given, "axis": -1}))
    new.put_last(Entry(node), result, already)
    return True


def _suits_global_max(shape: Any, sizes: Any) -> bool:
    """It counts places in floats, and compares its input with the maximum, so that must be `stored`."""
    return math.prod(sizes) < 2**24 and 4 * math.prod(shape) > SMALL_LOOP_BYTES


def pooling(new: Layouts, node: Node) -> bool:
    data, attrs = node.inputs[0], node.attrs
    already, kind = channels_last(attrs["layout"]), attrs["pool_type"]
    sizes = new.shape(data)[1:-1] if already else new.shape(data)[2:]
    result = None
    if attrs["global_pool"]:
        if kind == "avg" and (already or data in new.born_last):
            image = new.channels_last(data, already)
            result = add(node, operators.GLOBAL_AVERAGE_POOL, [image])
        elif kind == "max" and _suits_global_max(new.shape(data), sizes):
            last = already or data in new.born_last
            image = new.channels_last(data, already or not last)
            positions = tuple(range(2 - last, 2 - last + len(sizes)))
            result = add(node, operators.GLOBAL_MAX_POOL, [image], positions=positions)
            already = already or not last
    elif kind != "lp":
        window = window_of(attrs)
        edges = pooling_edges(sizes, window, attrs["pooling_convention"])
        if kind == "max" and empty_windows(sizes, window, edges) is not None:
            return False
        axes = axes_of(sizes, window, edges)
        # Along rows that are long enough, pooling each plane is faster than moving the channels.
        by_planes = not already and data not in new.born_last and sizes[-1] >= 16
        lanes = new.lanes_for(data)
        by_planes &= not lanes or (min(window.stride) > 1 and max(window.kernel) <= MOST_TAPS)
        if kind == "max" and (lanes or max(window.kernel) <= MOST_TAPS):
            if by_planes and lanes and not new.for_gradient and suits_max_pool(axes):
                new.put(Entry(node), add(node, operators.MAX_POOL_OF_PLANES, [new.original(data)], axes=axes))
                return True
            if by_planes:
                return _pool_planes(new, node, operators.MAX_POOL, axes=axes)
            result = _max_pool(new, node, axes, already)
        elif kind != "max" and (lanes or all(axis.kernel <= MOST_TAPS * axis.stride for axis in axes)):
            counted = (sizes, window, edges, attrs["count_include_pad"] is not False)
            settings: dict[str, Any] = {"axes": axes, "average": counted if kind == "avg" else None}
            if by_planes:
                return _pool_planes(new, node, operators.SUM_POOL, **settings)
            result = add(
                node, operators.SUM_POOL, [new.channels_last(data, already)], **settings, lanes=lanes
            )
    if result is None and not already and data in new.born_last:
        given = {**node.given, "layout": f"N{'DHW'[-len(sizes) :]}C"}
        result = Entry(node.replace(inputs=[new.channels_last(data)], given=given))
    if result is not None:
        new.put_last(Entry(node), result, already)
    return result is not None


def _pool_planes(new: Layouts, node: Node, pool: Operator, **settings: Any) -> bool:
    """Each plane is an image of one channel."""

    def shaped(image: Entry, shape: Any) -> Entry:
        image = add(node, operators.SHAPED, [add(node, operators.STORE, [image])], shape=shape)
        return add(node, operators.STORE, [image])  # a loop with a reshape in it is not vectorized

    data = node.inputs[0]
    pooled = add(node, pool, [shaped(new.original(data), (-1, *new.shape(data)[2:], 1))], **settings)
    new.put(Entry(node), shaped(pooled, new.shape(Entry(node))))
    return True


def _max_pool(new: Layouts, node: Node, axes: Axes, already: bool) -> Entry:
    """A bias and a ReLU commute with the maximum, and after it there is less to do."""
    data = node.inputs[0]
    relu = not already and is_relu(data.node) and new.uses[data] == 1
    # BatchNorm in C has taken the ReLU in, and would otherwise run once with it and once without.
    relu = relu and new.channels_last(data).node.op is not operators.BATCH_NORM
    if relu:
        data = data.node.inputs[0]
    if not already and new.only_feeds(data, "Convolution"):
        image, biases = _convolved(new, data.node, ()), new.originals(data.node.inputs[2:])
    else:
        image, biases = new.channels_last(data, already), []
    result = with_bias(
        node, add(node, operators.MAX_POOL, [image], axes=axes, lanes=new.lanes_for(data)), biases
    )
    return add(node, "relu", [result]) if relu else result
