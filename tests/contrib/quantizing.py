"""A small model and ways to quantize it. Run this on MXNet 1.9.1, with SciPy, to write the fixtures."""

from pathlib import Path

import mxnet as mx
import numpy as np
from mxnet import nd, sym

FIXTURES = Path(__file__).with_name("fixtures")
WAYS = {
    "naive": {"calib_mode": "naive", "quantized_dtype": "auto"},
    "uncalibrated": {"calib_mode": "none", "quantized_dtype": "auto", "excluded_sym_names": ["pool"]},
    "entropy": {"calib_mode": "entropy", "quantized_dtype": "auto", "quantize_granularity": "channel-wise"},
}


def model(signed_sum=False):
    """The graph, its arguments and states, and a batch. MXNet gets a fused sum with a signed term wrong."""
    x = sym.Convolution(sym.var("data"), kernel=(3, 3), num_filter=4, no_bias=True, name="first")
    x = x if signed_sum else sym.Activation(x, "relu")
    y = sym.BatchNorm(
        sym.Convolution(x, kernel=(1, 1), num_filter=4, name="second"), fix_gamma=False, name="norm"
    )
    y = sym.Pooling(sym.Activation(sym.elemwise_add(y, x), "relu"), kernel=(2, 2), stride=(2, 2), name="pool")
    y = sym.Activation(sym.FullyConnected(sym.Flatten(y, name="flat"), num_hidden=8, name="hidden"), "relu")
    graph, rng = sym.FullyConnected(y, num_hidden=3, name="last"), np.random.RandomState(0)
    shapes, _, state_shapes = graph.infer_shape(data=(8, 3, 6, 6))
    args = {name: nd.array(rng.uniform(-1, 1, shapes[at])) for at, name in enumerate(graph.list_arguments())}
    aux = {name: nd.array(rng.uniform(0.5, 1, state_shapes[0])) for name in graph.list_auxiliary_states()}
    return graph, args, aux, args.pop("data")


def quantized(make=None, signed_sum=False, **options):
    *parts, data = model(signed_sum)
    make = make or mx.contrib.quantization.quantize_model_mkldnn
    return make(*parts, label_names=None, calib_data=mx.io.NDArrayIter(data, batch_size=4), **options)


def predicted(graph, args, aux):
    return graph.bind(mx.cpu(), {**args, "data": model()[3]}, aux_states=aux).forward()[0].asnumpy()


if __name__ == "__main__":
    FIXTURES.mkdir(exist_ok=True)
    for way, options in WAYS.items():
        mx.model.save_checkpoint(str(FIXTURES / way), 0, *(made := quantized(**options)))
        np.save(FIXTURES / f"{way}.npy", predicted(*made))
