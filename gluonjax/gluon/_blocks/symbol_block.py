"""SymbolBlock: a graph, used as a block."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gluonjax import symbol
from gluonjax._core.dtypes import FLOAT32, accumulator, as_dtype, is_float
from gluonjax._core.errors import MXNetError, located, without_place
from gluonjax._core.nest import Nest
from gluonjax._core.text import common_prefix, printable
from gluonjax._formats.files import Path, path_of
from gluonjax._graph.inference import Inference
from gluonjax._graph.ir import Entry, Graph, Node, in_program_order
from gluonjax._ops.facts import show_shape
from gluonjax._runtime.flavours import flavour_of
from gluonjax._runtime.handle import Handle, in_flavour
from gluonjax._tracing.arguments import flatten, unflatten
from gluonjax.device import _takes_device
from gluonjax.gluon._blocks.client_surface import SymbolBlockSurface
from gluonjax.gluon._blocks.crossing import as_symbol
from gluonjax.gluon._blocks.hybrid_block import HybridBlock
from gluonjax.gluon._blocks.inlining import replay
from gluonjax.gluon._exporting.nesting import take_nesting
from gluonjax.gluon._exporting.symbol_files import Model
from gluonjax.gluon._parameters.loading import load_into, saved_values, without_kinds
from gluonjax.gluon._parameters.parameter import Contexts, Mismatch, Parameter, merge_shapes
from gluonjax.gluon._parameters.parameter_dict import ParameterDict
from gluonjax.ndarray._files import load_named
from gluonjax.symbol import Symbol
from gluonjax.symbol._inference import arguments_and_states


def _symbols(nested: Any, what: str) -> tuple[Nest, list[Symbol]]:
    """The structure of nested Symbols, with a list for each that has several outputs, and its leaves."""
    found: list[Any] = []
    nest = flatten(nested, found)
    if not all(isinstance(each, Symbol) for each in found) or _has_constants(nest):
        raise TypeError(f"A SymbolBlock's {what} must be Symbols, or lists of them.")
    ungrouped = unflatten(nest, [list(each._parts) if each._parts else each for each in found])
    leaves: list[Any] = []
    return flatten(ungrouped, leaves), leaves


def _has_constants(nest: Nest) -> bool:
    return any(value is not None for value in nest.constants())


def _dtypes(graph: Graph, inputs: Mapping[str, Node]) -> dict[str, np.dtype]:
    """What variables declare, else what follows from that, else what follows from float32 inputs."""
    known = {node.name: node.attrs["dtype"] for node in graph.variables}
    known |= {name: node.attrs["dtype"] for name, node in inputs.items() if node.attrs["dtype"] is not None}
    for default in (None, FLOAT32):
        facts = Inference(shapes=False)
        for node in graph.variables:
            dtype = known[node.name]
            facts.assume(node, None, default if dtype is None and node.name in inputs else dtype)
        try:
            facts.add(entry.node for entry in graph.outputs)
        except MXNetError:  # a call reports it, if the arrays that are loaded do not mend it
            break
        known |= {node.name: facts[Entry(node)].dtype for node in graph.variables}
    return {name: FLOAT32 if dtype is None else dtype for name, dtype in known.items()}


def _initializer(marks: Mapping[str, str]) -> str | None:
    """gluoncv marks its graphs with initializer objects, of which only the `repr` is kept."""
    text = marks.get("__init__", "")
    return None if not text or text.startswith("<") else text


class SymbolBlock(SymbolBlockSurface, HybridBlock):
    """A block made of a graph. Every variable that is not among `inputs` becomes a Parameter.

    `outputs` and `inputs` are Symbols, or nested lists of them. Parameters that `params` has by
    name are shared. The block is always compiled, and can be trained.

    >>> from gluonjax import nd, sym
    >>> data = sym.var("data")
    >>> net = SymbolBlock(sym.FullyConnected(data, num_hidden=1, no_bias=True), data)
    >>> net.initialize("ones")
    >>> net(nd.array([[1, 2]])).asnumpy().tolist()
    [[3.0]]
    """

    def __init__(self, outputs: Any, inputs: Any, params: ParameterDict | None = None) -> None:
        super().__init__(prefix=None, params=None)
        self._prefix, self._params, self._active = "", ParameterDict("", params), True
        if isinstance(outputs, list | tuple) and len(outputs) == 1:
            outputs = outputs[0]
        nest, results = _symbols(outputs, "outputs")
        graph, self._input_paths, noted = take_nesting(symbol.Group(results)._graph())
        self._structure = noted if isinstance(outputs, Symbol) else nest
        self._symbol = Symbol._from_entries(graph.outputs)
        variables = [each._entries()[0].node for each in _symbols(inputs, "inputs")[1]]
        self._input_names = [node.name for node in variables]
        for node in variables:
            if node.op is not None or self._input_names.count(node.name) > 1:
                raise AssertionError(f"Inputs must be distinct variables, and {node.name!r} is not one.")
        self._make_parameters(graph, {node.name: node for node in variables})

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_structure": self._structure.plain()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({**state, "_structure": Nest.from_plain(state["_structure"])})

    def _make_parameters(self, graph: Graph, inputs: Mapping[str, Node]) -> None:
        dtypes, (arguments, states) = _dtypes(graph, inputs), arguments_and_states(graph)
        for node in (*arguments, *states):
            if node.name in inputs or self._params._existing(node.name) is not None:
                continue
            marks, trained = node.annotations, node not in graph.auxiliary and is_float(dtypes[node.name])
            self._params.get(
                node.name,
                grad_req="write" if trained else "null",
                dtype=dtypes[node.name].type,
                init=_initializer(marks),
                lr_mult=float(marks.get("__lr_mult__", marks.get("lr_mult", 1))),
                wd_mult=float(marks.get("__wd_mult__", marks.get("wd_mult", 1))),
                allow_deferred_init=True,
            )
        shared = len(common_prefix(list(self._params)))
        self._reg_params = {name[shared:]: param for name, param in self._params.items()}

    @staticmethod
    @_takes_device
    def imports(
        symbol_file: Path,
        input_names: str | Sequence[str],
        param_file: Path | None = None,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> SymbolBlock:
        """The model in the files that `export`, or any release of MXNet, wrote.

        Args:
            symbol_file: the graph's `.json` file.
            input_names: the variables that are inputs, in the order of the call. `export` names them `data`,
                or `data0`, `data1`, ...
            param_file: the `.params` file. Without it, the block must be initialized.
            ctx, allow_missing, ignore_extra: as for `load_parameters`.
        """
        names = [input_names] if isinstance(input_names, str) else input_names
        if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
            raise TypeError("imports takes the symbol file, the inputs' names, and the parameter file.")
        if param_file is None and len(names) == 1 and names[0].endswith(".params"):
            raise MXNetError(f"'{names[0]}' is in place of the inputs' names, such as 'data'.")
        block = SymbolBlock(symbol.load(symbol_file), [symbol.var(name) for name in names])
        if param_file is not None:
            block._import(
                load_named(param_file), f"'{path_of(param_file)}'", ctx, allow_missing, ignore_extra
            )
        return block

    def _import(
        self, arrays: Mapping[str, Any], source: str, ctx: Contexts, allow_missing: bool, ignore_extra: bool
    ) -> None:
        arrays, graph = without_kinds(arrays), self._symbol._graph()
        unfilled = [n.name for n in graph.variables if n.name in self._params and n.name not in arrays]
        if 0 < len(unfilled) <= 3 and not allow_missing:
            raise Mismatch(
                f"Parameter {', '.join(map(repr, unfilled))} is missing in {source}. If it is an input or a "
                f"label, add it to the inputs, {self._input_names}. Otherwise pass allow_missing=True."
            )
        facts = Inference(dtypes=False)
        for node in graph.variables:
            if node.name in arrays and node.name in self._params:
                shape, declared = arrays[node.name].shape, node.attrs["shape"]
                if merge_shapes(declared and [size or 0 for size in declared], shape) is None:
                    shapes = f"the graph has {show_shape(declared)}, and {shape} was saved"
                    problem = f"Cannot load Parameter {node.name!r} from {source}"
                    raise Mismatch(f"{problem}: shape incompatible: {shapes}.")
                facts.assume(node, shape, None)
        try:
            facts.add(entry.node for entry in graph.outputs)
        except MXNetError as error:
            raise Mismatch(
                f"The parameters in {source} do not fit the graph. {without_place(error)}"
            ) from None
        load_into([self._params._params], arrays, source, ctx, allow_missing, ignore_extra, True, "saved")

    def __repr__(self) -> str:
        counts = f"{len(self._input_names)} -> {len(self._symbol._entries())}"
        return f"{type(self).__name__}(\n{self._symbol} : {counts}\n)"

    def _html(self) -> str:
        from gluonjax.gluon._blocks.overview import symbol_block_html

        return symbol_block_html(self, self._symbol._graph())

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """A SymbolBlock is always compiled, whatever `active` is. `kwargs` are as for HybridBlock."""
        super().hybridize(True, **kwargs)

    def cast(self, dtype: Any) -> None:
        """Convert the float parameters to `dtype`. Those of BatchNorm stay at least float32."""
        norms = [n for n in self._symbol._graph().all_nodes() if "moving_var" in n.input_names]
        wide = {entry.node.name for node in norms for entry in node.inputs[1:]}
        for name, param in self._params.items():
            if is_float(as_dtype(param.dtype)):
                param.cast(accumulator(as_dtype(dtype)).type if name in wide else dtype)
        self._clear_cached_op()

    def _takes_F(self) -> bool:
        return True

    def _inputs(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Handle]:
        arrays: list[Handle] = []
        nest = flatten((args, kwargs), arrays)
        names, places = self._input_names, nest.paths()
        if len(arrays) != len(names) or _has_constants(nest):
            listed = printable(", ".join(names))
            problem = f"This SymbolBlock takes {len(names)} array(s), {listed}, and nothing else"
            raise ValueError(located(f"{problem}, but was given {len(arrays)}."))
        if sorted(places) == sorted(self._input_paths):  # dicts and keywords, in any order
            return {name: arrays[places.index(at)] for name, at in zip(names, self._input_paths, strict=True)}
        unnamed = [name for name in names if name not in kwargs]
        if len(unnamed) != len(names) - len(kwargs):
            raise ValueError(located(f"This SymbolBlock's inputs are {names}, not {list(kwargs)}."))
        return dict(zip(unnamed, arrays, strict=False)) | kwargs

    def _parameter(self, node: Node) -> Parameter:
        param = self._params[node.name]
        if param.shape is None and param._data is not None:
            param.shape = param._data[0].shape
        elif param.shape is None and node.attrs["shape"] is not None:
            param.shape = [size or 0 for size in node.attrs["shape"]]
        return param

    def _symbolic_forward(self, *args: Any, **kwargs: Any) -> Any:
        inputs, graph = self._inputs(args, kwargs), self._symbol._graph()

        def value_of(node: Node) -> Handle:
            return inputs[node.name] if node.name in inputs else as_symbol(self._parameter(node))

        made = replay(in_program_order(graph), value_of, Symbol)
        flavour = flavour_of(inputs.values())
        return unflatten(self._structure, [in_flavour(made[node][at], flavour) for node, at in graph.outputs])

    def _argument_names(self, nest: Nest) -> Sequence[str]:
        places = nest.paths()
        if sorted(places) == sorted(self._input_paths):
            return [self._input_names[self._input_paths.index(place)] for place in places]
        _, kwargs = nest.children
        keywords = kwargs.keys or ()
        return [*(name for name in self._input_names if name not in keywords), *keywords]

    def _model(self) -> Model:
        if self._backend_chain() is not None:
            return super()._model()
        graph = self._symbol._graph()
        own = {n: Entry(self._parameter(n)._node()) for n in graph.variables if n.name in self._params}
        values = saved_values(self._params._params)
        return Model(Graph(graph.substitute(own)), values, self._input_paths, self._structure)
