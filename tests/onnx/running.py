"""Running an exported model, and a block's arrays to compare it with."""

from pathlib import Path

import jax
import numpy as np
import onnx
import onnxruntime
from safetensors.numpy import load_file

from gluonjax import nd
from tests.support import assert_close


def in_runtime(path, *inputs):
    onnx.checker.check_model(path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(path, options)
    return session.run(
        None, {each.name: np.asarray(x) for each, x in zip(session.get_inputs(), inputs, strict=True)}
    )


def arrays_in(result):
    if isinstance(result, nd.NDArray):
        return [result.asnumpy()]
    return [
        array
        for each in (result.values() if isinstance(result, dict) else result)
        for array in arrays_in(each)
    ]


def kinds_in(path):
    return [node.op_type for node in onnx.load(path, load_external_data=False).graph.node]


def assert_exports_agree(net, sample, input_shapes, folder):
    """In ONNX Runtime and as StableHLO, at two sizes other than the traced one."""
    path = net.export_onnx(folder / "model", *sample(2, 3), input_shapes=input_shapes)
    files = net.export_hlo(folder / "model", *sample(2, 3), input_shapes=input_shapes, external_weights=True)
    model, weights = jax.export.deserialize(bytearray(Path(files[1]).read_bytes())), load_file(files[2])
    for sizes in ((1, 1), (3, 7)):
        arguments = sample(*sizes)
        inputs = arrays_in(arguments)
        wanted = arrays_in(net(*arguments))
        wanted += [new for old, new in zip(inputs, arrays_in(arguments), strict=True) if (old != new).any()]
        for found in (in_runtime(path, *inputs), jax.tree.leaves(model.call(weights, *inputs))):
            for pair in zip(found, wanted, strict=True):
                assert_close(*pair, rtol=0, atol=1e-4 * max(abs(pair[1]).max(), 1e-3))
