"""Executor: a graph bound to arrays."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

from gluonjax import ndarray
from gluonjax._core.context import Context, usable_context
from gluonjax._core.dtypes import FLOAT32, as_dtype, is_float
from gluonjax._core.errors import BadArgument, MXNetError, located
from gluonjax._core.modes import off_the_record, using_modes
from gluonjax._core.text import printable
from gluonjax._execution.program import Program
from gluonjax._graph.inference import Inference, infer
from gluonjax._graph.ir import Entry, Graph, Node, Watched, output_name, watched_values
from gluonjax._ops.facts import Fact, show_shape
from gluonjax._runtime import tape
from gluonjax._runtime.dispatch import invoke
from gluonjax._runtime.handle import Leaf, has_history, mark_leaf, spec_of
from gluonjax._runtime.views import view
from gluonjax.ndarray import NDArray
from gluonjax.symbol._inference import arguments_and_states, by_variable, partial_shape


def _in_order(given: Any, nodes: Sequence[Node], what: str, optional: bool = False) -> list[Any]:
    """One value for each variable, from a list, or from a dict by name."""
    if isinstance(given, Mapping):
        if not optional and (missing := [node.name for node in nodes if node.name not in given]):
            raise ValueError(located(f"key `{printable(missing[0])}` is missing in `{what}`."))
        return [given.get(node.name) for node in nodes]
    if not isinstance(given, list | tuple):
        raise TypeError(f"{what} must be a list or a dict, not a {type(given).__name__}.")
    if len(given) != len(nodes):
        raise ValueError(located(f"{what} has {len(given)} values, for {len(nodes)} variables."))
    return list(given)


def _requests(grad_req: Any, arguments: Sequence[Node]) -> list[str]:
    listed = [grad_req] * len(arguments) if isinstance(grad_req, str) else grad_req
    requests = [each or "null" for each in _in_order(listed, arguments, "grad_req", optional=True)]
    if not set(requests) <= {"write", "add", "null"}:
        raise ValueError(f"grad_req must be 'write', 'add' or 'null', not {grad_req!r}.")
    return requests


class Executor:
    """A compiled graph with arrays for its variables, made by `Symbol.bind` or `Symbol.simple_bind`.

    It reads the arrays anew on each `forward`, and overwrites `outputs`.

    Args:
        graph: what a Symbol holds. Make an executor by that Symbol's methods, and not by this class.
        ctx, args, args_grad, grad_req, aux_states: as for `Symbol.bind`.
    """

    _symbol_of: ClassVar[Any]
    """Makes a Symbol of entries. That class imports this one, and so sets it."""

    def __init__(
        self, graph: Graph, ctx: Context, args: Any, args_grad: Any, grad_req: Any, aux_states: Any
    ) -> None:
        arguments, states = arguments_and_states(graph)
        self._graph, self._ctx = Graph(graph.outputs, [*arguments, *states]), usable_context(ctx)
        self._program, self._requests = (
            Program(self._graph, custom_instances={}),
            _requests(grad_req, arguments),
        )
        self.arg_arrays = _in_order(args, arguments, "args")
        self.aux_arrays = _in_order({} if aux_states is None else aux_states, states, "aux_states")
        self.grad_arrays = _in_order(args_grad or {}, arguments, "args_grad", optional=True)
        buffers = [(name, grad) for name, grad in self.grad_dict.items() if grad is not None]
        for name, value in (*self.arg_dict.items(), *self.aux_dict.items(), *buffers):
            if not isinstance(value, NDArray):
                raise TypeError(f"bind takes NDArrays, but {printable(name)} is a {type(value).__name__}.")
            if value.context != self._ctx:
                raise MXNetError(
                    located(f"{printable(name)} is on {value.context}, and the executor on {self._ctx}.")
                )
        facts = infer(self._graph, [spec_of(each) for each in (*self.arg_arrays, *self.aux_arrays)])
        self.outputs = [_zeros(facts[entry], output_name(entry), self._ctx) for entry in graph.outputs]
        self._recorded: list[NDArray] | None = None
        self._watcher: Callable[[str, NDArray], Any] | None = None
        self._watched: list[str] = []
        """The names of the program's outputs after the graph's own."""

    def _by_name(self, arrays: Sequence[Any], start: int = 0) -> dict[str, Any]:
        return {node.name: array for node, array in zip(self._graph.inputs[start:], arrays, strict=False)}

    @cached_property
    def arg_dict(self) -> dict[str, Any]:
        """The arrays of the arguments, by name."""
        return self._by_name(self.arg_arrays)

    @cached_property
    def grad_dict(self) -> dict[str, Any]:
        """The gradient buffer of each argument by name, or None for one that has none."""
        return self._by_name(self.grad_arrays)

    @cached_property
    def aux_dict(self) -> dict[str, Any]:
        """The arrays of the auxiliary states, by name."""
        return self._by_name(self.aux_arrays, len(self.arg_arrays))

    @cached_property
    def output_dict(self) -> dict[str, NDArray]:
        """The arrays of the outputs, by name."""
        return dict(zip(map(output_name, self._graph.outputs), self.outputs, strict=True))

    def get_optimized_symbol(self) -> Any:
        """The graph that was bound. XLA's own optimizations have no form as a Symbol."""
        return self._symbol_of(self._graph.outputs)

    def set_monitor_callback(
        self, callback: Callable[[str, NDArray], Any], monitor_all: bool = False
    ) -> None:
        """Have `forward` call `callback(name, array)` for each operator's outputs, or its inputs too.

        Args:
            callback: takes the name of a value and an NDArray of it.
            monitor_all: whether inputs and variables are shown too.
        """
        watched = watched_values(self._graph, monitor_all)
        watched += [Watched(node.name, "", Entry(node)) for node in self._graph.variables if monitor_all]
        self._watcher, self._watched = callback, [each.name for each in watched]
        self._program = Program(
            Graph([*self._graph.outputs, *(each.entry for each in watched)], self._graph.inputs),
            custom_instances={},
        )

    def _take_over(self, other: Executor) -> None:
        """Reuse what another executor of this graph has compiled, and its monitor."""
        self._program, self._watcher, self._watched = other._program, other._watcher, other._watched

    def _run(self, recording: bool, training: bool) -> list[NDArray]:
        inputs = [array.detach() for array in self.arg_arrays]
        for array, grad, request in zip(inputs, self.grad_arrays, self._requests, strict=True):
            if grad is not None and request != "null":
                mark_leaf(array, Leaf(grad, request))
        with using_modes(recording, training):
            results = invoke(self._program, [*inputs, *self.aux_arrays], (), NDArray, ctx=self._ctx)
        if self._watcher is not None:
            from gluonjax.ndarray._shown import ShownArray, ShownName

            for name, value in zip(self._watched, results[len(self.outputs) :], strict=True):
                self._watcher(ShownName(name), ShownArray.of(value))
        return results[: len(self.outputs)]

    def forward(self, is_train: bool = False, **kwargs: Any) -> list[NDArray]:
        """Copy the given values into their arguments, run the graph, and return `outputs`.

        Args:
            is_train: whether to run in training mode, and to keep what `backward` needs.
            **kwargs: new values for arguments, by name, each in the shape that was bound.
        """
        for name, value in kwargs.items():
            if name not in self.arg_dict:
                raise TypeError(
                    f"Unknown argument {printable(name)}. The arguments are {list(self.arg_dict)}."
                )
            if getattr(value, "shape", None) != self.arg_dict[name].shape:
                raise ValueError(
                    located(f"{printable(name)} needs an array of shape {self.arg_dict[name].shape}.")
                )
        with off_the_record():
            for name, value in kwargs.items():
                self.arg_dict[name][:] = value
            results = self._run(bool(is_train), bool(is_train))
            self._recorded = results if is_train else None
            for output, result in zip(self.outputs, results, strict=True):
                output[:] = result
        return self.outputs

    def backward(self, out_grads: Any = None, is_train: bool = True) -> None:
        """Store the gradients of the latest `forward`. Outputs that are losses need no `out_grads`.

        Args:
            out_grads: the gradient that arrives at each output: an array, a list, or a dict by name.
            is_train: whether the backward pass runs in training mode.
        """
        results = self._recorded or self._run(recording=True, training=False)
        if isinstance(out_grads, Mapping):
            out_grads = [out_grads[name] for name in self.output_dict]
        given = [out_grads] if isinstance(out_grads, NDArray) else list(out_grads or [None] * len(results))
        if len(given) != len(results):
            raise ValueError(located(f"out_grads has {len(given)} arrays, for {len(results)} outputs."))
        live = [at for at, each in enumerate(results) if has_history(each) and is_float(spec_of(each).dtype)]
        if live:
            tape.backward([results[at] for at in live], [given[at] for at in live], True, is_train)

    def copy_params_from(
        self,
        arg_params: Mapping[str, NDArray],
        aux_params: Mapping[str, NDArray] | None = None,
        allow_extra_params: bool = False,
    ) -> None:
        """Copy arrays, by name, into the bound ones.

        Args:
            arg_params, aux_params: dicts of arrays for the arguments and for the auxiliary states, by name.
            allow_extra_params: whether a name that the graph lacks is passed over. If not, it is an error.
        """
        pairs = []
        for given, own in ((arg_params, self.arg_dict), (aux_params or {}, self.aux_dict)):
            for name, value in given.items():
                if name not in own and not allow_extra_params:
                    raise ValueError(f"The executor has no variable {name!r}.")
                if name in own and own[name].shape != value.shape:
                    raise MXNetError(
                        located(f"{printable(name)} has shape {own[name].shape}, not {value.shape}.")
                    )
                pairs += [(value, own[name])] if name in own else []
        with off_the_record():
            for value, target in pairs:
                value.copyto(target)

    def reshape(
        self, partial_shaping: bool = False, allow_up_sizing: bool = False, **kwargs: Any
    ) -> Executor:
        """An executor for inputs of other shapes. An array that does not grow shares its first elements.

        Args:
            partial_shaping: whether variables that are not named may change their shapes too.
            allow_up_sizing: whether an array may grow, for which a new one of zeros is made.
            **kwargs: the new shapes, by the names of variables.
        """
        old = {**self.arg_dict, **self.aux_dict}
        facts = _solve(self._graph, kwargs, {name: array.dtype for name, array in old.items()})
        for node in self._graph.inputs:
            before, new = old[node.name], _zeros(facts[Entry(node)], node.name, self._ctx)
            if new.shape == before.shape:
                continue
            if not (partial_shaping or node.name in kwargs):
                raise BadArgument(
                    f"The shape of {printable(node.name)} changes too. Pass partial_shaping=True."
                )
            if new.size > before.size and not allow_up_sizing:
                raise BadArgument(f"{printable(node.name)} would grow. Pass allow_up_sizing=True.")
            old[node.name] = resized(before, new)
        grads = {
            name: grad
            if grad.shape == old[name].shape
            else resized(grad, ndarray.zeros(old[name].shape, self._ctx, grad.dtype))
            for name, grad in self.grad_dict.items()
            if grad is not None
        }
        return Executor(self._graph, self._ctx, old, grads, self._requests, old)

    def debug_str(self) -> str:
        """The graph as text."""
        return str(self._graph)


