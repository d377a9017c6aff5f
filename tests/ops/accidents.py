"""Where gluonjax departs from MXNet on special values, why, and what test_special_values.py expects instead.

A correction takes the flat arrays of the reference and of gluonjax, and the call's inputs and head gradients.
It gives the arrays to expect.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special


def finite_part(theirs, ours, inputs, heads):
    """Only what is finite in the reference counts."""
    return [np.where(np.isfinite(a), a, b) for a, b in zip(theirs, ours, strict=True)]


def keeps_nan(theirs, ours, inputs, heads):
    """There may be NaN where the reference has lost one. All other values count."""
    return [np.where(np.isnan(b), b, a) for a, b in zip(theirs, ours, strict=True)]


def undefined(theirs, ours, inputs, heads):
    """The formula gives no answer, so any will do."""
    return ours


def slope(derivative):
    return lambda theirs, ours, inputs, heads: [(derivative(inputs[0]) * heads[0]).ravel()]


def _elu_slope(below):
    return lambda x: np.where(x > 0, 1, below * np.exp(x))


def _gelu(theirs, ours, inputs, heads):
    return [inputs[0] * special.ndtr(inputs[0])]


def _gelu_slope(x):
    return special.ndtr(x) + x * np.exp(-x * x / 2) / np.sqrt(2 * np.pi)


def _rounded_tanh(theirs, ours, inputs, heads):
    one_rounding = abs(ours[0] - theirs[0]) <= abs(heads[0]) * np.finfo("float32").eps
    return [np.where((theirs[0] < 1e-6) & ((ours[0] == 0) | one_rounding), ours[0], theirs[0])]


def _near_a_root(theirs, ours, inputs, heads):
    return [np.where((abs(inputs[0] - 0.999) < 1e-6) & (abs(ours[0] - theirs[0]) < 1e-6), ours[0], theirs[0])]


def _cross_entropy(theirs, ours, inputs, heads):
    scores, labels = inputs
    return [-special.log_softmax(scores, 1)[np.arange(len(labels)), labels.astype(int)].sum(keepdims=True)]


def _quotient_slopes(theirs, ours, inputs, heads):
    """The divisor's slope may be the true one, worked out in float64, where the reference has another."""
    dividend, divisor = (0, *(each.astype("float64") for each in inputs))[-2:]
    true = (-heads[0] * dividend / divisor**2).ravel()
    return [*theirs[:-1], np.where(np.isclose(ours[-1], true, 1e-5, 1e-36), true, theirs[-1])]


def _modulo_slopes(theirs, ours, inputs, heads):
    """Where the remainder is a constant 0, or is infinite, any slope will do."""
    odd = (inputs[-1] == 0) | np.isinf(inputs[-1])
    return [
        np.where(odd.ravel() if odd.size == a.size else a != a, b, a)
        for a, b in zip(theirs, ours, strict=True)
    ]


def _product_of_others(multiply, data, head, axes):
    slopes, head = np.empty_like(data), np.broadcast_to(np.expand_dims(head.ravel(), axes), data.shape)
    for at in np.ndindex(data.shape):
        rest = data.copy()
        rest[at] = 1
        slopes[at] = np.broadcast_to(multiply(rest, axes, keepdims=True), data.shape)[at] * head[at]
    return slopes.ravel()


def _prod_slopes(theirs, ours, inputs, heads):
    return [_product_of_others(np.prod, inputs[0], heads[0], (0, 2))]


def _nanprod_slopes(theirs, ours, inputs, heads):
    return [np.where(np.isnan(inputs[0]).ravel(), 0, _product_of_others(np.nanprod, inputs[0], heads[0], 1))]


class Accident(NamedTuple):
    rows: str
    """A pattern for the start of a row's name."""
    sets: str
    """A pattern for the whole name of a set of values."""
    parts: str
    correction: Callable
    reason: str

    def covers(self, row, name, part):
        return part in self.parts and re.match(self.rows, str(row)) and re.fullmatch(self.sets, name)


VALUES, GRADIENTS, BOTH = "values", "gradients", "values and gradients"
ANY, NAN, INFINITE, NOT_FINITE = ".*", ".*nan", ".*inf", ".*(nan|inf)"

