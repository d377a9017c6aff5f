"""An optax transformation as an optimizer. It sees the parameters as one dict, by attribute path."""

import warnings
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from gluonjax._core.cache import BoundedCache
from gluonjax._core.dtypes import is_wide
from gluonjax._core.errors import MXNetError, located, user_stacklevel
from gluonjax._core.sparse import RowSparse, dense
from gluonjax._core.spec import Spec
from gluonjax._execution.program import Program, with_slots
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._ops import Operator
from gluonjax._ops.attributes import Real
from gluonjax._ops.updates.adagrad import add_rows
from gluonjax._ops.updates.common import stored_like
from gluonjax._runtime.dispatch import copy_to, invoke
from gluonjax._runtime.handle import Handle, spec_of
from gluonjax.ndarray import NDArray
from gluonjax.optimizer._fused import FusedOptimizer
from gluonjax.optimizer._plans import Plan

_RECIPES = 64
"""With `ignore_stale_grad`, each step may update another set of weights."""


def is_transformation(candidate: Any) -> bool:
    return hasattr(candidate, "init") and hasattr(candidate, "update")


def takes_sparse_gradients(transformation: Any) -> bool:
    return getattr(transformation.update, "takes_row_sparse", False)


def _operator(function: Any, count: int) -> Operator:
    """One whose outputs are whatever the function gives."""
    unknown = lambda attrs, inputs, outputs: None  # noqa: E731
    return Operator("optax", function, outputs=lambda attrs: count, shape=unknown, dtype=unknown, sparse=True)


def _paths(tree: Any) -> list[Any]:
    return [path for path, _ in jax.tree.leaves_with_path(tree.unflatten(range(tree.num_leaves)))]


def _carried_over(old: Handle | None, blank: Handle) -> Handle:
    wanted = spec_of(blank)
    if old is None or (spec_of(old).shape, spec_of(old).dtype) != (wanted.shape, wanted.dtype):
        return blank
    return copy_to(old, wanted.ctx, NDArray)


class _Recipe:
    """The update of the weights with these names. The others get a gradient of zeros."""

    def __init__(self, transformation: Any, specs: dict[str, Spec], tree: Any, names: Sequence[str]) -> None:
        count = len(names)

        def update(*arrays: Any, scale: Real) -> list[Any]:
            old, given = dict(zip(names, arrays, strict=False)), arrays[count : 2 * count]
            zeros = {
                name: jnp.zeros(spec.shape, spec.dtype) for name, spec in specs.items() if name not in old
            }
            grads = given if takes_sparse_gradients(transformation) else map(dense, given)
            scaled = [
                g.with_values(g.values * scale.astype(g.dtype))
                if isinstance(g, RowSparse)
                else dense(g) * scale.astype(g.dtype)
                for g in grads
            ]
            params = zeros | {name: dense(value) for name, value in old.items()}
            before = arrays[2 * count :]
            steps, state = transformation.update(
                zeros | dict(zip(names, scaled, strict=True)), tree.unflatten(before), params
            )
            new = (
                add_rows(params[n], steps[n]) if isinstance(steps[n], RowSparse) else params[n] + steps[n]
                for n in names
            )
            after = [
                jnp.asarray(b).astype(a.dtype) for a, b in zip(before, jax.tree.leaves(state), strict=True)
            ]
            return [*map(stored_like, old.values(), new), *after]

        self._op, self._state_count = _operator(update, count + tree.num_leaves), tree.num_leaves

    def build(
        self, weights: Sequence[Entry], grads: Sequence[Entry], slots: list[Any]
    ) -> tuple[list[Node], list[Entry]]:
        states = [variable("state") for _ in range(self._state_count)]
        given = with_slots(self._op, {"scale": 0}, slots)
        return states, Node(self._op, [*weights, *grads, *map(Entry, states)], given).outputs


