"""Compile a step for a table of a billion rows on 64 virtual devices, and print its figures. Nothing runs."""

from collections import Counter

import jax
import numpy as np
from jax.sharding import PartitionSpec

import gluonjax as mx
from gluonjax import gluon, nd
from gluonjax._runtime.cell import host_cell
from tests.scaling.hlo import collectives
from tests.scaling.models import mesh_of

ROWS, WIDTH, BATCH, DEVICES = 10**9, 64, 65536, 64


def without_memory():
    return nd.NDArray._wrap(host_cell(np.broadcast_to(np.float32(0), (ROWS, WIDTH)), mx.cpu()))


class Adagrad(mx.optimizer.AdaGrad):
    def create_state(self, index, weight):
        return without_memory()


def main():
    jax.config.update("jax_num_cpu_devices", DEVICES)
    table = gluon.nn.Embedding(ROWS, WIDTH, sparse_grad=True)
    table.weight._set_value(without_memory(), [mx.cpu()], owned=True)
    step = gluon.Trainer(table.collect_params(), Adagrad()).compile(
        lambda ids, target: (table(ids).sum(axis=1) - target) ** 2,
        mesh_of(),
        partition={table.weight: PartitionSpec("data")},
    )
    compiled = step.lower(nd.zeros(BATCH, dtype="int32"), nd.zeros(BATCH)).compile()
    memory, found = compiled.memory_analysis(), collectives(compiled)
    rows = {
        "arguments": memory.argument_size_in_bytes,
        "of those, updated in place": memory.alias_size_in_bytes,
        "temporaries": memory.temp_size_in_bytes,
    }
    for kind, count in sorted(Counter(kind for kind, _ in found).items()):
        rows[f"results of {kind}, {count} arrays"] = sum(size for each, size in found if each == kind)
    print("| on one device, in one step | bytes |\n|---|---|")
    for name, size in rows.items():
        print(f"| {name} | {size:,} |")


if __name__ == "__main__":
    main()
