"""Where on a mesh each parameter, and each optimizer state, is kept."""

import math
from collections.abc import Mapping
from typing import Any

from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from gluonjax._core.errors import MXNetError, located
from gluonjax._runtime.handle import spec_of, storage_of
from gluonjax.gluon._parameters.parameter import Parameter
from gluonjax.gluon._training.rules import first_matches
from gluonjax.gluon._training.state import TrainState

Rules = Mapping[str | Parameter, PartitionSpec]


def _axes(entry: Any) -> tuple[Any, ...]:
    return () if entry is None else entry if isinstance(entry, tuple) else (entry,)


class Partition:
    """A mesh and the user's rules. The first rule that matches a parameter counts."""

    def __init__(self, mesh: Any, rules: Rules | None, state: TrainState) -> None:
        if not isinstance(mesh, Mesh) or not mesh.axis_names:
            example = "jax.make_mesh((jax.device_count(),), ('data',))"
            raise TypeError(located(f"mesh must be a jax.sharding.Mesh, such as {example}, not {mesh!r}."))
        if not isinstance(rules, Mapping | None):
            raise TypeError(located(f"partition must be a dict from names to PartitionSpecs, not {rules!r}."))
        # Operators carry no sharding rules, so XLA works them out whatever the axes' types were.
        self.mesh = Mesh(mesh.devices, mesh.axis_names, axis_types=(AxisType.Auto,) * len(mesh.axis_names))
        self.everywhere = NamedSharding(self.mesh, PartitionSpec())
        self.batch = NamedSharding(self.mesh, PartitionSpec(mesh.axis_names[0]))
        self._rules, self._state = dict(rules or {}), state
        for key, spec in self._rules.items():
            self._check_rule(key, spec)
        specs, found = (
            list(self._rules.values()),
            first_matches(self._rules, state.params, state.given, "partition rule"),
        )
        self._specs = {state.params[at]: specs[rule] for at, rule in found.items()}
        self._known: dict[Parameter, NamedSharding] = {}

    @property
    def has_rules(self) -> bool:
        return bool(self._rules)

    def _check_rule(self, key: Any, spec: Any) -> None:
        if not isinstance(key, str | Parameter) or not isinstance(spec, PartitionSpec):
            problem = "A partition rule maps a pattern or a Parameter to a jax.sharding.PartitionSpec"
            raise TypeError(located(f"{problem}, not {key!r} to {spec!r}."))
        used = [axis for entry in spec for axis in _axes(entry)]
        if len(set(used)) < len(used) or not set(used) <= set(self.mesh.axis_names):
            problem = f"The partition rule for {key!r} is {spec}, but it may name each of the mesh's axes"
            raise ValueError(located(f"{problem} {self.mesh.axis_names} once, and no other."))

    def of(self, param: Parameter) -> NamedSharding:
        """The sharding of a parameter whose shape is known."""
        if param not in self._known:
            spec = self._specs.get(param, PartitionSpec())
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

    def by_cell(self) -> dict[int, NamedSharding]:
        """The shardings that are not replicated, by the `id` of the array's cell."""
        if not self._rules:
            return {}
        found = {id(storage_of(p._data[0])): self.of(p) for p in self._state.params if p._data is not None}
        for array, owner in self._state.states_with_owners():
            found[id(storage_of(array))] = self.following(owner, spec_of(array).shape)
        return {key: sharding for key, sharding in found.items() if not sharding.is_fully_replicated}