def _zeros(fact: Fact, name: str, ctx: Context, stype: str = "default") -> NDArray:
    if not fact.complete:
        raise MXNetError(
            located(f"Cannot bind: the shape of {printable(name)} is {show_shape(fact.shape)}. Give it.")
        )
    return ndarray.zeros(fact.shape, ctx, fact.dtype, stype)


def resized(old: NDArray, blank: NDArray) -> NDArray:
    """The start of `old`'s memory in the shape of `blank`, or `blank` itself if it does not fit there."""
    if (old.dtype, old.stype) != (blank.dtype, blank.stype) or blank.size > old.size:
        return blank
    if old.shape == blank.shape:
        return old
    with off_the_record():
        return view(old, 0, blank.shape, type(old)) if old.stype == "default" else blank


def _solve(graph: Graph, shapes: Mapping[str, Any], dtypes: Mapping[str, Any]) -> Inference:
    """Without `dtypes`, the arguments whose shapes are given are float32."""
    facts, given, typed = Inference(), by_variable(graph, (), shapes), by_variable(graph, (), dtypes)
    for node in graph.variables:
        dtype = as_dtype(typed[node]) if node in typed else node.attrs["dtype"]
        if dtype is None and node in given and not typed:
            dtype = FLOAT32
        facts.assume(node, partial_shape(given[node]) if node in given else node.attrs["shape"], dtype)
    facts.add(entry.node for entry in graph.outputs)
    facts.settle()
    return facts


def simple_bind(
    graph: Graph, ctx: Context, grad_req: Any, dtypes: Mapping[str, Any], shapes: Mapping[str, Any]
) -> Executor:
    names = {node.name for node in graph.variables}  # as in MXNet, other names are ignored
    shapes, dtypes = ({k: v for k, v in given.items() if k in names} for given in (shapes, dtypes))
    facts, ctx = _solve(graph, shapes, dtypes), usable_context(ctx)
    arguments, states = arguments_and_states(graph)

    def allocated(nodes: Sequence[Node]) -> dict[str, NDArray]:
        return {node.name: _zeros(facts[Entry(node)], node.name, ctx) for node in nodes}

    requests = _requests(grad_req, arguments)
    trained = [node for node, request in zip(arguments, requests, strict=True) if request != "null"]
    return Executor(graph, ctx, allocated(arguments), allocated(trained), requests, allocated(states))


def refuse_options(method: str, **options: Any) -> None:
    if given := [name for name, value in options.items() if value]:
        raise MXNetError(located(f"{method}: {given[0]} is not supported."))
