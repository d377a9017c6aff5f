"""Taking each program that a stand-in runs through the compilers of real accelerators too."""

import functools

import jax
import numpy as np
from jax.experimental import topologies
from jax.extend.core import jaxpr_as_fun

from gluonjax._core.platforms import lowering

H100 = """
gpu_device_info {
  threads_per_block_limit: 1024 threads_per_warp: 32 threads_per_core_limit: 2048
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 232448 shared_memory_per_core: 233472
  core_count: 132 fpus_per_core: 128 clock_rate_ghz: 1.98
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  memory_bandwidth: 3352320000000 l2_cache_size: 52428800 device_memory_size: 84929347584
  registers_per_core_limit: 65536 registers_per_block_limit: 65536 cuda_compute_capability { major: 9 }
}
platform_name: "CUDA" device_description_str: "H100"
dnn_version_info { major: 9 minor: 7 } runtime_version { major: 12 minor: 9 patch: 0 }
"""


def also(action, monkeypatch):
    """Call `action` on every program that is traced for a GPU. Gives the list of its results."""
    lower, results = jax.stages.Traced.lower, []

    def lower_twice(traced, **options):
        if lowering.platform == "gpu" and not options:
            results.append(action(traced))
        return lower(traced, **options)

    monkeypatch.setattr(jax.stages.Traced, "lower", lower_twice)
    return results


def has_eig(traced):
    """A TPU has no `eig`, and a GPU's needs a library that only a real one loads."""
    return " eig[" in str(traced.jaxpr)


def lower_for_both(traced):
    return traced.lower(lowering_platforms=("cuda", "tpu"))


@functools.cache
def _h100():
    devices = topologies.get_topology_desc(platform="cuda", target_config=H100, topology="1x1x1").devices
    return jax.sharding.NamedSharding(
        jax.sharding.Mesh(np.array(devices), ("d",)), jax.sharding.PartitionSpec()
    )


def compile_for_h100(traced):
    if has_eig(traced):
        return None
    arguments = jax.tree.leaves(traced.args_info)
    donated = [at for at, each in enumerate(arguments) if each.donated]
    function = jax.jit(
        jaxpr_as_fun(traced.jaxpr), in_shardings=_h100(), out_shardings=_h100(), donate_argnums=donated
    )
    shapes = [jax.ShapeDtypeStruct(each.shape, each.dtype) for each in arguments]
    with jax.default_device(None):
        return function.trace(*shapes).lower(lowering_platforms=("cuda",)).compile()
