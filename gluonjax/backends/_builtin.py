"""The backends that come with gluonjax, written on the public API."""

import itertools
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gluonjax import symbol as sym
from gluonjax.backends._graph import Graph, Node
from gluonjax.backends._registry import register
from gluonjax.symbol import Symbol
from gluonjax.symbol._backends import Arrays


@register("MKLDNN")
@register("ONEDNN")
def cpu_optimizations(symbol: Symbol, args: Arrays, aux: Arrays) -> Symbol:
    """Nothing to add: every graph that runs on a CPU gets the tuned lowerings."""
    return symbol


def _values(nodes: list[Node]) -> list[np.ndarray] | None:
    """The arrays of dense parameters, if that is what all these are."""
    arrays = [node.value for node in nodes if node.value is not None and node.value.stype == "default"]
    return [array.asnumpy() for array in arrays] if len(arrays) == len(nodes) else None


def _channel_axis(layer: Node, rank: int) -> int:
    return rank - 1 if layer.op == "FullyConnected" or (layer.attrs["layout"] or "").endswith("C") else 1


@register("fold_batchnorm", inference_only=True)
def fold_batchnorm(symbol: Symbol, args: Arrays, aux: Arrays) -> Symbol:
    """Merge each BatchNorm into the convolution or dense layer before it."""
    graph, unused = Graph(symbol, args, aux), _namer(args)

    def fold(norm: Node, layer: Node) -> Symbol | None:
        data, *own = layer.inputs
        values, attrs = _values([*norm.inputs[1:], *own]), norm.attrs
        if values is None or attrs["output_mean_var"] or attrs["training"]:
            return None
        gamma, beta, mean, variance, weight, *bias = (each.astype("float64") for each in values)
        rank = weight.ndim if layer.attrs.get("flatten", True) else len(layer.shape or ())
        if not rank or attrs["axis"] % rank != _channel_axis(layer, rank):
            return None
        scale = (1 if attrs["fix_gamma"] else gamma) / np.sqrt(variance + attrs["eps"])
        folded = {"weight": (weight.T * scale).T, "bias": beta + (sum(bias) - mean) * scale}
        new = (
            graph.add_parameter(unused(f"{layer.name}_folded_{kind}"), value.astype(values[4].dtype))
            for kind, value in folded.items()
        )
        return layer.call(data.symbol, *new, no_bias=False)

    def rule(node: Node) -> Symbol | None:
        match node:
            case Node("BatchNorm", [Node("Convolution" | "FullyConnected", uses=1) as layer, *_]):
                return fold(node, layer)
        return None

    return graph.rewrite(rule)


def _namer(taken: Arrays) -> Callable[[str], str]:
    """Numbers a name until it is unused: a layer that is called twice gives two nodes of one name."""
    counters: dict[str, Iterator[int]] = defaultdict(itertools.count)
    return lambda name: next(
        each for count in counters[name] if (each := f"{name}{count or ''}") not in taken
    )


@register("fold_constants")
def fold_constants(symbol: Symbol, args: Arrays, aux: Arrays) -> Symbol:
    """Compute once what depends only on constants."""
    graph, constant = Graph(symbol, args, aux), set[Node]()
    for node in graph.nodes:
        whole = node.shape is not None and None not in node.shape and 0 not in node.attrs.get("shape", ())
        if node.is_constant or (node.is_pure and whole and constant.issuperset(node.inputs)):
            constant.add(node)
    needed = {*graph.outputs, *(each for node in graph.nodes if node not in constant for each in node.inputs)}
    arrays, unused = args | aux, _namer(aux)

    def rule(node: Node) -> Symbol | None:
        if node not in constant or node not in needed or not node.inputs:
            return None
        (value,) = node.symbol.eval(None, **{name: arrays[name] for name in node.symbol.list_inputs()})
        name = unused(f"{node.name}_constant")
        arrays[name] = value
        return graph.add_parameter(name, value, aux=True)

    return graph.rewrite(rule)


@register("int8", inference_only=True)
def int8(symbol: Symbol, args: Arrays, aux: Arrays, *, exclude: Any = ()) -> Symbol:
    """Store the weights of products as int8, with a scale for each row. `exclude` names some to leave."""
    graph = Graph(symbol, args, aux)
    products = ("Convolution", "Deconvolution", "FullyConnected")
    weights = {node.inputs[1] for node in graph.nodes if node.op in products}
    exclude = {exclude} if isinstance(exclude, str) else set(exclude)
    if unknown := exclude - {node.name for node in graph.nodes if node.op is None}:
        message = f"int8 cannot exclude {min(unknown)!r}: name a weight, as collect_params() does."
        warnings.warn(message, stacklevel=2)

    def rule(node: Node) -> Symbol | None:
        if node not in weights or node.name in exclude or (values := _values([node])) is None:
            return None
        weight = values[0].astype("float64")
        scale = np.abs(weight).max(tuple(range(1, weight.ndim)), keepdims=True) / 127
        levels = np.rint(weight / np.where(scale > 0, scale, 1)).astype("int8")
        stored = graph.add_parameter(f"{node.name}_int8", levels)
        scales = graph.add_parameter(f"{node.name}_scale", scale.astype(node.dtype))
        return sym.broadcast_mul(
            sym.cast(stored, node.dtype, name=f"{node.name}_cast"), scales, name=f"{node.name}_restored"
        )

    return graph.rewrite(rule)


@register("MKLDNN_QUANTIZE", inference_only=True)
def fuse_for_quantizing(symbol: Symbol, args: Arrays, aux: Arrays) -> Symbol:
    """Fuse each layer with the BatchNorm, sum and activation after it, as MXNet does before quantizing."""
    from gluonjax.backends._fusion import fused

    return fused(symbol)