# fmt: off
ACCIDENTS = [
    # Elementwise
    Accident("gamma", ANY, GRADIENTS, finite_part, "At a pole MXNet gives +inf, whatever the slope's sign."),
    Accident(r"tanh\(", ANY, GRADIENTS, _rounded_tanh, "Near 1, XLA's and NumPy's tanh are a rounding off."),
    Accident(r".*=elu\)", ANY, GRADIENTS, slope(_elu_slope(0.25)), "MXNet's slope cancels to 0 far below 0."),
    Accident("gammaln", ANY, VALUES, _near_a_root, "Near its root at 1, XLA's is only right to six places."),
    Accident(".*=selu", ANY, GRADIENTS, slope(lambda x: 1.050701 * _elu_slope(1.673263)(x)),
             "MXNet's slope is wrong below 0."),
    Accident(r"LeakyReLU\(special act_type=gelu", ANY, VALUES, _gelu, "MXNet's 1 + erf(x) cancels to 0."),
    Accident(r"LeakyReLU\(special act_type=gelu", ANY, GRADIENTS, slope(_gelu_slope), "So does its slope."),
    Accident(r"(broadcast_div|elemwise_div)\(left1 |_rdiv_scalar\(special scalar=0\)", ANY, GRADIENTS,
             _quotient_slopes, "MXNet squares the divisor, which leaves float32's range. So does jax 0.10."),
    Accident(r"_mod_scalar\(special scalar=0", ANY, GRADIENTS, slope(np.zeros_like),
             "x % 0 is a constant 0."),
    Accident(r"(broadcast_mod|_mod|_rmod_scalar)\(", ANY, GRADIENTS, _modulo_slopes,
             "MXNet differentiates x - y * floor(x / y) even where it gives something else."),
    Accident(r"(broadcast_power|_power|_rpower_scalar)\(", ANY, GRADIENTS, finite_part,
             "0 ** y is constant in y, but MXNet multiplies it by log(0)."),
    Accident(".*hypot", ANY, GRADIENTS, finite_part, "At (0, 0) MXNet divides 0 by 0."),
    Accident(r"norm\(2x3\)", "zeros", GRADIENTS, slope(np.zeros_like), "MXNet divides 0 by 0."),
    # Reductions and order
    Accident("prod", ANY, GRADIENTS, _prod_slopes, "MXNet divides the product by each factor."),
    Accident("nanprod", ANY, GRADIENTS, _nanprod_slopes, "MXNet divides the product by each factor."),
    Accident("nansum|norm|moments|GroupNorm", INFINITE, VALUES, finite_part,
             "MXNet's compensated sum subtracts infinities. test_reduction.py has NumPy's answers."),
    Accident("topk", NAN, BOTH, undefined,
             "MXNet's place for NaN depends on its position. See test_ordering.py."),
    Accident(r"Pooling\(|ROIPooling", NAN, VALUES, keeps_nan, "MXNet's maximum passes over NaN."),
    Accident(r"Pooling\(.*(max|NHWC)|ROIPooling", NAN, GRADIENTS, undefined,
             "A window with NaN has no maximum."),
    # Layers and losses
    Accident("RNN.*rnn_relu", "nan|other (nan|inf)", BOTH, undefined, "oneDNN's relu turns NaN into 0."),
    Accident("Deconvolution|UpSampling.*bilinear", "other (nan|inf)", VALUES, keeps_nan,
             "A weight that is not finite meets the zeros around the pixels, as in a padded Convolution."),
    Accident("UpSampling.*bilinear", NOT_FINITE, GRADIENTS, finite_part,
             "oneDNN mixes the channels' gradients."),
    Accident("softmax_cross_entropy", "saturated", VALUES, _cross_entropy, "MXNet stops at -log(1e-8)."),
    Accident("CTCLoss", "nan|inf", GRADIENTS, keeps_nan,
             "The loss is NaN, but MXNet gives it finite slopes."),
    Accident("CosineEmbeddingLoss", "zeros", GRADIENTS, finite_part, "MXNet's norm has a slope of 0 / 0."),
    Accident("SVMOutput", NAN, GRADIENTS, keeps_nan, "MXNet takes NaN to be beyond the margin."),
    Accident("_random_pdf_(gamma|dirichlet)", "some zeros", GRADIENTS, finite_part,
             "It is a pole of gammaln."),
    Accident("_random_pdf_.*(poisson|binomial)", "-?inf|.*zeros|whole|other inf", BOTH, finite_part,
             "For a count of 0, MXNet multiplies 0 by a logarithm that may be infinite."),
    Accident("_random_pdf_uniform|_contrib_hawkesll", "other inf", BOTH, undefined,
             "The range, or the time that is left, ends before it starts."),
    Accident("_contrib_ifft", INFINITE, VALUES, undefined, "Every term is infinite, with either sign."),
    Accident("_linalg_(gelqf|inverse|det|slogdet|potrf|potri|syevd)", NOT_FINITE, BOTH, undefined,
             "What LAPACK makes of a matrix that is not finite depends on its order of work."),
    Accident("_linalg_(det|slogdet)", ".*zeros", GRADIENTS, undefined, "MXNet inverts a singular matrix."),
    Accident("_linalg_slogdet", "some zeros", VALUES, undefined, "Rounding decides for a singular matrix."),
    Accident("_linalg_syevd", "zeros|whole", BOTH, undefined, "Equal eigenvalues leave their vectors open."),
    # Updates
    Accident(".*(sgd|nag_mom|adamw|adadelta|sgld)_update", INFINITE, VALUES, finite_part,
             "The order of the terms decides whether an infinite weight, less its decay, is NaN."),
    # Images and boxes
    Accident(".*(BilinearResize2D|BilinearSampler|SpatialTransformer|ROIAlign|DeformableConv|image_resize)",
             NOT_FINITE, BOTH, finite_part, "MXNet multiplies pixels that play no part by a weight of 0."),
    Accident("BilinearSampler|SpatialTransformer", "other nan", GRADIENTS, keeps_nan,
             "A position that is NaN gives NaN, but MXNet sends its gradient nowhere."),
    Accident("_contrib_DeformablePSROIPooling", "some zeros", GRADIENTS, undefined,
             "A sample that lies on a pixel has two slopes, and MXNet takes neither."),
    Accident("_contrib_box_iou|_contrib_MultiBoxDetection", NOT_FINITE, VALUES, keeps_nan,
             "MXNet's max and min lose a coordinate that is NaN."),
]
# fmt: on
