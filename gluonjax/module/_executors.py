"""A module's arrays, and an executor for each context, which takes a slice of each batch."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

from gluonjax import ndarray
from gluonjax._core.context import Context, cpu
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.text import printable
from gluonjax._formats.arrays import STORAGE_TYPES
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._graph.passes.probes import csr_sources, used_whole
from gluonjax._graph.passes.square_sums import fuse_square_sums
from gluonjax.gluon._parameters.copies import mean_of_copies
from gluonjax.io import DataDesc
from gluonjax.ndarray import NDArray
from gluonjax.symbol import Symbol
from gluonjax.symbol._executor import Executor, _solve, _zeros, resized


@dataclass
class Store:
    """Parameters and auxiliary states, which modules may share. Lists have an item for each context."""

    arg_params: dict[str, NDArray] = field(default_factory=dict)
    aux_params: dict[str, NDArray] = field(default_factory=dict)
    """These two are what the user sees, on the CPU."""
    arrays: dict[str, list[NDArray]] = field(default_factory=dict)
    grads: dict[str, list[NDArray]] = field(default_factory=dict)
    states: dict[str, list[NDArray]] = field(default_factory=dict)
    """The largest arrays so far of `state_names`, which outlast a new shape of batch and a new bucket."""
    outdated: bool = False
    """Whether training has changed `arrays` since the user's copies were made."""

    def fetch(self) -> None:
        if not self.outdated:
            return
        for name, value in (*self.arg_params.items(), *self.aux_params.items()):
            if name in self.arrays:
                mean_of_copies(self.arrays[name]).copyto(value)
        self.outdated = False

    def states_like(self, name: str, blanks: list[NDArray]) -> list[NDArray]:
        """Arrays like `blanks`, on the memory that this state has had so far if it fits there."""
        found = list(map(resized, self.states.get(name, blanks), blanks))
        self.states[name] = [
            new if new is blank else old
            for old, new, blank in zip(self.states.get(name, blanks), found, blanks, strict=True)
        ]
        return found

    def send(self, values: Mapping[str, NDArray]) -> None:
        """Copy values to every context: all of them or, if one does not fit, none."""
        for name, value in values.items():
            if value.shape != (shape := self.arrays[name][0].shape):
                raise MXNetError(
                    located(f"{printable(name)} has shape {shape}, but the given value has {value.shape}.")
                )
        for name, value in values.items():
            for array in self.arrays[name]:
                value.copyto(array)


def total(parts: Sequence[NDArray]) -> NDArray:
    return parts[0] if len(parts) == 1 else ndarray.add_n(*(p.as_in_context(parts[0].context) for p in parts))


def _stype(node: Node) -> str:
    return STORAGE_TYPES[max(int(node.annotations.get("__storage_type__", 0)), 0)]


def slices_by_load(batch_size: int, work_load_list: Sequence[float]) -> list[slice]:
    """The part of a batch for each context, in proportion to its number in the list."""
    loads = work_load_list
    sizes = [round(load * batch_size / sum(loads)) for load in loads]
    ends = [min(end, batch_size) for end in accumulate(sizes[:-1], initial=0)] + [batch_size]
    if any(start >= stop for start, stop in pairwise(ends)):
        raise ValueError(
            located(f"A batch of {batch_size} is too small to be split over {len(loads)} contexts.")
        )
    return [slice(*pair) for pair in pairwise(ends)]


def descriptions(shapes: Any) -> list[DataDesc]:
    return [each if isinstance(each, DataDesc) else DataDesc(*each) for each in shapes or ()]


def requests_of(grad_req: Any, wanted: Sequence[str], arguments: Sequence[str]) -> dict[str, str]:
    """Each argument's request, from one for all that are `wanted`, a dict of exceptions, or a list."""
    if isinstance(grad_req, str):
        return dict.fromkeys(wanted, grad_req)
    if isinstance(grad_req, Mapping):
        return {**dict.fromkeys(wanted, "write"), **grad_req}
    if len(grad_req) != len(arguments):
        raise ValueError(located(f"A list as grad_req needs an item for each of {arguments}."))
    return dict(zip(arguments, grad_req, strict=True))


def _arrays(known: Sequence[DataDesc], parts: Sequence[Any], kind: str) -> Iterable[tuple[Any, ...]]:
    """Each description, followed by its "data" or "label" array in each part of a batch."""
    return zip(known, *(getattr(part, kind) or () for part in parts), strict=False)


def described(known: Sequence[DataDesc], parts: Sequence[Any], kind: str) -> list[DataDesc]:
    """`known`, with the shapes of a batch that may come in a part for each context."""
    found = []
    for old, *arrays in _arrays(known, parts, kind):
        shape, axis = list(arrays[0].shape), DataDesc.get_batch_axis(old.layout)
        if axis >= 0:
            shape[axis] = sum(each.shape[axis] for each in arrays)
        found.append(DataDesc(old.name, tuple(shape), old.dtype, old.layout))
    return found


