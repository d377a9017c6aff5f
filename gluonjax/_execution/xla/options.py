"""XLA's options for CPU programs."""

import functools
import math
import os
import re
import time
import warnings
from typing import Any

import jax

from gluonjax._core import heap

_SCHEDULER = "xla_cpu_scheduler_type"
_FAST_TO_RUN: dict[str, Any] = {
    # Large scratch memory is mapped afresh on every call, and each of its pages faults.
    _SCHEDULER: "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
    # Convolutions are left out, so that Eigen runs them.
    "xla_cpu_experimental_ynn_fusion_type": ("LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT,LIBRARY_FUSION_TYPE_REDUCE"),
}
_WIDE_VECTORS = {"xla_cpu_prefer_vector_width": 512}
# Before jaxlib 0.12, XLA's inverse tangent gives garbage in AVX-512 registers.
_WRONG_IN_WIDE_VECTORS = re.compile(r"hlo\.atan2?\b")
# Where there is less than one operation for each byte, the products are narrow, and Eigen's are faster.
# That holds only for filters that were arranged beforehand: on transposed ones it is up to 7 times slower.
_NARROW_PRODUCTS = {"xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_REDUCE"}
# At level 3, a loop along a row of under 32 elements is unrolled and not vectorized, and is up to 4 times
# slower. Only prediction with convolutions was found to gain from that level.
_LEVEL = "xla_backend_optimization_level"
_LESS_UNROLLING = {_LEVEL: 2}
_FAST_TO_COMPILE: dict[str, Any] = {
    _LEVEL: 0,
    "xla_cpu_parallel_codegen_split_count": 1,
}
# This pass drops optimization barriers before fusion, which is what they are here to stop.
_KEEP_BARRIERS = "cse_barrier_expander"
# Waking a thread costs more than half of a small loop saves. Matrix products still use every core.
_ONE_THREAD_PER_LOOP = "cpu-parallel-task-assigner"
_SMALL_TRAFFIC = 32 << 20
_WORTH_ANALYSING = 64 << 10
_LONG_SECONDS = 0.1
"""A compilation that takes this long leaves tens of MB behind, which XLA's other threads cannot reuse."""


def _bytes(arrays: Any) -> int:
    return sum(math.prod(each.shape) * each.dtype.itemsize for each in arrays)


def text_of(lowered: jax.stages.Lowered) -> str:
    """Its StableHLO, without the elements of its constants."""
    module: Any = lowered.compiler_ir()
    return module.operation.get_asm(large_elements_limit=0)


def options_for(
    lowered: jax.stages.Lowered, tiny: bool, arranged: bool = False, spares: int = 0
) -> dict[str, Any]:
    """To compile for speed or, if the program is too small for its code to matter, quickly.

    `arranged` says that its filters come ready for their products. Its last `spares` arguments are not read.
    """
    if tiny:
        return _FAST_TO_COMPILE
    options, skipped = dict(_FAST_TO_RUN), [_KEEP_BARRIERS]
    if not arranged:
        options |= _LESS_UNROLLING
    if not _WRONG_IN_WIDE_VECTORS.search(text_of(lowered)):
        options |= _WIDE_VECTORS
    arguments = jax.tree.leaves(lowered.args_info)[: -spares or None]
    if _bytes(arguments) >= _WORTH_ANALYSING:
        cost = lowered.cost_analysis() or {}
        # XLA counts a read and a write of a whole table, of which an update in place touches a few rows.
        traffic = cost.get("bytes accessed", math.inf) - 2 * _bytes(
            each for each in arguments if each.donated
        )
        if traffic < _SMALL_TRAFFIC:
            skipped.append(_ONE_THREAD_PER_LOOP)
            del options[_SCHEDULER]  # the default one shares less scratch memory, so loops run side by side
        elif arranged and cost.get("flops", math.inf) < traffic:
            options |= _NARROW_PRODUCTS
    return options | {"xla_disable_hlo_passes": ",".join(skipped)}


@functools.lru_cache(maxsize=64)
def _is_known(name: str, value: Any) -> bool:
    """Whether this release of XLA takes the option. It warns once if not."""
    try:
        jax.jit(lambda: 0).lower().compile({name: value})
    except jax.errors.JaxRuntimeError:
        warnings.warn(f"This XLA has no option {name}, so programs may run slower.", stacklevel=2)
        return False
    return True


def compile_with(lowered: jax.stages.Lowered, options: dict[str, Any]) -> jax.stages.Compiled:
    """With those of the options that this release of XLA knows."""
    try:
        return lowered.compile(options)
    except jax.errors.JaxRuntimeError:
        return lowered.compile({name: value for name, value in options.items() if _is_known(name, value)})


def _allocated(compiled: jax.stages.Compiled) -> int:
    """The bytes of a call's scratch memory, and of the results that it does not write in place."""
    sizes: Any = compiled.memory_analysis()
    return sizes.temp_size_in_bytes + sizes.output_size_in_bytes - sizes.alias_size_in_bytes


def compile_program(lowered: jax.stages.Lowered, options: dict[str, Any]) -> Any:
    heap.reuse_freed_blocks()
    if _LEVEL in os.environ.get("XLA_FLAGS", ""):  # an option would override the user's choice
        options = {name: value for name, value in options.items() if name != _LEVEL}
    start = time.monotonic()
    compiled = compile_with(lowered, options)
    if time.monotonic() - start > _LONG_SECONDS:
        heap.release_free_pages()
    if _allocated(compiled) > heap.LARGEST_REUSED:
        heap.reuse_whole_heaps()
    return compiled
