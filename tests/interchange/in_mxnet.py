"""Run by real MXNet: `in_mxnet.py FOLDER` runs each model there, and saves it and its own again."""

import sys
from pathlib import Path

import models
import mxnet as mx
import numpy as np

folder = Path(sys.argv[1])
(folder / "operators.txt").write_text("\n".join(mx.operator.get_all_registered_operators()))
for graph in sorted(folder.glob("*-symbol.json")):
    prefix = str(graph).removesuffix("-symbol.json")
    try:
        net = mx.gluon.SymbolBlock(mx.sym.load(str(graph)), mx.sym.var("data"))
        saved = mx.nd.load(f"{prefix}-0000.params") or {}
        net.collect_params().load_dict(saved, cast_dtype=True, dtype_source="saved")
        net.hybridize()
        np.save(f"{prefix}-output.npy", net(mx.nd.array(np.load(f"{prefix}-input.npy"))).asnumpy())
        net.export(f"{prefix}-back")
    except Exception as error:
        Path(f"{prefix}-error.txt").write_text(str(error))

for build in models.SHARED:
    prefix = str(folder / build.__name__)
    net, sample = models.ready(build)
    net.export(f"{prefix}-native")
    np.save(f"{prefix}-native.npy", net(mx.nd.array(sample(3))).asnumpy())
    net, sample = build()
    net.load_parameters(f"{prefix}.params")
    np.save(f"{prefix}-loaded.npy", net(mx.nd.array(sample(3))).asnumpy())
