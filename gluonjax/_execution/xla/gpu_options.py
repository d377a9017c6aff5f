"""XLA's options for programs on NVIDIA's GPUs."""

import os
from typing import Any

import jax

from gluonjax._execution.xla.options import text_of

# XLA launches a run of kernels as one CUDA graph, but ends the run at a convolution. The other kinds here are
# its default ones.
_CONVOLUTIONS_IN_GRAPHS = {
    "xla_gpu_enable_command_buffer": (
        "CONVOLUTION,CONDITIONAL,CUBLAS,CUBLASLT,CUDNN,CUSTOM_CALL,DYNAMIC_SLICE_FUSION,FUSION"
    )
}
# Trying out kernels for each new shape makes a product five times as slow to compile, and a sum twice. A lone
# operator has nothing to fuse, so it gains little from that.
_FAST_TO_COMPILE = {
    "xla_gpu_enable_triton_gemm": False,
    "xla_gpu_experimental_enable_fusion_autotuner": False,
}
WITHOUT_GRAPHS = {"xla_gpu_graph_min_graph_size": 1 << 30}
"""For a profile, which cannot tell what layer a kernel of a graph belongs to."""


def options_for(lowered: jax.stages.Lowered, is_operator: bool) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if is_operator:
        options = _FAST_TO_COMPILE
    elif "hlo.convolution" in text_of(lowered):
        options = _CONVOLUTIONS_IN_GRAPHS
    chosen = os.environ.get("XLA_FLAGS", "")  # an option would override the user's choice
    return {name: value for name, value in options.items() if name not in chosen}
