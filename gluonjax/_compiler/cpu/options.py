"""XLA's options for CPU programs."""

import math
from typing import Any

import jax

_FAST_TO_RUN: dict[str, Any] = {
    "xla_cpu_prefer_vector_width": 512,
    # Scratch memory above 32 MB is mapped afresh on every call, and each of its pages faults.
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
    # Convolutions are left out, so that Eigen runs them.
    "xla_cpu_experimental_ynn_fusion_type": ("LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT,LIBRARY_FUSION_TYPE_REDUCE"),
}
_FAST_TO_COMPILE: dict[str, Any] = {
    "xla_backend_optimization_level": 0,
    "xla_cpu_parallel_codegen_split_count": 1,
}
# This pass drops optimization barriers before fusion, which is what they are here to stop.
_KEEP_BARRIERS = "cse_barrier_expander"
# Waking a thread costs more than half of a small loop saves. Matrix products still use every core.
_ONE_THREAD_PER_LOOP = "cpu-parallel-task-assigner"
_SMALL_TRAFFIC = 32 << 20
_WORTH_ANALYSING = 64 << 10


def _bytes(arrays: Any) -> int:
    return sum(math.prod(each.shape) * each.dtype.itemsize for each in arrays)


def _moves_little(lowered: jax.stages.Lowered) -> bool:
    arguments = jax.tree.leaves(lowered.args_info)
    if _bytes(arguments) < _WORTH_ANALYSING:
        return False
    traffic = (lowered.cost_analysis() or {}).get("bytes accessed", math.inf)
    # XLA counts a read and a write of a whole table, of which an update in place touches a few rows.
    return bool(traffic - 2 * _bytes(each for each in arguments if each.donated) < _SMALL_TRAFFIC)


def compile_program(lowered: jax.stages.Lowered, tiny: bool) -> Any:
    """Compile for speed or, if the program is too small for its code to matter, quickly."""
    try:
        if tiny:
            return lowered.compile(_FAST_TO_COMPILE)
        skipped = [_KEEP_BARRIERS, *([_ONE_THREAD_PER_LOOP] if _moves_little(lowered) else [])]
        return lowered.compile(_FAST_TO_RUN | {"xla_disable_hlo_passes": ",".join(skipped)})
    except jax.errors.JaxRuntimeError:  # this release of XLA does not know one of the options
        return lowered.compile()
