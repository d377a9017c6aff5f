"""The pass that moves channels last, and puts tuned lowerings in place of plain ones."""

import math
from collections import Counter
from collections.abc import Container, Sequence
from typing import Any

from gluonjax._compiler.cpu import operators
from gluonjax._compiler.cpu.convolution import Method, choose_method, suits_channels_first
from gluonjax._compiler.cpu.pooling import MOST_TAPS
from gluonjax._compiler.cpu.regrouping import cell_axes, suits_cells
from gluonjax._compiler.cpu.transposed import phase_axes
from gluonjax._compiler.cpu.windows import Axes, axes_of
from gluonjax._core.dtypes import FLOAT32, FLOAT64
from gluonjax._graph.inference import Inference
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._ops import OPERATORS, Operator
from gluonjax._ops.convolution import channels_last, split_layout, transposed_edges, window_of
from gluonjax._ops.facts import product
from gluonjax._ops.normalization import uses_batch_statistics
from gluonjax._ops.pooling import pooling_edges
from gluonjax._ops.rnn import flat_layout, piece_sizes

_TUNED = frozenset(
    {"Convolution", "Deconvolution", "Pooling", "BatchNorm", "FullyConnected", "RNN"}
    | {"Embedding", "take", "sort", "argsort", "topk"}
)


def has_work(graph: Graph) -> bool:
    return any(node.op is not None and node.op.name in _TUNED for node in graph.nodes)


def tune(graph: Graph, facts: Inference, steady: Container[Node] = ()) -> Graph:
    """An equivalent graph that XLA runs faster. Work on `steady` inputs alone will be cached."""
    rewriter = _Rewriter(graph, facts, steady)
    for node in graph.nodes:
        rewriter.visit(node)
    return Graph(map(rewriter.original, graph.outputs), graph.inputs)


def _is(node: Node, name: str) -> bool:
    return node.op is not None and node.op.name == name


def _is_relu(node: Node) -> bool:
    return (
        _is(node, "relu")
        or _is(node, "_npx_relu")
        or (_is(node, "Activation") and node.attrs["act_type"] == "relu")
    )


