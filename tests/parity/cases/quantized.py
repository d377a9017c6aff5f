"""The operators of 8-bit models. Integers are compared exactly."""

import numpy as np
from mxnet import nd, sym
from mxnet.ndarray import contrib

from kit import Out, case, rand


def narrow(rng, dtype, *shape, limit=2.0):
    """Integers, and the two ends of their range."""
    values = nd.array(
        rng.randint(-127 if dtype == "int8" else 0, 128 if dtype == "int8" else 256, shape), dtype=dtype
    )
    return values, nd.array([-limit if dtype == "int8" else 0]), nd.array([limit])


def calibrated(low, high):
    return {"min_calib_range": low, "max_calib_range": high}


@case
def conversions(rng):
    out, x = Out(), rand(rng, 2, 6, lo=-1, hi=2)
    for kind in ("int8", "uint8"):
        data = x if kind == "int8" else abs(x)
        out[f"quantize {kind}"] = contrib.quantize(data, data.min(), data.max(), out_type=kind)
        out[f"v2 {kind}"] = contrib.quantize_v2(data, out_type=kind)
        out[f"again {kind}"] = contrib.quantize_v2(narrow(rng, kind, 2)[0], out_type=kind)
        out[f"dequantize {kind}"] = contrib.dequantize(*narrow(rng, kind, 6))
    totals = nd.array(rng.randint(-(10**6), 10**6, 12), dtype="int32"), nd.array([-3000]), nd.array([3000])
    out["requantize"] = contrib.requantize(*totals)
    for low in (0, -0.5):
        out[f"v2 from {low}"] = contrib.quantize_v2(x, out_type="auto", **calibrated(low, 1.5))
        out[f"requantize from {low}"] = contrib.requantize(*totals, out_type="auto", **calibrated(low, 1))
    return out


@case
def threshold_of_least_divergence(rng):
    out = Out()
    for name, values in {"normal": rng.randn(3000), "tailed": rng.laplace(size=3000) ** 3}.items():
        counts, edges = np.histogram(values, 201, (-abs(values).max(), abs(values).max()))
        out[name] = contrib.calibrate_entropy(nd.array(counts), nd.array(edges), num_quantized_bins=15)
    return out


@case
def layers_that_keep_their_range(rng):
    image = narrow(rng, "int8", 1, 2, 4, 4)
    table, *ends = narrow(rng, "int8", 3, 2)
    return {
        "relu": contrib.quantized_act(*image, act_type="relu"),
        "flatten": contrib.quantized_flatten(*image),
        "max": contrib.quantized_pooling(*image, kernel=(2, 2), stride=(2, 2)),
        "mean": contrib.quantized_pooling(*image, kernel=(3, 3), pad=(1, 1), pool_type="avg"),
        "rows": contrib.quantized_embedding(nd.array([2, 0]), table, *ends, input_dim=3, output_dim=2),
    }


def product(layer, rng, kind, data_shape, weight_shape, **attrs):
    parts = (
        narrow(rng, kind, *data_shape),
        narrow(rng, "int8", *weight_shape),
        narrow(rng, "int8", 4, limit=0.7),
    )
    return layer(*(each[0] for each in parts), *(end for each in parts for end in each[1:]), **attrs)


@case
def products(rng):
    out, dense = Out(), contrib.quantized_fully_connected
    for kind in ("int8", "uint8"):
        out[f"dense {kind}"] = product(dense, rng, kind, (2, 4), (4, 4), num_hidden=4)
    return out


def wide(results):
    """An int32 of nine digits is rounded as a float on the way."""
    return [results[0].astype("float32") * results[2] / 2**31, *results[1:]]


def multiplied(inputs, **attrs):
    """MXNet has this operator only in graphs."""
    arrays = {f"x{at}": each for at, each in enumerate(inputs)}
    return sym.contrib.quantized_elemwise_mul(*map(sym.var, arrays), **attrs).eval(**arrays)


@case
def two_inputs(rng):
    out = Out()
    for kinds in (("int8", "int8"), ("uint8", "int8"), ("uint8", "uint8")):
        (a, *a_ends), (b, *b_ends) = (
            narrow(rng, kinds[0], 1, 2, 1, 4),
            narrow(rng, kinds[1], 1, 2, 1, 4, limit=1.3),
        )
        inputs = (a, b, *a_ends, *b_ends)
        out[f"concat {kinds}"] = contrib.quantized_concat(*inputs, dim=1, num_args=2)
        if kinds[0] == kinds[1]:  # MXNet gets the other one wrong
            out[f"add {kinds}"] = wide(contrib.quantized_elemwise_add(*inputs))
        for low in (0, -1):
            out[f"add {kinds} from {low}"] = contrib.quantized_elemwise_add(*inputs, **calibrated(low, 3))
        if "uint8" not in kinds:
            out["mul"] = multiplied(inputs)
            out["mul calibrated"] = multiplied(inputs, **calibrated(-3, 3))
            out["mul float"] = multiplied(inputs, enable_float_output=True)
    return out


@case
def normalization(rng):
    out = Out()
    for kind in ("int8", "uint8"):
        data, *ends = narrow(rng, kind, 1, 2, 2, 3)
        statistics = [rand(rng, 2, lo=0.5, hi=1) for _ in range(4)]
        attrs = {"fix_gamma": False, "use_global_stats": True, **calibrated(-2, 3)}
        out[kind] = contrib.quantized_batch_norm(data, *statistics, *ends, **attrs)
    return out
