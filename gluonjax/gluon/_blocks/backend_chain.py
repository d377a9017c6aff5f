"""The backends that a block is optimized for, and the parameters that they have added."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from gluonjax._core.context import Context
from gluonjax._core.dtypes import as_dtype, is_float
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import modes, off_the_record
from gluonjax._core.nest import Nest
from gluonjax._graph.ir import AUXILIARY, Entry, Graph, Node
from gluonjax._runtime.cell import SYMBOLIC, Cell
from gluonjax._runtime.handle import Handle, version_of
from gluonjax._tracing.guards import Guarded
from gluonjax._tracing.trace import Binding
from gluonjax._tracing.traced import Traced
from gluonjax.gluon._parameters.parameter import Parameter, _OwnValue
from gluonjax.ndarray import NDArray
from gluonjax.symbol._backends import REGISTERED, ROLE, Backend, lookup_backend, run_backend


class Stage(NamedTuple):
    """A backend with its options."""

    backend: Backend
    options: Mapping[str, Any]

    def plain(self) -> tuple[Any, ...]:
        """The stage as pickles hold it. A backend is only named if it is built in, or cannot be pickled."""
        is_local = "<" in getattr(self.backend.function, "__qualname__", "")
        is_named = self.is_built_in or (is_local and REGISTERED.get(self.backend.name) == self.backend)
        return self.backend.name if is_named else tuple(self.backend), self.options

    @property
    def is_built_in(self) -> bool:
        return getattr(self.backend.function, "__module__", "").startswith("gluonjax.")

    @staticmethod
    def from_plain(backend: Any, options: Mapping[str, Any]) -> Stage:
        return Stage(lookup_backend(backend) if isinstance(backend, str) else Backend(*backend), options)


class Chain:
    """A backend, after the chain of those before it. Adding one leaves the earlier chain as it was."""

    def __init__(self, stage: Stage, earlier: Chain | None = None) -> None:
        self._stage, self._earlier = stage, earlier
        self._length: int = 1 if earlier is None else earlier._length + 1
        self._own: dict[str, Parameter] = {}
        """What this backend has added. A new trace finds them here by name."""
        self._replaced: dict[Parameter, int] = {}
        """The parameters that it took out of the graph, with the versions of their values then."""
        self._derived: dict[str, int] = {}
        """The versions of the values that it gave its own parameters."""
        self._outdated: set[str] = set()
        self._generation = 0
        self._results: Guarded[Traced] = Guarded()

    def _stages(self) -> list[Chain]:
        return [*([] if self._earlier is None else self._earlier._stages()), self]

    def plain(self) -> list[dict[str, Any]]:
        """The chain as pickles hold it."""
        self.generation()
        return [
            {
                "stage": each._stage.plain(),
                "own": each._own,
                "replaced": list(each._replaced),
                "unchanged": each._unchanged(),
                "outdated": sorted(each._outdated),
            }
            for each in self._stages()
        ]

    @staticmethod
    def from_plain(stages: Sequence[Mapping[str, Any]]) -> Chain | None:
        chain = None
        for plain in stages:
            chain = Chain(Stage.from_plain(*plain["stage"]), chain)
            chain._own, chain._outdated = dict(plain["own"]), set(plain["outdated"])
            chain._replaced = {param: _version(param) for param in plain["replaced"]}
            chain._derived = {name: _version(chain._own[name]) for name in plain["unchanged"]}
        return chain

    def _unchanged(self) -> list[str]:
        return [name for name, param in self._own.items() if self._derived.get(name) == _version(param)]

    def to_save(self) -> dict[str, Parameter]:
        """The added parameters that a file must hold: all but those that would be derived again."""
        self.generation()
        found: dict[str, Parameter] = {}
        for each in self._stages():
            derives = each._stage.is_built_in or each._stage.backend.inference_only
            left_out = each._outdated.union(each._unchanged() if derives else ())
            found |= {name: param for name, param in each._own.items() if name not in left_out}
        return {name: param for name, param in self.added.items() if found.get(name) is param}

    def keep(self, loaded: Container[Parameter]) -> None:
        """Values from a file stand, though the parameters that they were derived from were loaded too."""
        self.generation()
        for each in self._stages():
            each._outdated -= {name for name, param in each._own.items() if param in loaded}

    @property
    def added(self) -> dict[str, Parameter]:
        """The parameters that the backends have added and not taken out again."""
        earlier = {} if self._earlier is None else self._earlier.added
        return {name: param for name, param in earlier.items() if param not in self._replaced} | self._own

    def generation(self) -> int:
        """A number that grows when a parameter is written that a backend may have folded into others."""
        before = 0 if self._earlier is None else self._earlier.generation()
        written = any(_version(param) != seen for param, seen in self._replaced.items())
        if written or before > self._generation:
            self._generation = max(before, self._generation + 1)
            self._replaced = {param: _version(param) for param in self._replaced}
            self._outdated, self._results = set(self._own), Guarded()
        return self._generation

    def check_mode(self) -> None:
        if self._earlier is not None:
            self._earlier.check_mode()
        if not self._stage.backend.inference_only:
            return
        if modes.trace is not None:
            modes.trace.guards |= {"training", "recording"}
        if modes.training or modes.recording:
            raise MXNetError(
                located(
                    f"Backend {self._stage.backend.name!r} made this block fit for inference only, so it "
                    "cannot be recorded or trained. hybridize() goes back to its own graph and parameters."
                )
            )

    def resume(self, nest: Nest, arrays: Sequence[Handle], ctx: Context) -> Traced | None:
        """The result for these arguments, if this chain or an earlier one has had their trace."""
        self.generation()
        known = self._results.find(nest, arrays, ctx)
        if known is None and self._earlier is not None:
            earlier = self._earlier.resume(nest, arrays, ctx)
            return earlier and self._extend(earlier, nest, arrays, ctx)
        return known

    def apply(self, traced: Traced, nest: Nest, arrays: Sequence[Handle], ctx: Context) -> Traced:
        """Put a block's own trace through every backend."""
        if self._earlier is not None:
            traced = self._earlier.apply(traced, nest, arrays, ctx)
        return self._extend(traced, nest, arrays, ctx)

    def _extend(self, traced: Traced, nest: Nest, arrays: Sequence[Handle], ctx: Context) -> Traced:
        old = traced.graph
        if repeated := [
            name for name, count in Counter(node.name for node in old.inputs).items() if count > 1
        ]:
            raise MXNetError(
                located(f"A backend finds variables by name, but two are named {repeated[0]!r}.")
            )
        known = {
            node.name: (node, binding) for node, binding in zip(old.inputs, traced.bindings, strict=True)
        }
        with off_the_record():
            values = {n: NDArray._alias(v) for n, v in zip(known, traced.inputs(arrays, ctx), strict=True)}
        states = {node.name for node in old.auxiliary}
        args, aux = ({n: v for n, v in values.items() if (n in states) == kind} for kind in (False, True))
        marked = Graph(
            old.substitute(
                {node: Entry(_with_role(node, b, node.name in states)) for node, b in known.values()}
            )
        )
        new, args, aux = run_backend(
            self._stage.backend, marked, args, aux, self._stage.options, self._length - 1
        )

        contexts = next((b.owner.list_ctx() for b in traced.bindings if b.owner is not None), [ctx])
        written = [old.inputs[at].name for at in traced.written]
        changed = {
            name: value
            for name, value in (args | aux).items()
            if value is not values.get(name)
            and not (name in known and isinstance(known[name][1].source, int))
        }
        kept = {name: pair for name, pair in known.items() if name in written or name in args or name in aux}
        for name, value in changed.items():
            param = self._parameter(name, value, name in aux, contexts)
            kept[name] = (param._node(), Binding(Cell(None, SYMBOLIC), param.data, param))
        owners = {binding.owner for _, binding in kept.values()}
        gone = [b.owner for b in traced.bindings if b.owner is not None and b.owner not in owners]
        self._replaced.update({param: _version(param) for param in gone})

        outputs = new.substitute({node: Entry(kept[node.name][0]) for node in new.variables})
        graph = Graph(outputs, [node for node, _ in kept.values()])
        bindings = [binding for _, binding in kept.values()]
        positions = tuple(map(list(kept).index, written))
        result = replace(traced, graph=graph, written=positions, bindings=bindings, calls=())
        return self._results.add(nest, arrays, ctx, result, result)

    def _parameter(self, name: str, value: NDArray, is_state: bool, contexts: Sequence[Context]) -> Parameter:
        """The parameter of this name that the backend added before, or a new one."""
        param = self._own.get(name)
        if param is None or (param.shape, as_dtype(param.dtype)) != (value.shape, value.dtype):
            trained = is_float(as_dtype(value.dtype)) and not (is_state or self._stage.backend.inference_only)
            param = self._own[name] = Parameter(
                name, shape=value.shape, dtype=value.dtype, differentiable=trained
            )
            param._annotations = {AUXILIARY: "1"} if is_state else None
        elif name not in self._outdated:
            return param
        param.init = _OwnValue(value)
        param._set_value(value, contexts)
        self._outdated.discard(name)
        self._derived[name] = _version(param)
        return param


def _version(param: Parameter) -> int:
    return version_of(param._values()[0])


def _with_role(node: Node, binding: Binding, is_state: bool) -> Node:
    """Tell a backend which variables change with every call, and which never do."""
    if binding.owner is None:
        return node.replace(annotations={**node.annotations, ROLE: "input"})
    fixed = not (binding.owner._differentiable or is_state)
    return node.replace(annotations={**node.annotations, ROLE: "constant"}) if fixed else node
