"""Compiling a JAX function ahead of time, for one device."""

import json
import os
from collections.abc import Callable, Sequence
from typing import Any

import jax

from gluonjax._compiler import archive, cpu, profiled
from gluonjax._compiler.lowering import numerics
from gluonjax._core.context import Context, device_of, platform_of
from gluonjax._core.interrupts import held
from gluonjax._core.spec import abstract

Compiled = Callable[..., Any]


def tuning_is_on() -> bool:
    """`GLUONJAX_PLAIN=1` turns the tuned CPU lowerings off, for programs compiled from then on."""
    return os.environ.get("GLUONJAX_PLAIN", "0") in ("", "0")


class Target:
    """A device, and JAX's settings for one program on it."""

    def __init__(self, ctx: Context, wide: bool, plain: bool = False) -> None:
        self.ctx, self.wide, self.platform = ctx, wide, platform_of(ctx)
        self._plain = plain
        self.label, self.is_operator = "derived weights", False
        """What a profile calls its programs."""
        self.tuned = self.platform == "cpu" and not plain and tuning_is_on()

    def lower(
        self, function: Callable[..., Any], arguments: Sequence[Any], donated: Sequence[int] = ()
    ) -> jax.stages.Lowered:
        """Trace `function` on arguments that have shapes and dtypes."""
        device = device_of(self.ctx)
        # Naming the device commits the results to it, but clutters text that is meant to be read.
        sharding: Any = jax.sharding.make_single_device_sharding(device)
        placement = {} if self._plain else {"in_shardings": sharding, "out_shardings": sharding}
        jitted = jax.jit(function, donate_argnums=tuple(donated), **placement)
        with numerics(self.wide, self.platform), jax.default_device(device):
            return jitted.lower(*abstract(list(arguments)))

    def compile(
        self, lowered: jax.stages.Lowered, tiny: bool = False, name: str | None = None, role: str = ""
    ) -> Compiled:
        """An executable. Calling one is cheaper than calling `jit`, and never gives a tracer."""
        held.give_way()
        if self.tuned:
            options = archive.kept(
                name, "options", lambda: json.dumps(cpu.options_for(lowered, tiny)).encode()
            )
            compiled = cpu.compile_program(lowered, json.loads(options))
        else:
            compiled = lowered.compile()
        profiled.register(compiled, role + self.label, self.is_operator)
        if not self.wide:
            return compiled

        def call_wide(*arguments: Any) -> Any:
            with held, jax.enable_x64(True):  # or NumPy arguments would be narrowed
                return compiled(*arguments)

        return call_wide