class OptaxOptimizer(FusedOptimizer):
    """What `Trainer` makes of a transformation. Its one state covers all parameters."""

    sees_paths = False
    """It is false for what gluonjax 0.1 saved, whose leaves are in the order of the parameters' names."""

    def __init__(self, transformation: Any) -> None:
        super().__init__()
        self.transformation, self.sees_paths = transformation, True
        self.state_arrays: list[Handle] = []
        """The leaves of the transformation's state."""
        self._specs: dict[str, Spec] = {}
        self._tree: Any = None
        self._recipes: BoundedCache[tuple[str, ...], _Recipe] = BoundedCache(_RECIPES)
        self._warned = False

    @property
    def learning_rate(self) -> float:
        raise UserWarning("An optax transformation keeps its learning rate to itself.")

    def set_learning_rate(self, lr: float) -> None:
        raise UserWarning(
            "set_learning_rate cannot change an optax transformation. Give it an optax schedule."
        )

    def __deepcopy__(self, memo: Any) -> "OptaxOptimizer":
        twin = object.__new__(OptaxOptimizer)
        vars(twin).update(vars(self), _index_update_count=dict(self._index_update_count))
        twin.state_arrays = [copy_to(each, None, NDArray) for each in self.state_arrays]
        return twin

    def path_of(self, index: int) -> str:
        """What the transformation calls a parameter: its attribute path or, if it has none, its name."""
        paths = getattr(self.param_dict, "paths", None)
        return (paths().get(index) if paths else None) or self.param_dict[index].name

    def from_order_of_names(self, leaves: list[Handle]) -> list[Handle]:
        """Leaves that were sorted by the parameters' names, in the order of the present state."""
        if len(leaves) != self._tree.num_leaves:
            return leaves
        names = {self.path_of(at): param.name for at, param in self.param_dict.items()}

        def is_of_parameters(node: Any) -> bool:
            return isinstance(node, dict) and node.keys() == self._specs.keys()

        def by_name(node: Any) -> Any:
            return {names[path]: each for path, each in node.items()} if is_of_parameters(node) else node

        positions = self._tree.unflatten(range(len(leaves)))
        order = jax.tree.leaves(jax.tree.map(by_name, positions, is_leaf=is_of_parameters))
        return [leaves[at] for at in np.argsort(order)]

    def ensure_state(self) -> None:
        """Start the state, or fit it to other trained parameters. Leaves that still fit keep their values."""
        trained = {at: p for at, p in self.param_dict.items() if p.grad_req != "null" and p._data is not None}
        arrays = {self.path_of(at): param._data[0] for at, param in trained.items()}
        if len(arrays) < len(trained):
            raise MXNetError(located("optax finds parameters by name, but two of them have the same one."))
        specs = {
            name: Spec(s.shape, s.dtype, s.ctx)
            for name, s in zip(arrays, map(spec_of, arrays.values()), strict=True)
        }
        if specs == self._specs and self.sees_paths:
            return

        def start(*values: Any) -> Any:
            return self.transformation.init(dict(zip(arrays, map(dense, values), strict=True)))

        known = dict(zip(_paths(self._tree), self.state_arrays, strict=True)) if self._specs else {}
        with jax.enable_x64(any(is_wide(spec.dtype) for spec in specs.values())):
            self._tree = jax.tree.structure(jax.eval_shape(start, *(s.abstract() for s in specs.values())))
        op = _operator(
            lambda *values: [jnp.asarray(a) for a in jax.tree.leaves(start(*values))], self._tree.num_leaves
        )
        inputs = [variable(name) for name in arrays]
        program = Program(Graph(Node(op, map(Entry, inputs)).outputs, inputs))
        blanks = invoke(program, list(arrays.values()), (), NDArray)
        self._specs, self._recipes = specs, BoundedCache(_RECIPES)
        if not self.sees_paths and len(self.state_arrays) == len(blanks):
            known = dict(zip(_paths(self._tree), self.from_order_of_names(self.state_arrays), strict=True))
        self.state_arrays = list(map(_carried_over, map(known.get, _paths(self._tree)), blanks))
        self.sees_paths = True

    def _plan(
        self,
        keys: Sequence[Any],
        weights: Sequence[Any],
        grad_stypes: Sequence[str],
        states: Any,
        mixed: bool,
    ) -> Plan:
        self._update_count(list(keys))
        params = [self.param_dict[key] for key in keys]
        if scaled := [param.name for param in params if param.lr_mult != 1 or param.wd_mult != 1]:
            problem = f"optax does not know the lr_mult or wd_mult of '{scaled[0]}'"
            raise MXNetError(located(f"{problem}. Use optax.multi_transform, or a mask."))
        if "row_sparse" in grad_stypes and not (self._warned or takes_sparse_gradients(self.transformation)):
            self._warned = True
            message = "optax needs dense gradients, so each step makes a dense copy of a row_sparse one."
            warnings.warn(
                f"{message} Give the table a group of its own, with 'adagrad'.", stacklevel=user_stacklevel()
            )
        self.ensure_state()
        names = tuple(map(self.path_of, keys))
        if (recipe := self._recipes.get(names)) is None:
            recipe = self._recipes.add(names, _Recipe(self.transformation, self._specs, self._tree, names))
        return Plan(recipe, [self.rescale_grad], self.state_arrays)
