"""Where on a mesh each parameter, and each optimizer state, is kept."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import jax
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from gluonjax._core.errors import MXNetError, located
from gluonjax._runtime.handle import Handle, spec_of
from gluonjax.gluon._parameter import Parameter
from gluonjax.gluon._parameter_dict import ParameterDict
from gluonjax.optimizer._fused import _leaves
from gluonjax.optimizer._optax import OptaxOptimizer

if TYPE_CHECKING:
    from gluonjax.gluon.trainer import Trainer

Rules = Mapping[str | Parameter, PartitionSpec]


def _axes(entry: Any) -> tuple[Any, ...]:
    return () if entry is None else entry if isinstance(entry, tuple) else (entry,)


def states_with_owners(trainer: Trainer) -> Iterable[tuple[Handle, Parameter | None]]:
    """Every array of the optimizer's state, and the parameter that it is for."""
    for index, state in trainer._states.items():
        yield from ((each, trainer._params[index]) for each in _leaves([state]) if isinstance(each, Handle))
    optimizer = trainer._optimizer
    if isinstance(optimizer, OptaxOptimizer) and optimizer.state_arrays:
        named = {param.name: param for param in trainer._params}
        for path, array in jax.tree.leaves_with_path(optimizer._tree.unflatten(optimizer.state_arrays)):
            yield array, named.get(getattr(path[-1], "key", "") if path else "")


class Partition:
    """A mesh and the user's rules. The first rule that matches a parameter counts."""

    def __init__(self, mesh: Any, rules: Rules | None, trainer: Trainer) -> None:
        if not isinstance(mesh, Mesh) or not mesh.axis_names:
            example = "jax.make_mesh((jax.device_count(),), ('data',))"
            raise TypeError(located(f"mesh must be a jax.sharding.Mesh, such as {example}, not {mesh!r}."))
        if not isinstance(rules, Mapping | None):
            raise TypeError(located(f"partition must be a dict from names to PartitionSpecs, not {rules!r}."))
        # Operators carry no sharding rules, so XLA works them out whatever the axes' types were.
        self.mesh = Mesh(mesh.devices, mesh.axis_names, axis_types=(AxisType.Auto,) * len(mesh.axis_names))
        self.everywhere = NamedSharding(self.mesh, PartitionSpec())
        self.batch = NamedSharding(self.mesh, PartitionSpec(mesh.axis_names[0]))
        self._rules = dict(rules or {})
        given = trainer._given
        paths = given._by_path() if isinstance(given, ParameterDict) else given
        self._paths = {param: path for path, param in paths.items() if isinstance(path, str)}
        for key, spec in self._rules.items():
            self._check_rule(key, spec, trainer._params)
        self._known: dict[Parameter, NamedSharding] = {}

    @property
    def has_rules(self) -> bool:
        return bool(self._rules)

    def _matches(self, key: str | Parameter, param: Parameter) -> bool:
        if isinstance(key, Parameter):
            return key is param
        return any(re.fullmatch(key, name) for name in (param.name, self._paths.get(param, param.name)))

    def _check_rule(self, key: Any, spec: Any, params: list[Parameter]) -> None:
        if not isinstance(key, str | Parameter) or not isinstance(spec, PartitionSpec):
            problem = "A partition rule maps a pattern or a Parameter to a jax.sharding.PartitionSpec"
            raise TypeError(located(f"{problem}, not {key!r} to {spec!r}."))
        used = [axis for entry in spec for axis in _axes(entry)]
        if len(set(used)) < len(used) or not set(used) <= set(self.mesh.axis_names):
            problem = f"The partition rule for {key!r} is {spec}, but it may name each of the mesh's axes"
            raise ValueError(located(f"{problem} {self.mesh.axis_names} once, and no other."))
        try:
            matched = any(self._matches(key, param) for param in params)
        except re.error as error:
            raise ValueError(
                located(f"The partition rule {key!r} is no regular expression: {error}.")
            ) from None
        if not matched:
            names = ", ".join(param.name for param in params[:8]) + ", ..." * (len(params) > 8)
            problem = f"The partition rule {key!r} matches the whole name of none of the trainer's parameters"
            raise ValueError(located(f"{problem}: {names}."))

    def of(self, param: Parameter) -> NamedSharding:
        """The sharding of a parameter whose shape is known."""
        if param not in self._known:
            specs = (spec for key, spec in self._rules.items() if self._matches(key, param))
            spec = next(specs, PartitionSpec())
            self._check_fit(param, spec)
            self._known[param] = NamedSharding(self.mesh, spec)
        return self._known[param]

    def _check_fit(self, param: Parameter, spec: PartitionSpec) -> None:
        subject = f"Parameter {param.name!r} of shape {param.shape} cannot be partitioned by {spec}"
        if len(spec) > len(param.shape):
            raise MXNetError(located(f"{subject}, which is for {len(spec)} axes."))
        if len(spec) and param._stype == "csr":
            raise MXNetError(located(f"{subject}: partitioning a csr parameter is not supported."))
        for axis, (size, entry) in enumerate(zip(param.shape, spec, strict=False)):
            parts = math.prod(self.mesh.shape[name] for name in _axes(entry))
            if size % parts:
                problem = f"{size} does not divide over {parts} devices"
                advice = f"Give axis {axis} a size of {size + -size % parts}"
                raise MXNetError(located(f"{subject}: {problem}. {advice}."))

    def following(self, param: Parameter | None, shape: tuple[int, ...]) -> NamedSharding:
        """The sharding of a state: its parameter's, on the axes that are as long as the parameter's."""
        if param is None or len(shape) != len(param.shape):
            return self.everywhere
        sharding = self.of(param)
        if shape == tuple(param.shape):
            return sharding
        axes = zip(sharding.spec, shape, param.shape, strict=False)
        return NamedSharding(self.mesh, PartitionSpec(*(name if a == b else None for name, a, b in axes)))

    def by_cell(self, trainer: Trainer) -> dict[int, NamedSharding]:
        """The shardings that are not replicated, by the `id` of the array's cell."""
        if not self._rules:
            return {}
        found = {id(p._data[0]._cell): self.of(p) for p in trainer._params if p._data is not None}
        for array, owner in states_with_owners(trainer):
            found[id(array._cell)] = self.following(owner, spec_of(array).shape)
        return {key: sharding for key, sharding in found.items() if not sharding.is_fully_replicated}