class ExecutorGroup:
    """`requests` has the `grad_req` of each argument. Parameters and auxiliary states live in `store`."""

    def __init__(
        self,
        symbol: Symbol,
        contexts: Sequence[Context],
        loads: Sequence[float],
        store: Store,
        param_names: Sequence[str],
        state_names: Sequence[str],
        requests: Mapping[str, str],
    ) -> None:
        self.symbol, self.contexts, self.store = symbol, contexts, store
        self.param_names, self.aux_names = param_names, symbol.list_auxiliary_states()
        self.arg_names, self._state_names = symbol.list_arguments(), state_names
        self._loads, self._requests, self._graph = loads, requests, symbol._graph()
        self.output_names = symbol.list_outputs()
        self.output_axes = [
            DataDesc.get_batch_axis(entry.node.annotations.get("__layout__")) for entry in self._graph.outputs
        ]
        self.execs: list[Executor] = []

    def bind(self, inputs: Sequence[DataDesc]) -> None:
        """Make executors for `inputs`, the DataDescs of data and labels, around the arrays of the store."""
        axes = {each.name: DataDesc.get_batch_axis(each.layout) for each in inputs}
        sizes = [each.shape[axes[each.name]] for each in inputs if axes[each.name] >= 0]
        several = len(self.contexts) > 1
        if several and len(set(sizes)) != 1:
            raise AssertionError(located(f"To be split over contexts, inputs need one batch size: {inputs}."))
        batch_size = sizes[0] if sizes else 1
        slices = slices_by_load(batch_size, self._loads)
        variables = {node.name: node for node in self._graph.variables}
        inputs, all_facts = [each for each in inputs if each.name in variables], []
        for part in slices:
            shapes = {each.name: list(each.shape) for each in inputs}
            for name, shape in shapes.items():
                if several and axes[name] >= 0:
                    shape[axes[name]] = part.stop - part.start
            all_facts.append(_solve(self._graph, shapes, {each.name: each.dtype for each in inputs}))
        arrays, grads = self._allocate(variables, all_facts)
        for name in self._state_names:
            arrays[name] = self.store.states_like(name, arrays[name])
        execs = []
        for at, ctx in enumerate(self.contexts):
            own, own_grads = ({name: parts[at] for name, parts in each.items()} for each in (arrays, grads))
            execs.append(Executor(self._graph, ctx, own, own_grads, self._requests, own))
            if self.execs:
                execs[at]._take_over(self.execs[at])
        for name in (*self.param_names, *self.aux_names):
            self.store.arrays[name] = arrays[name]
            self.store.grads |= {name: grads[name]} if name in grads else {}
        self.execs, self.batch_size, self.slices, self.axes = execs, batch_size, slices, axes

    def _allocate(self, variables: Mapping[str, Node], all_facts: Sequence[Any]) -> tuple[Any, Any]:
        matrices = {node for node in variables.values() if _stype(node) == "csr"}
        graph = fuse_square_sums(Graph(self._graph.outputs))
        dense = used_whole(graph, csr_sources(graph, matrices))
        kept, arrays, grads = {*self.param_names, *self.aux_names}, {}, {}
        for name, node in variables.items():
            facts = [each[Entry(node)] for each in all_facts]
            old = self.store.arrays.get(name) if name in kept else None
            if old is not None and old[0].shape != facts[0].shape:
                # A label that `label_names` leaves out counts as a parameter, yet follows the batch.
                if not name.endswith("label"):
                    shapes = f"{facts[0].shape} for these inputs, but has {old[0].shape}"
                    raise MXNetError(
                        located(f"The parameter {printable(name)} would need the shape {shapes}.")
                    )
                old = None
                self.store.arg_params[name] = _zeros(facts[0], name, cpu())
            pairs = list(zip(facts, self.contexts, strict=True))
            arrays[name] = old or [_zeros(fact, name, ctx, _stype(node)) for fact, ctx in pairs]
            if self._requests.get(name, "null") != "null":
                stype = "default" if node in dense else "row_sparse"
                grads[name] = (old and self.store.grads.get(name)) or [
                    _zeros(fact, name, ctx, stype) for fact, ctx in pairs
                ]
        return arrays, grads

    @property
    def param_arrays(self) -> list[list[NDArray]]:
        """For each parameter, its array on each context."""
        return [[each.arg_dict[name] for each in self.execs] for name in self.param_names]

    @property
    def grad_arrays(self) -> list[list[NDArray | None]]:
        """For each parameter, its gradient on each context, or None where it has none."""
        return [[each.grad_dict[name] for each in self.execs] for name in self.param_names]

    @property
    def aux_arrays(self) -> list[list[NDArray]]:
        """For each auxiliary state, its array on each context."""
        return [[each.aux_dict[name] for each in self.execs] for name in self.aux_names]

    def output_shapes(self) -> list[tuple[str, tuple[int, ...]]]:
        """Each output's name, and its shape for the whole batch."""
        found = []
        for at, (name, axis) in enumerate(zip(self.output_names, self.output_axes, strict=True)):
            first, *others = (list(each.outputs[at].shape) for each in self.execs)
            if others and axis >= 0:
                first[axis] += sum(shape[axis] for shape in others)
            found.append((name, tuple(first)))
        return found

    def split(self, array: Any, axis: int) -> list[Any]:
        """The part of `array` for each context, cut along `axis`. With -1, each gets the whole."""
        if len(self.execs) == 1 or axis < 0:
            return [array] * len(self.execs)
        return [array.slice_axis(axis, s.start, s.stop) if axis else array[s] for s in self.slices]

    def load(self, name: str, parts: Sequence[Any]) -> None:
        """Copy `parts`, one for each context, into the argument `name`."""
        for executor, part in zip(self.execs, parts, strict=True):
            if (target := executor.arg_dict.get(name)) is None:
                continue  # a label that the graph does not read
            if part.shape != target.shape and part.size == target.size:
                part = part.reshape(target.shape)
            target[:] = part

    def load_batch(self, known: Sequence[DataDesc], parts: Sequence[Any], kind: str, sliced: bool) -> None:
        """Copy the data or the labels of a batch into the executors.

        Args:
            known: the DataDescs of those arrays.
            parts: a list with the DataBatch or, if `sliced`, with one for each context.
            kind: "data" or "label".
            sliced: whether the batch is cut into those parts already.
        """
        for each, *arrays in _arrays(known, parts, kind):
            self.load(each.name, arrays if sliced else self.split(arrays[0], self.axes.get(each.name, 0)))

    def backward(self, out_grads: Sequence[Any]) -> None:
        """Compute the gradients, from `out_grads`, which has one for each output that is not a loss."""
        parts = [self.split(*pair) for pair in zip(out_grads, self.output_axes, strict=False)]
        for at, executor in enumerate(self.execs):
            heads = [each[at] for each in parts]
            executor.backward(heads + [None] * (len(executor.outputs) - len(heads)))

    def feed_metric(self, eval_metric: Any, names: Sequence[str], labels: Any, pre_sliced: bool) -> None:
        """Update `eval_metric` with each context's outputs, and its part of the `labels` called `names`.

        With `pre_sliced`, `labels` has a list for each context already.
        """
        if not pre_sliced:
            names = names or [f"label{at}" for at in range(len(labels or ()))]
            parts = [self.split(a, self.axes.get(n, 0)) for n, a in zip(names, labels or (), strict=False)]
            labels = [[each[at] for each in parts] for at in range(len(self.execs))]
        for executor, own in zip(self.execs, labels, strict=True):
            outputs = dict(zip(self.output_names, executor.outputs, strict=True))
            eval_metric.update_dict(dict(zip(names, own, strict=False)), outputs)

    def gradients_of(self, names: Sequence[str], merge: bool) -> list[Any]:
        """The gradients of the inputs `names`: joined if `merge`, or else as each context's part."""
        parts = [[each.grad_dict[name] for name in names] for each in self.execs]
        return self.gather(parts, [self.axes[name] for name in names], merge)

    def states(self, merge: bool) -> list[Any]:
        """The arrays of the states: joined if `merge`, or else as each context's part."""
        parts = [[each.arg_dict[name] for name in self._state_names] for each in self.execs]
        return self.gather(parts, [0] * len(self._state_names), merge)

    def set_states(self, states: Any = None, value: Any = None) -> None:
        """Set the states to `states`, as `get_states` gives them, or fill them with the number `value`."""
        if (states is None) == (value is None):
            raise AssertionError(located("set_states takes either states or value."))
        if states is None:
            for array in (each for parts in self.states(False) for each in parts):
                array[:] = value
            return
        for name, state in zip(self._state_names, states, strict=False):
            self.load(name, state if isinstance(state, list) else self.split(state, 0))

    def gather(self, parts: Sequence[Sequence[NDArray]], axes: Sequence[int], merge: bool) -> list[Any]:
        """Regroup `parts`, a list of arrays for each context, into a list with an item for each array.

        With `merge` an item is joined along its entry of `axes`. Otherwise it is a list of the parts.
        """
        groups = [list(group) for group in zip(*parts, strict=True)]
        if not merge:
            return groups
        return [
            group[0]
            if len(group) == 1 or axis < 0
            else ndarray.concat(*(each.as_in_context(group[0].context) for each in group), dim=axis)
            for group, axis in zip(groups, axes, strict=True)
        ]