class _Rewriter:
    """Builds the new graph. Each old entry is there in its own layout, channels last, or both."""

    def __init__(self, graph: Graph, facts: Inference, steady: Container[Node]) -> None:
        self._facts, self._steady = facts, steady
        self._uses = Counter([*graph.outputs, *(e for node in graph.nodes for e in node.inputs)])
        self._outputs = set(graph.outputs)
        self._original: dict[Entry, Entry] = {}
        self._last: dict[Entry, Entry] = {}
        self._born_last: set[Entry] = set()

    def _shape(self, entry: Entry) -> Any:
        return self._facts[entry].shape

    def _add(self, like: Node, op: Operator | str, inputs: Sequence[Entry], **attrs: Any) -> Entry:
        hoist = {"hoist": ""} if attrs.pop("hoist", False) else {}
        op = OPERATORS[op] if isinstance(op, str) else op
        return Entry(Node(op, inputs, attrs, like.name, annotations=hoist, origin=like.origin))

    def original(self, entry: Entry) -> Entry:
        if entry not in self._original:
            rank = len(self._shape(entry))
            order = (0, rank - 1, *range(1, rank - 1))
            image = self._add(entry.node, operators.STORE, [self._last[entry]])  # or it is not vectorized
            self._original[entry] = self._add(entry.node, "transpose", [image], axes=order)
        return self._original[entry]

    def _channels_last(self, entry: Entry, already: bool = False) -> Entry:
        if already:
            return self.original(entry)
        if entry not in self._last:
            order = (0, *range(2, len(self._shape(entry))), 1)
            self._last[entry] = self._add(entry.node, "transpose", [self.original(entry)], axes=order)
        return self._last[entry]

    def _set(self, entry: Entry, result: Entry, already: bool = False) -> None:
        """`result` has the channels last, which is the entry's own layout if `already`."""
        if self._uses[entry] > 1:
            result = self._add(entry.node, operators.STORE, [result])
        if already:
            self._original[entry] = result
        else:
            self._last[entry] = result
            self._born_last.add(entry)

    def visit(self, node: Node) -> None:
        if node.op is None:
            self._original[Entry(node)] = Entry(node)
            return
        facts = [self._facts[entry] for entry in (*node.inputs, *node.outputs)]
        known = all(product(fact.shape or [None]) for fact in facts)
        tuned = known and node.op.name in _TUNED and facts[len(node.inputs)].dtype in (FLOAT32, FLOAT64)
        if tuned and getattr(self, f"_{node.op.name}")(node):
            return
        if known and self._follow_layout(node, node.op):
            return
        new = node.replace(inputs=[self.original(entry) for entry in node.inputs])
        for output in range(len(node.outputs) + len(node.state_positions)):
            self._original[Entry(node, output)] = Entry(new, output)

    def _follow_layout(self, node: Node, op: Operator) -> bool:
        """An operator that works in any layout stays in that of its inputs."""
        if len(node.outputs) != 1 or not self._born_last.intersection(node.inputs):
            return False
        rank, given = len(self._shape(Entry(node))), dict(node.given)
        if op.name == "Concat":
            given["dim"] = (0, *range(2, rank), 1).index(node.attrs["dim"] % rank)
        elif not op.elementwise and not (
            op.name in ("Dropout", "LeakyReLU") and len(node.inputs) == 1 and not given.get("axes")
        ):
            return False
        if any(len(self._shape(entry)) != rank for entry in node.inputs):
            return False
        inputs = [self._channels_last(entry) for entry in node.inputs]
        self._set(Entry(node), Entry(node.replace(inputs=inputs, given=given)))
        return True

    def _with_bias(self, node: Node, result: Entry, biases: Sequence[Entry]) -> Entry:
        for bias in biases:
            result = self._add(node, "broadcast_add", [result, bias])
        return result

    def _originals(self, entries: Sequence[Entry]) -> list[Entry]:
        return [self.original(entry) for entry in entries]

    def _FullyConnected(self, node: Node) -> bool:
        inputs = self._originals(node.inputs)
        product = self._add(node, operators.DENSE, inputs[:2], flatten=node.attrs["flatten"])
        self._original[Entry(node)] = self._with_bias(node, product, inputs[2:])
        return True

    def _take(self, node: Node) -> bool:
        """On its own, a lookup copies whole rows. Fused with a reshape, it goes by single elements."""
        inputs, at = self._originals(node.inputs), int(_is(node, "take"))
        if reshapes := len(self._shape(node.inputs[at])) > 1:
            inputs[at] = self._add(node, operators.SHAPED, [inputs[at]], shape=(-1,))
        rows = self._add(node, operators.STORE, [Entry(node.replace(inputs=inputs))])
        if reshapes:
            rows = self._add(node, operators.SHAPED, [rows], shape=self._shape(Entry(node)))
        self._original[Entry(node)] = rows
        return True

    _Embedding = _take

    def _topk(self, node: Node) -> bool:
        if self._facts[node.inputs[0]].dtype != FLOAT32:
            return False
        wanted = "value" if _is(node, "sort") else "indices"
        attrs = {"k": 0, "ret_typ": wanted, "dtype": FLOAT32, **node.attrs}
        result = self._add(node, operators.SELECT, self._originals(node.inputs), **attrs)
        self._original.update(zip(node.outputs, result.node.outputs, strict=True))
        return True

    _sort = _argsort = _topk

    def _RNN(self, node: Node) -> bool:
        """Weights that were only joined to be passed here are read where they are."""
        data, flat, *rest = node.inputs
        parts = [flat]
        if _is(flat.node, "_rnn_param_concat") or _is(flat.node, "Concat"):
            sizes = piece_sizes(flat_layout(node.attrs, self._shape(data)[2]))
            if [self._shape(entry) for entry in flat.node.inputs] == [(size,) for size in sizes]:
                parts = [e.node.inputs[0] if _is(e.node, "Reshape") else e for e in flat.node.inputs]
        attrs = {"parts": len(parts), "results": len(node.outputs), "settings": tuple(node.attrs.items())}
        result = self._add(node, operators.RECURRENT, self._originals([data, *parts, *rest]), **attrs)
        self._original.update(zip(node.outputs, result.node.outputs, strict=True))
        return True

    def _convolved(self, node: Node, scales: Sequence[Entry] = ()) -> Entry:
        """A convolution without its bias, with each filter multiplied by `scales`."""
        axes = axes_of(self._image_shape(node)[2], window_of(node.attrs))
        return self._sliding(node, axes, node.attrs["num_filter"], [self._filter(node), *scales])

    def _image_shape(self, node: Node) -> tuple[int, int, Any]:
        return split_layout(self._shape(node.inputs[0]), node.attrs["layout"], len(node.attrs["kernel"]))

    def _filter(self, node: Node) -> Entry:
        """The node's filter, with the window's axes last."""
        weight, rank = self.original(node.inputs[1]), len(node.attrs["kernel"])
        if not channels_last(node.attrs["layout"]):
            return weight
        return self._add(node, "transpose", [weight], axes=(0, rank + 1, *range(1, rank + 1)))

    def _sliding(self, node: Node, axes: Axes, filters: int, factors: Sequence[Entry]) -> Entry:
        """The node's data, convolved with the product of `factors`."""
        data, (batch, channels, _), groups = node.inputs[0], self._image_shape(node), node.attrs["num_group"]
        cached, exact = node.inputs[1].node in self._steady, self._facts[data].dtype == FLOAT64
        image, images = self._channels_last(data, channels_last(node.attrs["layout"])), batch
        if by_frames := len(axes) == 3 and groups == 1:
            image = self._add(node, operators.FRAMES, [image], axis=axes[0])
            factors = [self._add(node, operators.FRAME_FILTER, factors[:1]), *factors[1:]]
            images, channels, axes = batch * axes[0].outputs, channels * axes[0].kernel, axes[1:]
        method = choose_method(images, axes, channels, filters, groups, cached, exact)
        if method in (Method.NATIVE, Method.ROWS) and suits_cells(axes, channels, cached):
            image = self._add(node, operators.CELLS, [image], axes=axes)
            factors = [self._add(node, operators.CELL_FILTER, factors[:1], axes=axes), *factors[1:]]
            axes, method = cell_axes(axes), Method.NATIVE
        weight = self._add(node, operators.ARRANGE_FILTER, factors, method=method, hoist=True)
        result = self._add(node, operators.CONVOLVE, [image, weight], axes=axes, groups=groups, method=method)
        clips = (batch, -1, *(axis.outputs for axis in axes), filters)
        return self._add(node, operators.SHAPED, [result], shape=clips) if by_frames else result

    def _Convolution(self, node: Node) -> bool:
        attrs, (_, channels, sizes) = node.attrs, self._image_shape(node)
        axes = axes_of(sizes, window_of(attrs))
        alone = Entry(node) in self._outputs and node.inputs[0] not in self._born_last
        ordinary = attrs["num_group"] == 1 and not channels_last(attrs["layout"])
        if alone and ordinary and suits_channels_first(axes, channels, attrs["num_filter"]):
            inputs = self._originals(node.inputs)
            self._original[Entry(node)] = self._add(
                node, operators.CONVOLVE_CHANNELS_FIRST, inputs, axes=axes
            )
            return True
        result = self._with_bias(node, self._convolved(node), self._originals(node.inputs[2:]))
        self._set(Entry(node), result, channels_last(node.attrs["layout"]))
        return True

    def _Deconvolution(self, node: Node) -> bool:
        slide, sizes, groups = window_of(node.attrs), self._image_shape(node)[2], node.attrs["num_group"]
        edges = transposed_edges(node.attrs, sizes)
        # Along an axis of one element any stride does the same, and this one leaves no padding.
        rows = zip(sizes, slide.span, slide.stride, strict=True)
        slide = slide._replace(stride=tuple(span if size == 1 else stride for size, span, stride in rows))
        weight = self._add(node, operators.PHASE_FILTERS, [self._filter(node)], slide=slide, groups=groups)
        filters = node.attrs["num_filter"] * math.prod(slide.stride)
        phases = self._sliding(node, phase_axes(sizes, slide), filters, [weight])
        # The window was lengthened to a multiple of the stride, and so is the image.
        spare = [-span % stride for span, stride in zip(slide.span, slide.stride, strict=True)]
        cuts = tuple((before, after + more) for (before, after), more in zip(edges, spare, strict=True))
        image = self._add(
            node, operators.INTERLEAVE, [phases], strides=slide.stride, groups=groups, cuts=cuts
        )
        result = self._with_bias(node, image, self._originals(node.inputs[2:]))
        self._set(Entry(node), result, channels_last(node.attrs["layout"]))
        return True

    def _only_feeds(self, entry: Entry, name: str) -> bool:
        """Whether `entry` comes from a tuned operator of this name, and has no other use."""
        return _is(entry.node, name) and entry in self._born_last and self._uses[entry] == 1

    def _BatchNorm(self, node: Node) -> bool:
        data, attrs = node.inputs[0], node.attrs
        rank = len(self._shape(data))
        axis = attrs["axis"] % rank
        already = axis == rank - 1
        if attrs["output_mean_var"] or not (already or (axis == 1 and data in self._born_last)):
            return False
        vectors = self._originals(node.inputs[1:])
        settings = {"eps": attrs["eps"], "fix_gamma": attrs["fix_gamma"]}
        if uses_batch_statistics(attrs):
            inputs = [self._channels_last(data, already), *vectors]
            result = self._add(node, operators.BATCH_NORM, inputs, momentum=attrs["momentum"], **settings)
            for state in (1, 2):
                self._original[Entry(node, state)] = Entry(result.node, state)
        elif not already and self._only_feeds(data, "Convolution"):
            inputs = [*vectors, *self._originals(data.node.inputs[2:])]
            scale = self._add(node, operators.FOLD_BATCH_NORM, inputs, hoist=True, **settings)
            result = self._with_bias(node, self._convolved(data.node, [scale]), [Entry(scale.node, 1)])
        else:
            inputs = [self._channels_last(data, already), *vectors]
            result = Entry(node.replace(inputs=inputs, given={**node.given, "axis": -1}))
        self._set(Entry(node), result, already)
        return True

    def _Pooling(self, node: Node) -> bool:
        data, attrs = node.inputs[0], node.attrs
        already, kind = channels_last(attrs["layout"]), attrs["pool_type"]
        sizes = self._shape(data)[1:-1] if already else self._shape(data)[2:]
        result = None
        if attrs["global_pool"]:
            if kind == "avg" and (already or data in self._born_last):
                image = self._channels_last(data, already)
                result = self._add(node, operators.GLOBAL_AVERAGE_POOL, [image])
            elif kind == "max" and math.prod(sizes) < 2**24:  # it counts places in floats
                last = already or data in self._born_last
                image = self._channels_last(data, already or not last)
                positions = tuple(range(2 - last, 2 - last + len(sizes)))
                result = self._add(node, operators.GLOBAL_MAX_POOL, [image], positions=positions)
                already = already or not last
        elif kind != "lp":
            window = window_of(attrs)
            edges = pooling_edges(sizes, window, attrs["pooling_convention"])
            axes = axes_of(sizes, window, edges)
            if kind == "max" and max(window.kernel) <= MOST_TAPS:
                result = self._max_pool(node, axes, already)
            elif kind != "max" and all(axis.kernel <= MOST_TAPS * axis.stride for axis in axes):
                counted = (sizes, window, edges, attrs["count_include_pad"] is not False)
                image, average = (self._channels_last(data, already), counted if kind == "avg" else None)
                result = self._add(node, operators.SUM_POOL, [image], axes=axes, average=average)
        if result is None and not already and data in self._born_last:
            given = {**node.given, "layout": f"N{'DHW'[-len(sizes) :]}C"}
            result = Entry(node.replace(inputs=[self._channels_last(data)], given=given))
        if result is not None:
            self._set(Entry(node), result, already)
        return result is not None

    def _max_pool(self, node: Node, axes: Axes, already: bool) -> Entry:
        """A bias and a ReLU commute with the maximum, and after it there is less to do."""
        data = node.inputs[0]
        # A window that holds only padding gives -inf, which a ReLU after it would change.
        movable = not already and all(max(a.before, a.after) < a.kernel for a in axes)
        relu = movable and _is_relu(data.node) and self._uses[data] == 1
        if relu:
            data = data.node.inputs[0]
        if movable and self._only_feeds(data, "Convolution"):
            image, biases = self._convolved(data.node), self._originals(data.node.inputs[2:])
        else:
            image, biases = self._channels_last(data, already), []
        result = self._with_bias(node, self._add(node, operators.MAX_POOL, [image], axes=axes), biases)
        return self._add(node, "relu", [result]) if relu else result
