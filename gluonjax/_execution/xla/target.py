"""Compiling a JAX function ahead of time, for one device."""

import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import jax

from gluonjax._compiler.lowering import numerics
from gluonjax._core import jaxprs
from gluonjax._core.context import Context, device_of, platform_of
from gluonjax._core.interrupts import held
from gluonjax._core.settings import Settings
from gluonjax._core.spec import abstract
from gluonjax._execution.xla import archive, gpu_options
from gluonjax._execution.xla.options import compile_program, compile_with, options_for


def replaying(traced: jax.stages.Traced) -> Callable[..., Any]:
    """The function that was traced, without its Python code."""

    def function(*arguments: Any) -> Any:
        leaves = jaxprs.jaxpr_as_fun(traced.jaxpr)(*jax.tree.leaves(arguments))
        return jax.tree.unflatten(jax.tree.structure(traced.out_info), leaves)

    return function


class Target:
    """A device, and JAX's settings for one program on it. A `plain` one has no tuning or placement."""

    def __init__(self, ctx: Context, wide: bool, settings: Settings, plain: bool = False) -> None:
        self.ctx, self.wide, self.settings, self._plain = ctx, wide, settings, plain
        self.platform = platform_of(ctx)
        self.tuned = self.platform == "cpu" and not plain and settings.tuned

    def numerics(self) -> AbstractContextManager[None]:
        """The settings to trace under. A backward pass keeps those of its forward pass."""
        return numerics(self.wide, self.platform, self.settings.matmul_precision)

    def trace(
        self,
        function: Callable[..., Any],
        arguments: Sequence[Any],
        donated: Sequence[int] = (),
        keep_unused: bool = False,
        places: Any = None,
    ) -> jax.stages.Traced:
        """Trace `function` on arguments that have shapes and dtypes. `places` are its results' shardings."""
        device = device_of(self.ctx)
        # Naming the device commits the results to it, but clutters text that is meant to be read.
        sharding: Any = jax.sharding.make_single_device_sharding(device)
        placement = {} if self._plain else {"in_shardings": sharding, "out_shardings": places or sharding}
        jitted = jax.jit(function, donate_argnums=tuple(donated), keep_unused=keep_unused, **placement)
        with self.numerics(), jax.default_device(device):
            return jitted.trace(*abstract(list(arguments)))

    def lower_traced(self, traced: jax.stages.Traced) -> jax.stages.Lowered:
        with self.numerics(), jax.default_device(device_of(self.ctx)):
            return traced.lower()

    def lower(
        self, function: Callable[..., Any], arguments: Sequence[Any], donated: Sequence[int] = ()
    ) -> jax.stages.Lowered:
        return self.lower_traced(self.trace(function, arguments, donated))

    def compile(
        self,
        lowered: jax.stages.Lowered,
        tiny: bool = False,
        name: str | None = None,
        arranged: bool = False,
        spares: int = 0,
        is_operator: bool = False,
    ) -> jax.stages.Compiled:
        """Calling the result is cheaper than calling `jit`, and never gives a tracer."""
        held.give_way()
        if self.platform == "gpu":
            return compile_with(lowered, gpu_options.options_for(lowered, is_operator))
        if not self.tuned:
            return lowered.compile()
        options = archive.kept(
            name, "options", lambda: json.dumps(options_for(lowered, tiny, arranged, spares)).encode()
        )
        return compile_program(lowered, json.loads(options))
