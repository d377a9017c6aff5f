"""XLA's options for CPU programs."""

from typing import Any

import jax

_FAST_TO_RUN: dict[str, Any] = {
    "xla_cpu_prefer_vector_width": 512,
    # Scratch memory above 32 MB is mapped afresh on every call, and each of its pages faults.
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
    # Convolutions are left out, so that Eigen runs them.
    "xla_cpu_experimental_ynn_fusion_type": ("LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT,LIBRARY_FUSION_TYPE_REDUCE"),
}
_FAST_TO_COMPILE: dict[str, Any] = {"xla_backend_optimization_level": 0}


def compile_program(lowered: jax.stages.Lowered, tiny: bool) -> Any:
    """Compile for speed or, if the program is too small for its code to matter, quickly."""
    try:
        return lowered.compile(_FAST_TO_COMPILE if tiny else _FAST_TO_RUN)
    except jax.errors.JaxRuntimeError:  # this release of XLA does not know one of the options
        return lowered.compile()
