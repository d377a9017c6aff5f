# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from typing import Any
NAN: float
NINF: float
NZERO: float
NaN: float
PINF: float
PZERO: float
def abs(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The absolute value. Its gradient at 0 is 0."""
def absolute(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The absolute value. Its gradient at 0 is 0."""
def acos(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The inverse cosine, in radians from 0 to pi."""
def acosh(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The inverse hyperbolic cosine."""
def add(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 + x2."""
def all(a: Any, axis: Any = None, keepdims: Any = False, out: Any = None) -> Any:
    """Whether no element is 0, over some axes, by default all."""
def allclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False, *, out: Any = None, **kwargs: Any) -> Any:
    """Whether `abs(a - b) <= atol + rtol * abs(b)` everywhere."""
def alltrue(a: Any, axis: Any = None, keepdims: Any = False, out: Any = None) -> Any:
    """Whether no element is 0, over some axes, by default all."""
def amax(a: Any, axis: Any = None, keepdims: Any = False, out: Any = None) -> Any:
    """The largest value over some axes, by default all."""
def amin(a: Any, axis: Any = None, keepdims: Any = False, out: Any = None) -> Any:
    """The smallest value over some axes, by default all."""
def any(a: Any, axis: Any = None, keepdims: Any = False, out: Any = None) -> Any:
    """Whether some element is not 0, over some axes, by default all."""
from gluonjax.numpy._shapes import append as append
def apply_along_axis(func1d: Any, axis: Any, arr: Any, *args: Any, out: Any = None, **kwargs: Any) -> Any:
    """Call a function on each vector along an axis, and put the results in that axis's place."""
def apply_over_axes(func: Any, a: Any, axes: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """Apply a reduction over one axis after another. Each stays, with size 1."""
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None, ctx: Any = None, *, device: Any = None) -> Any:
    """Evenly spaced values in [start, stop), or with one argument in [0, start)."""
def arccos(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The inverse cosine, in radians from 0 to pi."""
def arccosh(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The inverse hyperbolic cosine."""
def arcsin(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The inverse sine, in radians from -pi/2 to pi/2."""
def arcsinh(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The inverse hyperbolic sine."""
def arctan(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The inverse tangent, in radians from -pi/2 to pi/2."""
def arctan2(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """The angle of the point whose y is x1 and whose x is x2, in radians from -pi to pi."""
def arctanh(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The inverse hyperbolic tangent."""
def argmax(a: Any, axis: int | None = None, out: Any = None, keepdims: bool = False) -> Any:
    """The position of the first largest value, as int64."""
def argmin(a: Any, axis: int | None = None, out: Any = None, keepdims: bool = False) -> Any:
    """The position of the first smallest value, as int64."""
def argpartition(a: Any, kth: Any, axis: Any = -1, *, out: Any = None, **kwargs: Any) -> Any:
    """The positions that would arrange an array as `partition` does."""
from gluonjax.numpy._searching import argsort as argsort
from gluonjax.numpy._searching import argwhere as argwhere
from gluonjax.numpy._ufuncs import around as around
def array(object: Any, dtype: Any = None, ctx: Any = None, *, device: Any = None) -> Any:
    """A copy of any array, number or nested list. What has no dtype of its own becomes float32."""
def array_equal(a1: Any, a2: Any, equal_nan: bool = False, *, out: Any = None, **kwargs: Any) -> Any:
    """Whether two arrays have the same shape and the same elements."""
def array_equiv(a1: Any, a2: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """Whether two arrays broadcast together, and then have the same elements."""
from gluonjax.numpy._shapes import array_split as array_split
from . import arrayprint as arrayprint
def asarray(obj: Any, dtype: Any = None, ctx: Any = None, copy: bool | None = None, *, device: Any = None) -> Any:
    """Like `array`, but an array that needs no conversion is returned as it is."""
def asin(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The inverse sine, in radians from -pi/2 to pi/2."""
def asinh(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The inverse hyperbolic sine."""
def atan(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The inverse tangent, in radians from -pi/2 to pi/2."""
def atan2(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """The angle of the point whose y is x1 and whose x is x2, in radians from -pi to pi."""
def atanh(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The inverse hyperbolic tangent."""
def atleast_1d(*arys: Any) -> Any:
    """Each array, with axes of size 1 added until it has 1."""
def atleast_2d(*arys: Any) -> Any:
    """Each array, with axes of size 1 added until it has 2."""
def atleast_3d(*arys: Any) -> Any:
    """Each array, with axes of size 1 added until it has 3."""
from gluonjax.numpy._reductions import average as average
from gluonjax.numpy._searching import bincount as bincount
def bitwise_and(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 & x2, of integers or bools."""
def bitwise_invert(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """~x: each bit of an integer flipped, or the opposite of a bool."""
def bitwise_left_shift(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 << x2, of integers."""
def bitwise_not(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """~x: each bit of an integer flipped, or the opposite of a bool."""
def bitwise_or(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 | x2, of integers or bools."""
def bitwise_right_shift(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 >> x2, of integers."""
def bitwise_xor(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 ^ x2, of integers or bools."""
def blackman(M: int, dtype: Any = None, ctx: Any = None, *, device: Any = None) -> Any:
    """The Blackman window: `0.42 - 0.5 * cos(t) + 0.08 * cos(2 * t)`, where t runs evenly from 0 to 2 pi."""
from builtins import bool as bool
bool_: Any
from gluonjax.numpy._creation import broadcast_arrays as broadcast_arrays
from gluonjax.numpy._shapes import broadcast_to as broadcast_to
def can_cast(*args: Any, **kwargs: Any) -> Any:
    """Whether NumPy's rules allow a conversion from one dtype to another."""
def cbrt(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The cube root."""
def ceil(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """Round up."""
def choose(a: Any, choices: Any, *, mode: str = 'raise', out: Any = None, **kwargs: Any) -> Any:
    """At each place, the element of the array that `a` names there."""
from gluonjax.numpy._ufuncs import clip as clip
from gluonjax.numpy._shapes import column_stack as column_stack
from gluonjax.numpy._searching import compress as compress
from gluonjax.numpy._shapes import concatenate as _concat
concat = _concat
from gluonjax.numpy._shapes import concatenate as concatenate
def convolve(a: Any, v: Any, mode: str = 'full', *, out: Any = None, **kwargs: Any) -> Any:
    """The convolution of two vectors: `sum(a[n] * v[k - n])` for each k."""
from gluonjax.numpy._creation import copy as copy
def copysign(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """The size of x1 with the sign of x2. -0 counts as positive."""
def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, out: Any = None, **kwargs: Any) -> Any:
    """The matrix of Pearson's correlations between each pair of variables."""
def correlate(a: Any, v: Any, mode: str = 'valid', *, out: Any = None, **kwargs: Any) -> Any:
    """The sliding products of two vectors: `sum(a[n + k] * v[n])` for each shift k."""
def cos(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The cosine of angles in radians."""
def cosh(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The hyperbolic cosine."""
def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False, out: Any = None, **kwargs: Any) -> Any:
    """How many elements are not 0."""
def cov(m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: Any = None, fweights: Any = None, aweights: Any = None, *, out: Any = None, **kwargs: Any) -> Any:
    """The matrix of covariances between each pair of variables."""
def cross(a: Any, b: Any, axisa: Any = -1, axisb: Any = -1, axisc: Any = -1, axis: Any = None, *, out: Any = None, **kwargs: Any) -> Any:
    """The cross products of vectors of 3 elements."""
def cumprod(a: Any, axis: Any = None, dtype: Any = None, *, out: Any = None, **kwargs: Any) -> Any:
    """Running products."""
from gluonjax.numpy._reductions import cumsum as cumsum
def deg2rad(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """Degrees to radians."""
def degrees(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """Radians to degrees."""
from gluonjax.numpy._editing import delete as delete
from gluonjax.numpy._shapes import diag as diag
from gluonjax.numpy._creation import diag_indices_from as diag_indices_from
from gluonjax.numpy._shapes import diagflat as diagflat
from gluonjax.numpy._shapes import diagonal as diagonal
from gluonjax.numpy._editing import diff as diff
def digitize(x: Any, bins: Any, right: bool = False, *, out: Any = None, **kwargs: Any) -> Any:
    """For each value, the i for which `bins[i - 1] <= x < bins[i]`."""
def divide(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 / x2. Integers give floats."""
def divmod(x1: Any, x2: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The pair of `x1 // x2` and `x1 % x2`."""
from gluonjax.numpy._products import dot as dot
from gluonjax.numpy._shapes import dsplit as dsplit
from gluonjax.numpy._shapes import dstack as dstack
from numpy import dtype as dtype
e: float
from gluonjax.numpy._editing import ediff1d as ediff1d
from gluonjax.numpy._products import einsum as einsum
def empty(shape: Any, dtype: Any = None, order: str = 'C', ctx: Any = None, *, device: Any = None) -> Any:
    """An array whose values are yet to be written."""
def empty_like(prototype: Any, dtype: Any = None, order: str = 'C', subok: bool = False, shape: Any = None, ctx: Any = None, *, device: Any = None) -> Any:
    """An array like another, whose values are yet to be written."""
def equal(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 == x2, as bools."""
def exp(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """e to the power of x."""
from gluonjax.numpy._shapes import expand_dims as expand_dims
def expm1(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """exp(x) - 1, accurate near 0."""
from gluonjax.numpy._searching import extract as extract
def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = None, ctx: Any = None, *, device: Any = None) -> Any:
    """An N by M matrix with ones on the `k`th diagonal."""
def fabs(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The absolute value. Its gradient at 0 is 0."""
from . import fallback as fallback
fallback_linalg: Any
from gluonjax.numpy._editing import fill_diagonal as fill_diagonal
def finfo(*args: Any, **kwargs: Any) -> Any:
    """The limits of a float dtype, such as `eps`, `min` and `max`."""
def fix(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """Round towards zero."""
from gluonjax.numpy._searching import flatnonzero as flatnonzero
from gluonjax.numpy._shapes import flip as flip
from gluonjax.numpy._shapes import fliplr as fliplr
from gluonjax.numpy._shapes import flipud as flipud
from numpy import float16 as float16
from numpy import float32 as float32
from numpy import float64 as float64
def float_power(x1: Any, x2: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """`x1 ** x2`, computed in float64."""
def floor(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """Round down."""
def floor_divide(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 // x2: the quotient, rounded down."""
def fmax(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """The larger of each pair. A number wins over NaN."""
def fmin(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """The smaller of each pair. A number wins over NaN."""
def fmod(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """The remainder of x1 / x2, with the sign of x1."""
def frexp(x: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The pair of m and e for which x is `m * 2 ** e`. The size of m is in [0.5, 1), or it is 0."""
from gluonjax.numpy._creation import from_dlpack as from_dlpack
def full(shape: Any, fill_value: Any, dtype: Any = None, order: str = 'C', ctx: Any = None, out: Any = None, *, device: Any = None) -> Any:
    """An array filled with a number, or with an array that broadcasts to `shape`."""
def full_like(a: Any, fill_value: Any, dtype: Any = None, order: str = 'C', ctx: Any = None, out: Any = None, *, device: Any = None) -> Any:
    """One value, in the shape of `a`, and by default in its dtype."""
from . import function_base as function_base
def gcd(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """The greatest common divisor of each pair of integers."""
def genfromtxt(*args: Any, ctx: Any = None, device: Any = None, **kwargs: Any) -> Any:
    """An array of what NumPy's function of this name reads."""
def greater(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 > x2, as bools."""
def greater_equal(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 >= x2, as bools."""
def hamming(M: int, dtype: Any = None, ctx: Any = None, *, device: Any = None) -> Any:
    """The Hamming window: `0.54 - 0.46 * cos(t)`, where t runs evenly from 0 to 2 pi."""
def hanning(M: int, dtype: Any = None, ctx: Any = None, *, device: Any = None) -> Any:
    """The Hanning window: `0.5 - 0.5 * cos(t)`, where t runs evenly from 0 to 2 pi."""
def heaviside(x1: Any, x2: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The step function: 0 where x1 is negative, 1 where it is positive, and x2 where it is 0."""
from gluonjax.numpy._general import histogram as histogram
def histogram2d(x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None, *, out: Any = None, **kwargs: Any) -> Any:
    """The counts of points in a grid of bins, then the edges in x, and the edges in y."""
def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None, *, out: Any = None, **kwargs: Any) -> Any:
    """The edges of the bins that `histogram` would use."""
def histogramdd(sample: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None, *, out: Any = None, **kwargs: Any) -> Any:
    """The counts of points in a grid of any number of axes, and a list of the edges on each."""
from gluonjax.numpy._shapes import hsplit as hsplit
from gluonjax.numpy._shapes import hstack as hstack
def hypot(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """sqrt(x1**2 + x2**2), without overflow."""
def i0(x: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The modified Bessel function of the first kind and of order 0."""
def identity(n: int, dtype: Any = None, ctx: Any = None, *, device: Any = None) -> Any:
    """The n by n identity matrix."""
def iinfo(*args: Any, **kwargs: Any) -> Any:
    """The limits of an integer dtype: `min`, `max` and `bits`."""
from gluonjax.numpy._retired import in1d as in1d
def indices(dimensions: Any, dtype: Any = None, ctx: Any = None, *, device: Any = None) -> Any:
    """For each axis of a grid, the position of every element along it. int32 by default."""
inf: float
from gluonjax.numpy._products import inner as inner
from gluonjax.numpy._editing import insert as insert
from numpy import int32 as int32
from numpy import int64 as int64
from numpy import int8 as int8
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None, *, out: Any = None, **kwargs: Any) -> Any:
    """The values at `x` of the straight lines that join some points."""
def intersect1d(ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False, *, out: Any = None, **kwargs: Any) -> Any:
    """The distinct values that are in both arrays, in order."""
def invert(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """~x: each bit of an integer flipped, or the opposite of a bool."""
from . import io as io
def isclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False, *, out: Any = None, **kwargs: Any) -> Any:
    """For each element, whether `abs(a - b) <= atol + rtol * abs(b)`."""
def isfinite(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """Whether each element is neither infinite nor NaN."""
def isin(element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False, *, out: Any = None, **kwargs: Any) -> Any:
    """Whether each element is among some values."""
def isinf(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """Whether each element is infinite, with either sign."""
def isnan(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """Whether each element is NaN."""
def isneginf(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """Whether each element is minus infinity."""
def isposinf(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """Whether each element is plus infinity."""
def ix_(*args: Any, out: Any = None, **kwargs: Any) -> Any:
    """An index that selects every combination of positions, one from each vector."""
def kron(a: Any, b: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The Kronecker product: a block `a[i, j] * b` for each element of `a`."""
def lcm(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """The least common multiple of each pair of integers."""
def ldexp(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 * 2 ** x2."""
def left_shift(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 << x2, of integers."""
def less(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 < x2, as bools."""
def less_equal(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 <= x2, as bools."""
def lexsort(keys: Any, axis: Any = -1, *, out: Any = None, **kwargs: Any) -> Any:
    """The positions that sort by several keys. The last key decides first."""
from . import linalg as linalg
def linspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, retstep: bool = False, dtype: Any = None, axis: int = 0, ctx: Any = None, *, device: Any = None) -> Any:
    """`num` evenly spaced values from `start` to `stop` and, with `retstep`, their spacing."""
def log(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The natural logarithm."""
def log10(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The logarithm to base 10."""
def log1p(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """log(1 + x), accurate near 0."""
def log2(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The logarithm to base 2."""
def logaddexp(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """log(exp(x1) + exp(x2)), without overflow."""
def logical_and(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """Whether neither x1 nor x2 is 0."""
def logical_not(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """Whether each element is 0."""
def logical_or(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """Whether x1 or x2, or both, is not 0."""
def logical_xor(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """Whether exactly one of x1 and x2 is not 0."""
def logspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: float = 10.0, dtype: Any = None, axis: int = 0, ctx: Any = None, *, device: Any = None) -> Any:
    """`base` to the power of evenly spaced values."""
from gluonjax.numpy._products import matmul as matmul
def max(a: Any, axis: Any = None, keepdims: Any = False, out: Any = None) -> Any:
    """The largest value over some axes, by default all."""
def maximum(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """The larger of each pair. NaN wins."""
from gluonjax.numpy._searching import shares_memory as _may_share_memory
may_share_memory = _may_share_memory
from gluonjax.numpy._reductions import mean as mean
def median(a: Any, axis: Any = None, *, keepdims: bool = False, out: Any = None, **kwargs: Any) -> Any:
    """The middle value in sorted order, or the mean of the two middle ones."""
from gluonjax.numpy._creation import meshgrid as meshgrid
def min(a: Any, axis: Any = None, keepdims: Any = False, out: Any = None) -> Any:
    """The smallest value over some axes, by default all."""
from gluonjax.numpy._constants import min_scalar_type as min_scalar_type
def minimum(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """The smaller of each pair. NaN wins."""
def mirr(values: Any, finance_rate: Any, reinvest_rate: Any) -> Any:
    """The modified internal rate of return, or NaN without both gains and costs."""
def mod(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 % x2: the remainder, with the sign of x2. It is 0 where x2 is."""
def modf(x: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The pair of the fractional part and the whole part, both with the sign of x."""
from gluonjax.numpy._shapes import moveaxis as moveaxis
from gluonjax.numpy._retired import msort as msort
from . import multiarray as multiarray
def multiply(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 * x2."""
nan: float
from gluonjax.numpy._ufuncs import nan_to_num as nan_to_num
def nanargmax(a: Any, axis: Any = None, *, keepdims: bool = False, out: Any = None, **kwargs: Any) -> Any:
    """The position of the first largest value that is not NaN."""
def nanargmin(a: Any, axis: Any = None, *, keepdims: bool = False, out: Any = None, **kwargs: Any) -> Any:
    """The position of the first smallest value that is not NaN."""
def nancumprod(a: Any, axis: Any = None, dtype: Any = None, *, out: Any = None, **kwargs: Any) -> Any:
    """Running products, taking NaN as 1."""
def nancumsum(a: Any, axis: Any = None, dtype: Any = None, *, out: Any = None, **kwargs: Any) -> Any:
    """Running sums, taking NaN as 0."""
def nanmax(a: Any, axis: Any = None, *, keepdims: bool = False, out: Any = None, **kwargs: Any) -> Any:
    """The largest value that is not NaN."""
def nanmean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, out: Any = None, **kwargs: Any) -> Any:
    """The mean of the values that are not NaN."""
def nanmedian(a: Any, axis: Any = None, *, keepdims: bool = False, out: Any = None, **kwargs: Any) -> Any:
    """The median of the values that are not NaN."""
def nanmin(a: Any, axis: Any = None, *, keepdims: bool = False, out: Any = None, **kwargs: Any) -> Any:
    """The smallest value that is not NaN."""
def nanpercentile(a: Any, q: Any, axis: Any = None, *, method: str = 'linear', keepdims: bool = False, out: Any = None, **kwargs: Any) -> Any:
    """`percentile` of the values that are not NaN."""
def nanprod(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, out: Any = None, **kwargs: Any) -> Any:
    """The product, taking NaN as 1."""
def nanquantile(a: Any, q: Any, axis: Any = None, *, method: str = 'linear', keepdims: bool = False, out: Any = None, **kwargs: Any) -> Any:
    """`quantile` of the values that are not NaN."""
def nanstd(a: Any, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: bool = False, out: Any = None, **kwargs: Any) -> Any:
    """The standard deviation of the values that are not NaN."""
def nansum(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, out: Any = None, **kwargs: Any) -> Any:
    """The sum, taking NaN as 0."""
def nanvar(a: Any, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: bool = False, out: Any = None, **kwargs: Any) -> Any:
    """The variance of the values that are not NaN."""
from gluonjax.numpy._array import ndarray as ndarray
from gluonjax.numpy._shapes import ndim as ndim
def negative(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """-x."""
newaxis: Any
from gluonjax.numpy._searching import nonzero as nonzero
def not_equal(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 != x2, as bools."""
def npv(rate: Any, values: Any) -> Any:
    """The present value of a series of cash flows, the first of which is now."""
def ones(shape: Any, dtype: Any = None, order: str = 'C', ctx: Any = None, *, device: Any = None) -> Any:
    """An array of ones."""
def ones_like(a: Any, dtype: Any = None, order: str = 'C', ctx: Any = None, out: Any = None, *, device: Any = None) -> Any:
    """Ones in the shape of `a`."""
from gluonjax.numpy._products import outer as outer
def packbits(a: Any, /, axis: Any = None, bitorder: str = 'big', *, out: Any = None, **kwargs: Any) -> Any:
    """Each 8 elements as the bits of one uint8. The last byte is filled up with zeros."""
from gluonjax.numpy._editing import pad as pad
def partition(a: Any, kth: Any, axis: Any = -1, *, out: Any = None, **kwargs: Any) -> Any:
    """A copy in which the `kth` element is where sorting would put it, with no larger one before it."""
from gluonjax.numpy._reductions import percentile as percentile
from gluonjax.numpy._shapes import transpose as _permute_dims
permute_dims = _permute_dims
pi: float
def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, out: Any = None, **kwargs: Any) -> Any:
    """Apply to each element the function whose condition holds there. Where none does, the result is 0."""
def pmt(rate: Any, nper: Any, pv: Any, fv: Any = 0, when: Any = 'end') -> Any:
    """The payment in each period that takes a present value to a final one."""
def poly(seq_of_zeros: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The coefficients, with the highest power first, of the polynomial with these roots."""
def polyadd(a1: Any, a2: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The coefficients of the sum of two polynomials."""
def polydiv(u: Any, v: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The coefficients of the quotient of two polynomials, and those of the remainder."""
def polyfit(x: Any, y: Any, deg: Any, rcond: Any = None, full: bool = False, w: Any = None, cov: bool = False, *, out: Any = None, **kwargs: Any) -> Any:
    """The coefficients, with the highest power first, of the polynomial that fits by least squares."""
def polyint(p: Any, m: Any = 1, k: Any = None, *, out: Any = None, **kwargs: Any) -> Any:
    """The coefficients of a polynomial's antiderivative."""
def polymul(a1: Any, a2: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The coefficients of the product of two polynomials."""
def polysub(a1: Any, a2: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The coefficients of the first polynomial minus the second."""
from gluonjax.numpy._products import polyval as polyval
from gluonjax.numpy._ufuncs import positive as positive
def pow(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 ** x2."""
def power(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 ** x2."""
def ppmt(rate: Any, per: Any, nper: Any, pv: Any, fv: Any = 0, when: Any = 'end') -> Any:
    """The part of the payment in period `per` that is not interest."""
from gluonjax.numpy._reductions import prod as prod
from gluonjax.numpy._reductions import prod as _product
product = _product
def promote_types(*args: Any, **kwargs: Any) -> Any:
    """The smallest dtype that holds the values of both, in NumPy."""
def ptp(a: Any, axis: Any = None, *, keepdims: bool = False, out: Any = None, **kwargs: Any) -> Any:
    """The largest value minus the smallest."""
def pv(rate: Any, nper: Any, pmt: Any, fv: Any = 0, when: Any = 'end') -> Any:
    """The present value of equal payments and a final value."""
from gluonjax.numpy._reductions import quantile as quantile
def rad2deg(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """Radians to degrees."""
def radians(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """Degrees to radians."""
from . import random as random
def rate(nper: Any, pmt: Any, pv: Any, fv: Any, when: Any = 'end', guess: Any = None, tol: Any = None, maxiter: int = 100) -> Any:
    """The interest rate for each period, by Newton's method, or NaN if that does not settle."""
from gluonjax.numpy._shapes import ravel as ravel
def real(val: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The real part, which is the values themselves, since no array here is complex."""
def reciprocal(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """1 / x."""
def remainder(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 % x2: the remainder, with the sign of x2. It is 0 where x2 is."""
from gluonjax.numpy._shapes import repeat as repeat
from gluonjax.numpy._shapes import reshape as reshape
from gluonjax.numpy._shapes import resize as resize
def result_type(*args: Any, **kwargs: Any) -> Any:
    """The dtype that NumPy's promotion gives."""
def right_shift(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 >> x2, of integers."""
def rint(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """Round to the nearest whole number, and halves down."""
from gluonjax.numpy._shapes import roll as roll
from gluonjax.numpy._shapes import rollaxis as rollaxis
def roots(p: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The roots of a polynomial. If any is complex, they come as a NumPy array."""
from gluonjax.numpy._shapes import rot90 as rot90
from gluonjax.numpy._ufuncs import around as _round
round = _round
from gluonjax.numpy._ufuncs import around as _round_
round_ = _round_
from gluonjax.numpy._shapes import vstack as _row_stack
row_stack = _row_stack
def searchsorted(a: Any, v: Any, side: str = 'left', sorter: Any = None, *, out: Any = None, **kwargs: Any) -> Any:
    """Where values would have to be inserted to keep a vector in order."""
def select(condlist: Any, choicelist: Any, default: Any = 0, *, out: Any = None, **kwargs: Any) -> Any:
    """At each place, the element of the first choice whose condition holds."""
set_printoptions: Any
def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False, *, out: Any = None, **kwargs: Any) -> Any:
    """The distinct values of the first array that are not in the second."""
def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False, *, out: Any = None, **kwargs: Any) -> Any:
    """The distinct values that are in exactly one of two arrays, in order."""
from gluonjax.numpy._shapes import shape as shape
from gluonjax.numpy._searching import shares_memory as shares_memory
def sign(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """-1 for a negative number, 1 for a positive one, and else 0."""
def signbit(x: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """Whether the sign bit is set, as it is for negative numbers and for -0."""
def sin(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The sine of angles in radians."""
def sinh(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The hyperbolic sine."""
from gluonjax.numpy._shapes import size as size
def sometrue(a: Any, axis: Any = None, keepdims: Any = False, out: Any = None) -> Any:
    """Whether some element is not 0, over some axes, by default all."""
from gluonjax.numpy._searching import sort as sort
def spacing(x: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The gap from each value to the next float that is further from 0."""
from gluonjax.numpy._shapes import split as split
def sqrt(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The square root."""
def square(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """x * x."""
from gluonjax.numpy._shapes import squeeze as squeeze
from gluonjax.numpy._shapes import stack as stack
def std(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, ddof: int = 0, keepdims: bool = False, correction: int | None = None) -> Any:
    """The standard deviation over some axes. The variance is `sum((a - mean) ** 2) / (count - ddof)`."""
from . import stride_tricks as stride_tricks
def subtract(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 - x2."""
from gluonjax.numpy._reductions import sum as sum
from gluonjax.numpy._shapes import swapaxes as swapaxes
from gluonjax.numpy._searching import take as take
def take_along_axis(arr: Any, indices: Any, axis: Any = -1, *, out: Any = None, **kwargs: Any) -> Any:
    """For each position on the other axes, the elements at its own indices along one axis."""
def tan(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The tangent of angles in radians."""
def tanh(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """The hyperbolic tangent."""
from gluonjax.numpy._products import tensordot as tensordot
from gluonjax.numpy._shapes import tile as tile
from gluonjax.numpy._reductions import trace as trace
from gluonjax.numpy._shapes import transpose as transpose
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1, *, out: Any = None, **kwargs: Any) -> Any:
    """The integral along an axis, with straight lines between the samples."""
def trapz(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1, *, out: Any = None, **kwargs: Any) -> Any:
    """The integral along an axis, with straight lines between the samples."""
def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = None, ctx: Any = None, *, device: Any = None) -> Any:
    """An N by M matrix with ones on and below the `k`th diagonal."""
from gluonjax.numpy._shapes import tril as tril
def tril_indices(n: Any, k: Any = 0, m: Any = None, *, out: Any = None, **kwargs: Any) -> Any:
    """The rows and the columns of the elements on and below a diagonal."""
def tril_indices_from(arr: Any, k: Any = 0, *, out: Any = None, **kwargs: Any) -> Any:
    """The rows and the columns of a matrix's elements on and below a diagonal."""
def trim_zeros(filt: Any, trim: str = 'fb', *, out: Any = None, **kwargs: Any) -> Any:
    """A vector without the zeros at its ends."""
from gluonjax.numpy._shapes import triu as triu
def triu_indices(n: Any, k: Any = 0, m: Any = None, *, out: Any = None, **kwargs: Any) -> Any:
    """The rows and the columns of the elements on and above a diagonal."""
def triu_indices_from(arr: Any, k: Any = 0, *, out: Any = None, **kwargs: Any) -> Any:
    """The rows and the columns of a matrix's elements on and above a diagonal."""
def true_divide(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
    """x1 / x2. Integers give floats."""
def trunc(x: Any, out: Any = None, **kwargs: Any) -> Any:
    """Round towards zero."""
from numpy import uint8 as uint8
def union1d(ar1: Any, ar2: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The distinct values that are in either array, in order."""
from gluonjax.numpy._searching import unique as unique
def unique_all(x: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The distinct `values`, their first `indices`, the `inverse_indices` and the `counts`, by name."""
def unique_counts(x: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The distinct `values` and their `counts`, by name."""
def unique_inverse(x: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The distinct `values`, and the `inverse_indices` that rebuild the array from them, by name."""
def unique_values(x: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The distinct values, in no promised order."""
def unpackbits(a: Any, /, axis: Any = None, count: Any = None, bitorder: str = 'big', *, out: Any = None, **kwargs: Any) -> Any:
    """The 8 bits of each byte, as elements of their own."""
from gluonjax.numpy._searching import unravel_index as unravel_index
def unwrap(p: Any, discont: Any = None, axis: Any = -1, *, period: Any = 6.283185307179586, out: Any = None, **kwargs: Any) -> Any:
    """Angles with whole periods added, so that neighbours do not jump."""
from . import utils as utils
def vander(x: Any, N: Any = None, increasing: bool = False, *, out: Any = None, **kwargs: Any) -> Any:
    """A matrix whose columns are the powers of a vector."""
def var(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, ddof: int = 0, keepdims: bool = False, correction: int | None = None) -> Any:
    """The variance over some axes. The variance is `sum((a - mean) ** 2) / (count - ddof)`."""
from gluonjax.numpy._products import vdot as vdot
from gluonjax.numpy._shapes import vsplit as vsplit
from gluonjax.numpy._shapes import vstack as vstack
from gluonjax.numpy._searching import where as where
def zeros(shape: Any, dtype: Any = None, order: str = 'C', ctx: Any = None, *, device: Any = None) -> Any:
    """An array of zeros."""
def zeros_like(a: Any, dtype: Any = None, order: str = 'C', ctx: Any = None, out: Any = None, *, device: Any = None) -> Any:
    """Zeros in the shape of `a`."""
