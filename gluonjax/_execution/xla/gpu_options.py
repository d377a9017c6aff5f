"""XLA's options for programs on NVIDIA's GPUs."""

import os
from typing import Any

import jax

from gluonjax._execution.xla.options import text_of

_IN_GRAPHS = "xla_gpu_enable_command_buffer"
# XLA launches runs of kernels as CUDA graphs, but by default ends a run at each convolution. The others here
# are its default ones.
_WITH_CONVOLUTIONS = "CONVOLUTION,CONDITIONAL,CUBLAS,CUBLASLT,CUDNN,CUSTOM_CALL,DYNAMIC_SLICE_FUSION,FUSION"
_IN_PROFILES = "xla_enable_command_buffers_during_profiling"
"""A profile cannot tell which layer a kernel of a graph belongs to."""


def options_for(lowered: jax.stages.Lowered) -> dict[str, Any]:
    options: dict[str, Any] = {_IN_PROFILES: False}
    if "hlo.convolution" in text_of(lowered):
        options[_IN_GRAPHS] = _WITH_CONVOLUTIONS
    chosen = os.environ.get("XLA_FLAGS", "")  # an option would override the user's choice
    return {name: value for name, value in options.items() if name not in chosen}
