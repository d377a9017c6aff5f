"""Quantizing a graph with its parameters, or a block."""

import inspect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gluonjax import ndarray, symbol
from gluonjax._core.context import Context, usable_context
from gluonjax._core.errors import located
from gluonjax._core.modes import using_modes
from gluonjax._formats.labels import remove_labels
from gluonjax._graph.ir import output_name
from gluonjax.base import _as_list
from gluonjax.contrib.quantization._calibration import Collector, least_divergent
from gluonjax.contrib.quantization._rewriting import STORED, Choices, calibrated_by, quantized, with_ranges
from gluonjax.gluon import HybridBlock, SymbolBlock
from gluonjax.ndarray import NDArray
from gluonjax.ndarray._shown import ShownArray, ShownName
from gluonjax.symbol import Symbol

Arrays = dict[str, NDArray]
Names = Sequence[str] | None
Model = tuple[Symbol, Arrays, Arrays]
_FUSING = "MKLDNN_QUANTIZE"


def _check_choice(name: str, value: Any, *choices: Any) -> None:
    if value not in choices:
        raise ValueError(located(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}."))


def _parameters(qsym: Symbol, arg_params: Arrays) -> Arrays:
    found = {}
    for name in qsym.list_arguments():
        if name in arg_params:
            found[name] = arg_params[name]
        elif (weight := arg_params.get(name.removesuffix(STORED))) is not None:
            parts = ndarray.contrib.quantize(weight, weight.min(), weight.max(), out_type="int8")
            found |= zip((name, f"{name}_min", f"{name}_max"), parts, strict=True)
    return found


def quantize_graph(
    sym: Symbol,
    arg_params: Arrays,
    aux_params: Arrays,
    ctx: Context | None = None,
    excluded_sym_names: Names = None,
    excluded_op_names: Names = None,
    calib_mode: str | None = "entropy",
    quantized_dtype: str = "int8",
    quantize_mode: str = "full",
    quantize_granularity: str = "tensor-wise",
    LayerOutputCollector: Any = None,
    logger: Any = None,
) -> tuple[Symbol, Arrays, Arrays, Any]:
    """The first half of `quantize_model`: the graph without ranges, its parameters, and a collector.

    Run the float graph with the collector's `collect` as its monitor, and then call `calib_graph`.

    Args:
        sym, arg_params, aux_params, ctx, excluded_sym_names, excluded_op_names: as for `quantize_model`.
        calib_mode, quantized_dtype, quantize_mode, quantize_granularity, logger: as for `quantize_model`.
        LayerOutputCollector: your own collector, for `calib_mode="customize"`. Its `min_max_dict` gives the
            ranges.

    Returns:
        The graph, its arguments, its auxiliary states, and the collector, which is None without calibration.
    """
    usable_context(ctx)
    own_mode = ["customize"] if LayerOutputCollector is not None else []
    _check_choice("calib_mode", calib_mode, None, "none", "naive", "entropy", *own_mode)
    _check_choice("quantized_dtype", quantized_dtype, "int8", "uint8", "auto")
    _check_choice("quantize_mode", quantize_mode, "smart", "full")
    _check_choice("quantize_granularity", quantize_granularity, "tensor-wise", "channel-wise")
    if isinstance(excluded_sym_names, str) or isinstance(excluded_op_names, str):
        raise ValueError(located("The names to exclude must be in a list."))
    choices = Choices(
        excluded_sym_names or (),
        excluded_op_names or (),
        arg_params,
        out_type="int8" if quantized_dtype == "int8" else "auto",
        everywhere=quantize_mode == "full",
        by_channel=quantize_granularity == "channel-wise",
        calibrates=calib_mode not in (None, "none"),
    )
    graph = quantized(sym._graph(), choices)
    if logger:
        logger.info("Quantized %d operators", sum(n.name.startswith("quantized_") for n in graph.nodes))
    collector = LayerOutputCollector if calib_mode == "customize" else None
    if calib_mode in ("naive", "entropy"):
        collector = Collector(set(filter(None, map(calibrated_by, graph.nodes))), calib_mode == "entropy")
    qsym = Symbol._from_entries(graph.outputs)
    return qsym, _parameters(qsym, arg_params), aux_params, collector


def calib_graph(
    qsym: Symbol,
    arg_params: Arrays,
    aux_params: Arrays,
    collector: Any,
    calib_mode: str = "entropy",
    quantized_dtype: str = "int8",
    logger: Any = None,
) -> Model:
    """The second half of `quantize_model`: the graph with the ranges that the collector has seen.

    Args:
        qsym, collector: what `quantize_graph` gave.
        arg_params, aux_params: the parameters of the float graph.
        calib_mode, quantized_dtype, logger: as they were for `quantize_graph`.

    Returns:
        The graph, its arguments and its auxiliary states.
    """
    _check_choice("calib_mode", calib_mode, "naive", "entropy", "customize")
    ranges = dict(collector.min_max_dict)
    if calib_mode == "entropy":
        ranges |= {
            k: least_divergent(each, quantized_dtype != "int8") for k, each in collector.hist_dict.items()
        }
    if logger:
        logger.info("Calibrated the ranges of %d values", len(ranges))
    qsym = Symbol._from_entries(with_ranges(qsym._graph(), ranges).outputs)
    return qsym, _parameters(qsym, arg_params), aux_params


def _show(
    collector: Any, model: Model, batches: Iterable[Arrays], most: int | None, ctx: Context | None
) -> None:
    """Run the float graph on the batches, and show the collector each value that it may want."""
    sym, arg_params, aux_params = model
    graph, wanted = remove_labels(sym._graph(), keep=[]), getattr(collector, "include_layer", None)
    entries = [e for node in graph.nodes for e in node.outputs if not wanted or output_name(e) in wanted]
    values, seen = Symbol._from_entries(entries), 0
    run, names = ndarray.CachedOp(values), list(map(ShownName, values.list_outputs()))
    for batch in batches:
        arrays = arg_params | aux_params | batch
        if missing := [name for name in values.list_inputs() if name not in arrays]:
            raise ValueError(
                located(f"{missing[0]!r} is neither a parameter nor among the data, {list(batch)}.")
            )
        with using_modes(False, False):
            results = run(*(arrays[name].as_in_context(usable_context(ctx)) for name in values.list_inputs()))
        for name, result in zip(names, _as_list(results), strict=True):
            collector.collect(name, ShownArray.of(result))
        seen += len(next(iter(batch.values())))
        if most is not None and seen >= most:
            break
    if not seen:
        raise ValueError(
            located("Calibration needs calib_data, with a batch left. Or pass calib_mode='none'.")
        )


def _named_batches(calib_data: Any, data_names: Names, label_names: Names) -> Iterator[Arrays]:
    for batch in calib_data or ():
        data = dict(zip(data_names or (), batch.data, strict=False))
        described = [each[0] for each in calib_data.provide_data]
        data = dict(zip(described, batch.data, strict=True)) if set(described) == set(data) else data
        yield data | dict(zip(label_names or (), batch.label or (), strict=False))


def quantize_model(
    sym: Symbol,
    arg_params: Arrays,
    aux_params: Arrays,
    data_names: Names = ("data",),
    label_names: Names = ("softmax_label",),
    ctx: Context | None = None,
    excluded_sym_names: Names = None,
    excluded_op_names: Names = None,
    calib_mode: str | None = "entropy",
    calib_data: Any = None,
    num_calib_examples: int | None = None,
    quantized_dtype: str = "int8",
    quantize_mode: str = "smart",
    quantize_granularity: str = "tensor-wise",
    logger: Any = None,
) -> Model:
    """A graph with 8-bit layers, and its arguments and auxiliary states.

    Args:
        sym, arg_params, aux_params: the float graph, and the dicts of its parameters and auxiliary states.
        data_names, label_names: the variables that the batches of `calib_data` feed.
        ctx: where calibration runs.
        excluded_sym_names, excluded_op_names: lists of nodes, and of operators, that stay in floats.
        calib_mode: how each value's range is found: by its extremes ("naive"), or as what changes its
            distribution least ("entropy"). With "none", each call finds the ranges of its own data.
        calib_data: a DataIter of typical inputs.
        num_calib_examples: calibration stops after the batch that reaches this many samples. By default it
            reads all.
        quantized_dtype: "int8", or "auto" or "uint8", which both take uint8 for what is never negative.
        quantize_mode: "full" quantizes every operator that can be. With "smart", other operators than
            products are quantized only between two products.
        quantize_granularity: "tensor-wise" for one scale for a weight, or "channel-wise" for one for each
            output channel.
        logger: is told how many operators and ranges there were.
    """
    options = excluded_sym_names, excluded_op_names, calib_mode, quantized_dtype, quantize_mode
    qsym, qargs, _, collector = quantize_graph(
        sym, arg_params, aux_params, ctx, *options, quantize_granularity, None, logger
    )
    if collector is None:
        return qsym, qargs, aux_params
    batches = _named_batches(calib_data, data_names, label_names)
    _show(collector, (sym, arg_params, aux_params), batches, num_calib_examples, ctx)
    return calib_graph(qsym, arg_params, aux_params, collector, calib_mode or "", quantized_dtype, logger)


def quantize_model_mkldnn(sym: Symbol, *args: Any, **kwargs: Any) -> Model:
    """`quantize_model`, after each layer is fused with the BatchNorm, sum and activation that follow it.

    Args:
        sym, *args, **kwargs: as for `quantize_model`.
    """
    qsym, arg_params, aux_params = quantize_model(sym.get_backend_symbol(_FUSING), *args, **kwargs)
    return qsym.get_backend_symbol(_FUSING), arg_params, aux_params


def _input_count(network: HybridBlock, available: int) -> int:
    """A batch may end in labels, which the network does not take."""
    if network._cached_graph:
        return len(network._cached_graph[0])
    listed = inspect.signature(network._users_code()).parameters.values()
    named = [p for p in listed if p.kind is p.POSITIONAL_OR_KEYWORD and p.name not in network._reg_params]
    return min(max(len(named) - network._takes_F(), 1), available)


def quantize_net_v2(
    network: HybridBlock,
    quantized_dtype: str = "auto",
    quantize_mode: str = "full",
    quantize_granularity: str = "tensor-wise",
    exclude_layers: Names = None,
    exclude_layers_match: Names = None,
    exclude_operators: Names = None,
    calib_data: Any = None,
    data_shapes: Any = None,
    calib_mode: str | None = "none",
    num_calib_examples: int | None = None,
    ctx: Context | None = None,
    LayerOutputCollector: Any = None,
    logger: Any = None,
) -> SymbolBlock:
    """`quantize_model_mkldnn` for a block. It gives a new SymbolBlock.

    Args:
        network: a HybridBlock, which this hybridizes.
        quantized_dtype, quantize_mode, quantize_granularity, calib_mode: as for `quantize_model`.
        exclude_layers, exclude_operators: lists of nodes, and of operators, that stay in floats.
        exclude_layers_match: nodes whose names hold one of these strings stay in floats too.
        calib_data: a DataLoader or a DataIter of typical inputs.
        data_shapes: a DataDesc for each input, which is needed without `calib_data`.
        num_calib_examples, logger: as for `quantize_model`.
        ctx: where calibration runs, and where the new block's parameters go.
        LayerOutputCollector: as for `quantize_graph`.
    """
    samples = (_as_list(b if isinstance(b, list | tuple | NDArray) else b.data) for b in calib_data or ())
    first = list(itertools.islice(samples, 1))
    if not (data_shapes or first):
        raise ValueError(located("quantize_net needs calib_data or data_shapes, to know the inputs."))
    inputs = first[0] if first else [ndarray.zeros(each[1]) for each in data_shapes]
    inputs = [
        each.as_in_context(usable_context(ctx)) for each in inputs[: _input_count(network, len(inputs))]
    ]
    network.hybridize()
    with using_modes(False, False):
        network(*inputs)
    sym, saved = network.export(None)
    args, aux = ({k[4:]: v for k, v in saved.items() if k.startswith(kind)} for kind in ("arg:", "aux:"))
    names = [each.name for each in network._cached_graph[0]]
    excluded = list(exclude_layers or ())
    excluded += [
        n.name for n in sym._graph().nodes if any(part in n.name for part in exclude_layers_match or ())
    ]
    sym = sym.get_backend_symbol(_FUSING)
    options = calib_mode, quantized_dtype, quantize_mode, quantize_granularity, LayerOutputCollector, logger
    qsym, qargs, _, collector = quantize_graph(sym, args, aux, ctx, excluded, exclude_operators, *options)
    if collector is not None:
        batches = (dict(zip(names, each, strict=False)) for each in itertools.chain(first, samples))
        _show(collector, (sym, args, aux), batches, num_calib_examples, ctx)
        qsym, qargs, _ = calib_graph(qsym, args, aux, collector, calib_mode or "", quantized_dtype, logger)
    block = SymbolBlock(qsym.get_backend_symbol(_FUSING), list(map(symbol.var, names)))
    block.load_dict(qargs | aux, ctx, cast_dtype=True, dtype_source="saved")
    return block


def quantize_net(
    network: HybridBlock,
    quantized_dtype: str = "auto",
    quantize_mode: str = "full",
    *args: Any,
    **kwargs: Any,
) -> SymbolBlock:
    """`quantize_net_v2`, without its `quantize_granularity` and `LayerOutputCollector`.

    Args:
        network, quantized_dtype, quantize_mode, *args, **kwargs: its other arguments, in the same order.
    """
    if len(args) > 8:
        args = (*args[:8], None, *args[8:])
    return quantize_net_v2(network, quantized_dtype, quantize_mode, "tensor-wise", *args, **kwargs)
