"""Single layers over ordinary shapes, timed when warm, with and without a gradient. It runs on both sides.

`cliffs.py` runs it with a pattern for the names. It prints one figure for each line of input, and then null.
"""

from __future__ import annotations

import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import mxnet as mx
import numpy as np
from common import warm_up
from mxnet import autograd, nd
from mxnet.gluon import nn, rnn

Case = tuple[str, Any, tuple[int, ...]]
Figure = tuple[str, str, float]
"""The layer, the pass and its milliseconds."""
SECONDS, TURNS = 0.03, 4


def convolutions() -> Iterator[Case]:
    # batch, channels, size, filters, kernel, stride, dilation, groups
    for batch, channels, size, filters, kernel, stride, dilation, groups in [
        (8, 3, 64, 32, 3, 1, 1, 1),
        (4, 3, 224, 64, 11, 4, 1, 1),
        (32, 1, 28, 6, 5, 1, 1, 1),
        (8, 16, 32, 16, 3, 1, 1, 1),
        (4, 32, 64, 3, 3, 1, 1, 1),
        (8, 24, 28, 40, 3, 2, 1, 1),
        (8, 64, 28, 64, 3, 1, 1, 1),
        (8, 64, 32, 128, 4, 2, 1, 1),
        (8, 256, 14, 512, 1, 2, 1, 1),
        (8, 256, 7, 256, 3, 1, 1, 1),
        (8, 64, 7, 64, 7, 1, 1, 1),
        (2, 64, 32, 64, 3, 1, 4, 1),
        (2, 128, 16, 128, 3, 1, 12, 1),
        (8, 128, 28, 128, 3, 1, 1, 32),
        (8, 96, 14, 96, 1, 1, 1, 3),
        (8, 96, 28, 96, 5, 2, 1, 96),
        (4, 96, 28, 96, 7, 1, 1, 96),
        (2, 32, 28, 32, 9, 1, 1, 32),
    ]:
        layer = nn.Conv2D(filters, kernel, stride, (kernel - 1) * dilation // 2, dilation, groups)
        name = f"conv {filters}x{kernel} stride {stride} dilation {dilation} groups {groups}"
        yield name, layer, (batch, channels, size, size)
    yield "conv 1x7", nn.Conv2D(64, (1, 7), padding=(0, 3)), (8, 64, 17, 17)
    yield "conv over words", nn.Conv2D(100, (4, 128)), (16, 1, 60, 128)
    yield "conv1d 5", nn.Conv1D(100, 5), (16, 128, 100)
    yield "conv1d dilated", nn.Conv1D(32, 2, dilation=64), (4, 32, 2048)
    yield "conv1d audio", nn.Conv1D(32, 80, 4), (4, 1, 8000)
    yield "conv1d depthwise", nn.Conv1D(128, 31, padding=15, groups=128), (8, 128, 200)
    yield "conv3d", nn.Conv3D(32, 3, padding=1), (2, 16, 8, 28, 28)
    yield "conv3d stem", nn.Conv3D(32, (3, 7, 7), (1, 2, 2), (1, 3, 3)), (1, 3, 8, 56, 56)


def transposed_convolutions() -> Iterator[Case]:
    yield "deconv 2 stride 2", nn.Conv2DTranspose(32, 2, 2), (4, 64, 32, 32)
    yield "deconv 4 stride 2", nn.Conv2DTranspose(64, 4, 2, 1), (8, 128, 8, 8)
    yield "deconv to 3 channels", nn.Conv2DTranspose(3, 4, 2, 1), (8, 64, 32, 32)
    yield "deconv 3 stride 2", nn.Conv2DTranspose(32, 3, 2, 1, 1), (4, 64, 16, 16)
    yield "deconv from a point", nn.Conv2DTranspose(256, 4), (32, 100, 1, 1)
    yield "deconv bilinear", nn.Conv2DTranspose(21, 16, 8, 4, groups=21, in_channels=21), (2, 21, 16, 16)
    yield "deconv1d", nn.Conv1DTranspose(32, 8, 4, 2), (4, 64, 256)
    yield "deconv3d", nn.Conv3DTranspose(16, 2, 2), (2, 32, 8, 16, 16)


def poolings() -> Iterator[Case]:
    image = (8, 64, 56, 56)
    yield "pool max 2", nn.MaxPool2D(2), image
    yield "pool max 3 stride 2", nn.MaxPool2D(3, 2, 1), image
    yield "pool max 13 stride 1", nn.MaxPool2D(13, 1, 6), (2, 128, 19, 19)
    yield "pool max, 6 channels", nn.MaxPool2D(2), (64, 6, 28, 28)
    yield "pool avg 2", nn.AvgPool2D(2), image
    yield "pool avg 3 stride 1", nn.AvgPool2D(3, 1, 1), (8, 64, 28, 28)
    yield "pool avg 14", nn.AvgPool2D(14), image
    yield "pool global avg", nn.GlobalAvgPool2D(), (16, 512, 7, 7)
    yield "pool global max", nn.GlobalMaxPool2D(), image
    yield "pool1d max over time", nn.MaxPool1D(96), (32, 100, 96)
    yield "pool3d max", nn.MaxPool3D(2), (2, 32, 8, 28, 28)


def normalizations() -> Iterator[Case]:
    image = (8, 64, 28, 28)
    yield "norm batch", nn.BatchNorm(), image
    yield "norm batch, vectors", nn.BatchNorm(), (512, 512)
    yield "norm layer", nn.LayerNorm(), (16, 128, 256)
    yield "norm instance", nn.InstanceNorm(), image
    yield "norm group", nn.GroupNorm(8), image
    yield "norm local response", nn.HybridLambda(lambda F, x: F.LRN(x, nsize=5)), image
    yield "norm l2", nn.HybridLambda(lambda F, x: F.L2Normalization(x, mode="channel")), image
    yield "norm softmax over channels", nn.HybridLambda(lambda F, x: F.softmax(x, axis=1)), image


def recurrent_layers() -> Iterator[Case]:
    yield "rnn lstm", rnn.LSTM(128), (50, 32, 128)
    yield "rnn lstm, one sequence", rnn.LSTM(256), (100, 1, 64)
    yield "rnn lstm, narrow", rnn.LSTM(32, 2), (200, 8, 8)
    yield "rnn gru, both ways", rnn.GRU(128, bidirectional=True), (50, 16, 64)
    yield "rnn tanh", rnn.RNN(256, activation="tanh"), (50, 32, 64)


def selections() -> Iterator[Case]:
    def taking(count: int, size: int, axis: int) -> Any:
        return lambda F, x: F.take(x, F.arange(count) * 37 % size, axis=axis)

    functions = [
        ("take rows", taking(4096, 10_000, 0), (10_000, 64)),
        ("take elements", taking(100_000, 200_000, 0), (200_000,)),
        ("take columns", taking(256, 1000, 1), (512, 1000)),
        ("take along a middle axis", taking(64, 128, 1), (32, 128, 64)),
        ("sort rows", lambda F, x: F.sort(x, axis=1), (256, 1000)),
        ("sort columns", lambda F, x: F.sort(x, axis=0), (1000, 128)),
        ("sort a vector", lambda F, x: F.sort(x, axis=0), (200_000,)),
        ("sort: argsort", lambda F, x: F.argsort(x, is_ascend=False), (256, 1000)),
        ("sort: top 5", lambda F, x: F.topk(x, k=5, ret_typ="value"), (256, 1000)),
        ("sort: least 100 of a vector", lambda F, x: F.topk(x, k=100, is_ascend=True), (200_000,)),
        ("sort: argmax", lambda F, x: F.argmax(x, axis=1), (256, 1000)),
    ]
    return ((name, nn.HybridLambda(function), shape) for name, function, shape in functions)


def medians(name: str, way: str, step: Callable[[], Any]) -> Iterator[Figure]:
    def timed(index: int) -> float:
        start = time.perf_counter()
        step()
        nd.waitall()
        return time.perf_counter() - start

    warm_up(timed)
    for _ in range(TURNS):
        times: list[float] = []
        while len(times) < 4 or sum(times) < SECONDS:
            times.append(timed(len(times)))
        yield name, way, float(np.median(times)) * 1e3


def measure(name: str, layer: Any, shape: tuple[int, ...]) -> Iterator[Figure]:
    layer.initialize()
    layer.hybridize()
    x = nd.array(np.random.RandomState(0).standard_normal(shape))
    head = nd.array(np.random.RandomState(1).standard_normal(layer(x).shape))
    yield from medians(f"{name} on {shape}", "forward", lambda: layer(x))

    def both_ways() -> None:
        with autograd.record():
            y = layer(x)
        y.backward(head)

    if not re.search("arg|least", name):  # positions have no gradient
        x.attach_grad()
        yield from medians(f"{name} on {shape}", "backward", both_ways)


def figures(pattern: str) -> Iterator[Figure]:
    mx.random.seed(0)
    families = convolutions, transposed_convolutions, poolings, normalizations, recurrent_layers, selections
    for family in families:
        for case in family():
            if re.search(pattern, case[0]):
                yield from measure(*case)


if __name__ == "__main__":
    found = figures(sys.argv[1])
    for _ in sys.stdin:
        print(json.dumps(next(found, None)), flush=True)
