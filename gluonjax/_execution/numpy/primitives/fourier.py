"""Fourier transforms."""

import math

import numpy as np

from gluonjax._execution.numpy.primitives.table import Equation, primitive
from gluonjax._execution.numpy.primitives.values import Function
from gluonjax._execution.numpy.work import Work


def _work(equation: Equation) -> Work:
    depth = math.log2(math.prod(equation.params["fft_lengths"]) + 1)
    return Work(15, 4 * depth * equation.outputs[0].size, loops=1)


@primitive("fft", cost=_work, fresh=True)
def _fft(equation: Equation) -> Function:
    lengths, (shape, dtype) = equation.params["fft_lengths"], equation.outputs[0]
    if not equation.inputs[0].size or not equation.outputs[0].size:
        return lambda x: np.zeros(shape, dtype)
    transform = getattr(np.fft, f"{equation.params['fft_type'].name.lower()}n")
    axes = range(-len(lengths), 0)
    return lambda x: transform(x, lengths, axes).astype(dtype, copy=False)
