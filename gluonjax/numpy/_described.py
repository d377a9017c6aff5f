"""The parameters and docstrings of the functions of `mx.np` that NumPy computes.

Nothing calls these. `_general.py` makes the real functions, and describes each by its namesake here.
"""

import math
from typing import Any


def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    """Whether `abs(a - b) <= atol + rtol * abs(b)` everywhere.

    Args:
        a, b: arrays whose shapes broadcast together.
        rtol, atol: the differences that are allowed: in proportion to `abs(b)`, and whatever the size.
        equal_nan: whether two NaNs in the same place count as equal.
    """


def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    """For each element, whether `abs(a - b) <= atol + rtol * abs(b)`.

    Args:
        a, b: arrays whose shapes broadcast together.
        rtol, atol: the differences that are allowed: in proportion to `abs(b)`, and whatever the size.
        equal_nan: whether two NaNs in the same place count as equal.
    """


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Any:
    """Whether two arrays have the same shape and the same elements.

    Args:
        a1, a2: the arrays to compare.
        equal_nan: whether two NaNs in the same place count as equal.
    """


def array_equiv(a1: Any, a2: Any) -> Any:
    """Whether two arrays broadcast together, and then have the same elements.

    Args:
        a1, a2: the arrays to compare.
    """


def partition(a: Any, kth: Any, axis: Any = -1) -> Any:
    """A copy in which the `kth` element is where sorting would put it, with no larger one before it.

    Args:
        a: an array of any shape.
        kth: that position. No smaller element comes after it, and each side is in no particular order.
        axis: the axis to order along.
    """


def argpartition(a: Any, kth: Any, axis: Any = -1) -> Any:
    """The positions that would arrange an array as `partition` does.

    Args:
        a: an array of any shape.
        kth: the position that gets the element which sorting would put there.
        axis: the axis to order along.
    """


def choose(a: Any, choices: Any, *, mode: str = "raise") -> Any:
    """At each place, the element of the array that `a` names there.

    Args:
        a: whole numbers, each a position in `choices`.
        choices: a list of arrays that broadcast with `a`.
        mode: what a number out of range does: "raise", "wrap" or "clip".
    """


def corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Any:
    """The matrix of Pearson's correlations between each pair of variables.

    Args:
        x: (variables, observations), or a vector for one variable.
        y: more variables, laid out in the same way.
        rowvar: whether each row is a variable and each column an observation. If not, it is the other way
            round.
    """


def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: Any = None,
    fweights: Any = None,
    aweights: Any = None,
) -> Any:
    """The matrix of covariances between each pair of variables.

    Args:
        m: (variables, observations), or a vector for one variable.
        y: more variables, laid out in the same way.
        rowvar: whether each row is a variable and each column an observation. If not, it is the other way
            round.
        bias: whether to divide by the number of observations, and not by one less.
        ddof: what is taken off that number. It takes the place of `bias`.
        fweights, aweights: for each observation, how often it occurred, and how much it counts.
    """


def correlate(a: Any, v: Any, mode: str = "valid") -> Any:
    """The sliding products of two vectors: `sum(a[n + k] * v[n])` for each shift k.

    Args:
        a, v: two vectors.
        mode: "full" gives every overlap, "same" as many as the longer vector has elements, and "valid" only
            complete overlaps.
    """


def convolve(a: Any, v: Any, mode: str = "full") -> Any:
    """The convolution of two vectors: `sum(a[n] * v[k - n])` for each k.

    Args:
        a, v: two vectors.
        mode: "full" gives every overlap, "same" as many as the longer vector has elements, and "valid" only
            complete overlaps.
    """


def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """How many elements are not 0.

    Args:
        a: an array of any shape.
        axis: an axis or a tuple of them, by default all.
        keepdims: whether the reduced axes stay in the result, with size 1.
    """


def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    """For each value, the i for which `bins[i - 1] <= x < bins[i]`.

    Args:
        x: an array of any shape.
        bins: a vector of rising edges. Falling ones reverse the comparisons.
        right: whether a bin includes its upper edge, and not its lower.
    """


def divmod(x1: Any, x2: Any) -> Any:
    """The pair of `x1 // x2` and `x1 % x2`.

    Args:
        x1, x2: arrays whose shapes broadcast together, or numbers.
    """


def float_power(x1: Any, x2: Any) -> Any:
    """`x1 ** x2`, computed in float64.

    Args:
        x1, x2: arrays whose shapes broadcast together, or numbers.
    """


def frexp(x: Any) -> Any:
    """The pair of m and e for which x is `m * 2 ** e`. The size of m is in [0.5, 1), or it is 0.

    Args:
        x: an array of any shape.
    """


def heaviside(x1: Any, x2: Any) -> Any:
    """The step function: 0 where x1 is negative, 1 where it is positive, and x2 where it is 0.

    Args:
        x1, x2: arrays whose shapes broadcast together, or numbers.
    """


def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    """The counts of points in a grid of bins, then the edges in x, and the edges in y.

    Args:
        x, y: vectors with the coordinates of the points.
        bins: a number of bins or a vector of edges, for both axes or as a pair.
        range: `((lowest x, highest x), (lowest y, highest y))`. By default the bins span the points.
        density: whether the counts are scaled so that they integrate to 1.
        weights: what each sample counts for. By default 1.
    """


def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Any:
    """The edges of the bins that `histogram` would use.

    Args:
        a: an array of any shape.
        bins: a number of equal bins, a vector of edges, or the name of one of NumPy's rules, such as "auto".
        range: the lowest and the highest edge. By default those of the data.
        weights: what each sample counts for. By default 1.
    """


def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    """The counts of points in a grid of any number of axes, and a list of the edges on each.

    Args:
        sample: (points, axes).
        bins: a number of bins for all axes, or a list with a number or a vector of edges for each.
        range: a pair of the lowest and the highest edge for each axis. By default the bins span the points.
        density: whether the counts are scaled so that they integrate to 1.
        weights: what each sample counts for. By default 1.
    """


def i0(x: Any) -> Any:
    """The modified Bessel function of the first kind and of order 0.

    Args:
        x: an array of any shape.
    """


def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Any:
    """The values at `x` of the straight lines that join some points.

    Args:
        x: an array of any shape.
        xp, fp: vectors with the rising positions of the points, and their values.
        left, right: the result before the first point, and after the last. By default their values.
        period: if given, positions are taken modulo this, as for angles.
    """


def isin(element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False) -> Any:
    """Whether each element is among some values.

    Args:
        element: an array of any shape, which the result has too.
        test_elements: the values to look among.
        assume_unique: a promise that neither array repeats a value, which can save time.
        invert: whether to give the opposite answers.
    """


def lexsort(keys: Any, axis: Any = -1) -> Any:
    """The positions that sort by several keys. The last key decides first.

    Args:
        keys: a tuple of arrays of one shape, or an array with a key in each row.
        axis: the axis to order along.
    """


def modf(x: Any) -> Any:
    """The pair of the fractional part and the whole part, both with the sign of x.

    Args:
        x: an array of any shape.
    """


def nanmax(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """The largest value that is not NaN.

    Args:
        a: an array of any shape.
        axis: an axis or a tuple of them, by default all.
        keepdims: whether the reduced axes stay in the result, with size 1.
    """


def nanmin(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """The smallest value that is not NaN.

    Args:
        a: an array of any shape.
        axis: an axis or a tuple of them, by default all.
        keepdims: whether the reduced axes stay in the result, with size 1.
    """


def nanmean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    """The mean of the values that are not NaN.

    Args:
        a: an array of any shape.
        axis: an axis or a tuple of them, by default all.
        dtype: the dtype in which it is computed, and that of the result.
        keepdims: whether the reduced axes stay in the result, with size 1.
    """


def nanmedian(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """The median of the values that are not NaN.

    Args:
        a: an array of any shape.
        axis: an axis or a tuple of them, by default all.
        keepdims: whether the reduced axes stay in the result, with size 1.
    """


def median(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """The middle value in sorted order, or the mean of the two middle ones.

    Args:
        a: an array of any shape.
        axis: an axis or a tuple of them, by default all.
        keepdims: whether the reduced axes stay in the result, with size 1.
    """


def nanprod(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    """The product, taking NaN as 1.

    Args:
        a: an array of any shape.
        axis: an axis or a tuple of them, by default all.
        dtype: the dtype in which it is computed, and that of the result.
        keepdims: whether the reduced axes stay in the result, with size 1.
    """


def nansum(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    """The sum, taking NaN as 0.

    Args:
        a: an array of any shape.
        axis: an axis or a tuple of them, by default all.
        dtype: the dtype in which it is computed, and that of the result.
        keepdims: whether the reduced axes stay in the result, with size 1.
    """


def nanstd(a: Any, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: bool = False) -> Any:
    """The standard deviation of the values that are not NaN.

    Args:
        a: an array of any shape.
        axis: an axis or a tuple of them, by default all.
        dtype: the dtype in which it is computed, and that of the result.
        ddof: what is taken off the count by which the squared deviations are divided.
        keepdims: whether the reduced axes stay in the result, with size 1.
    """


def nanvar(a: Any, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: bool = False) -> Any:
    """The variance of the values that are not NaN.

    Args:
        a: an array of any shape.
        axis: an axis or a tuple of them, by default all.
        dtype: the dtype in which it is computed, and that of the result.
        ddof: what is taken off the count by which the squared deviations are divided.
        keepdims: whether the reduced axes stay in the result, with size 1.
    """


def nanpercentile(a: Any, q: Any, axis: Any = None, *, method: str = "linear", keepdims: bool = False) -> Any:
    """`percentile` of the values that are not NaN.

    Args:
        a: an array of any shape.
        q: a number from 0 to 100, or a vector of them, which becomes the first axis of the result.
        axis: an axis or a tuple of them, by default all.
        method: what a position between two elements gives, such as "linear", "lower", "higher" or "nearest".
        keepdims: whether the reduced axes stay in the result, with size 1.
    """


def nanquantile(a: Any, q: Any, axis: Any = None, *, method: str = "linear", keepdims: bool = False) -> Any:
    """`quantile` of the values that are not NaN.

    Args:
        a: an array of any shape.
        q: a number from 0 to 1, or a vector of them, which becomes the first axis of the result.
        axis: an axis or a tuple of them, by default all.
        method: what a position between two elements gives, such as "linear", "lower", "higher" or "nearest".
        keepdims: whether the reduced axes stay in the result, with size 1.
    """


def ptp(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """The largest value minus the smallest.

    Args:
        a: an array of any shape.
        axis: an axis or a tuple of them, by default all.
        keepdims: whether the reduced axes stay in the result, with size 1.
    """


def nanargmax(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """The position of the first largest value that is not NaN.

    Args:
        a: an array of any shape.
        axis: the axis to work along. With None, the array is flattened first.
        keepdims: whether the reduced axes stay in the result, with size 1.
    """


def nanargmin(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """The position of the first smallest value that is not NaN.

    Args:
        a: an array of any shape.
        axis: the axis to work along. With None, the array is flattened first.
        keepdims: whether the reduced axes stay in the result, with size 1.
    """


def cumprod(a: Any, axis: Any = None, dtype: Any = None) -> Any:
    """Running products.

    Args:
        a: an array of any shape.
        axis: the axis to work along. With None, the array is flattened first.
        dtype: the dtype in which it is computed, and that of the result.
    """


def nancumprod(a: Any, axis: Any = None, dtype: Any = None) -> Any:
    """Running products, taking NaN as 1.

    Args:
        a: an array of any shape.
        axis: the axis to work along. With None, the array is flattened first.
        dtype: the dtype in which it is computed, and that of the result.
    """


def nancumsum(a: Any, axis: Any = None, dtype: Any = None) -> Any:
    """Running sums, taking NaN as 0.

    Args:
        a: an array of any shape.
        axis: the axis to work along. With None, the array is flattened first.
        dtype: the dtype in which it is computed, and that of the result.
    """


def packbits(a: Any, /, axis: Any = None, bitorder: str = "big") -> Any:
    """Each 8 elements as the bits of one uint8. The last byte is filled up with zeros.

    Args:
        a: integers or bools. What is not 0 becomes a 1.
        axis: the axis to work along. With None, the array is flattened first.
        bitorder: "big" puts a byte's highest bit first, and "little" its lowest.
    """


def unpackbits(a: Any, /, axis: Any = None, count: Any = None, bitorder: str = "big") -> Any:
    """The 8 bits of each byte, as elements of their own.

    Args:
        a: an array of uint8.
        axis: the axis to work along. With None, the array is flattened first.
        count: how many bits to keep along the axis. By default all.
        bitorder: "big" puts a byte's highest bit first, and "little" its lowest.
    """


def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Any:
    """For each position on the other axes, the elements at its own indices along one axis.

    Args:
        arr: the array to read from.
        indices: whole numbers, with as many axes as `arr`, such as `argsort` gives. The other axes broadcast.
        axis: the axis to work along. With None, the array is flattened first.
    """


def poly(seq_of_zeros: Any) -> Any:
    """The coefficients, with the highest power first, of the polynomial with these roots.

    Args:
        seq_of_zeros: a vector of roots, or a square matrix whose eigenvalues they are.
    """


def polyadd(a1: Any, a2: Any) -> Any:
    """The coefficients of the sum of two polynomials.

    Args:
        a1, a2: vectors of coefficients, with the highest power first.
    """


def polysub(a1: Any, a2: Any) -> Any:
    """The coefficients of the first polynomial minus the second.

    Args:
        a1, a2: vectors of coefficients, with the highest power first.
    """


def polymul(a1: Any, a2: Any) -> Any:
    """The coefficients of the product of two polynomials.

    Args:
        a1, a2: vectors of coefficients, with the highest power first.
    """


def polydiv(u: Any, v: Any) -> Any:
    """The coefficients of the quotient of two polynomials, and those of the remainder.

    Args:
        u, v: the coefficients of the dividend and of the divisor, with the highest power first.
    """


def polyint(p: Any, m: Any = 1, k: Any = None) -> Any:
    """The coefficients of a polynomial's antiderivative.

    Args:
        p: a vector of coefficients, with the highest power first.
        m: how often to integrate.
        k: the constant of each integration. By default 0.
    """


def polyfit(
    x: Any, y: Any, deg: Any, rcond: Any = None, full: bool = False, w: Any = None, cov: bool = False
) -> Any:
    """The coefficients, with the highest power first, of the polynomial that fits by least squares.

    Args:
        x, y: the positions, (points,), and the values, (points,) or (points, fits).
        deg: the highest power.
        rcond: singular values below this share of the largest count as 0.
        full: whether the squared residuals, the rank, the singular values and `rcond` follow the result.
        w: a factor of each point's residual.
        cov: whether the covariance of the coefficients follows the result.
    """


def roots(p: Any) -> Any:
    """The roots of a polynomial. If any is complex, they come as a NumPy array.

    Args:
        p: a vector of coefficients, with the highest power first.
    """


def real(val: Any) -> Any:
    """The real part, which is the values themselves, since no array here is complex.

    Args:
        val: an array of any shape.
    """


def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> Any:
    """Where values would have to be inserted to keep a vector in order.

    Args:
        a: a vector in rising order.
        v: the values, in an array of any shape, which the result has too.
        side: whether a value goes before ("left") or after ("right") the elements that equal it.
        sorter: the positions that put `a` in order, if it is not.
    """


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    """At each place, the element of the first choice whose condition holds.

    Args:
        condlist, choicelist: lists of one length, of bool arrays and of values. All broadcast together.
        default: the value where no condition holds.
    """


def signbit(x: Any) -> Any:
    """Whether the sign bit is set, as it is for negative numbers and for -0.

    Args:
        x: an array of any shape.
    """


def spacing(x: Any) -> Any:
    """The gap from each value to the next float that is further from 0.

    Args:
        x: an array of any shape.
    """


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Any:
    """The integral along an axis, with straight lines between the samples.

    Args:
        y: the samples.
        x: their positions. By default they are `dx` apart.
        dx: the distance between samples, if there is no `x`.
        axis: the axis to integrate along.
    """


def tril_indices_from(arr: Any, k: Any = 0) -> Any:
    """The rows and the columns of a matrix's elements on and below a diagonal.

    Args:
        arr: a matrix, whose shape is used.
        k: 0 is the main diagonal. Positive ones lie above it, and negative ones below.
    """


def triu_indices_from(arr: Any, k: Any = 0) -> Any:
    """The rows and the columns of a matrix's elements on and above a diagonal.

    Args:
        arr: a matrix, whose shape is used.
        k: 0 is the main diagonal. Positive ones lie above it, and negative ones below.
    """


def tril_indices(n: Any, k: Any = 0, m: Any = None) -> Any:
    """The rows and the columns of the elements on and below a diagonal.

    Args:
        n, m: the numbers of rows and of columns. By default m is n.
        k: 0 is the main diagonal. Positive ones lie above it, and negative ones below.
    """


def triu_indices(n: Any, k: Any = 0, m: Any = None) -> Any:
    """The rows and the columns of the elements on and above a diagonal.

    Args:
        n, m: the numbers of rows and of columns. By default m is n.
        k: 0 is the main diagonal. Positive ones lie above it, and negative ones below.
    """


def unwrap(p: Any, discont: Any = None, axis: Any = -1, *, period: Any = math.tau) -> Any:
    """Angles with whole periods added, so that neighbours do not jump.

    Args:
        p: the angles.
        discont: the largest jump that is left as it is. It is at least half a period.
        axis: the axis along which neighbours lie.
        period: the size of a full turn.
    """


def vander(x: Any, N: Any = None, increasing: bool = False) -> Any:
    """A matrix whose columns are the powers of a vector.

    Args:
        x: the vector, which gives the rows.
        N: the number of columns, for the powers 0 to N - 1. By default the vector's length.
        increasing: whether the lowest power comes first.
    """


def cross(a: Any, b: Any, axisa: Any = -1, axisb: Any = -1, axisc: Any = -1, axis: Any = None) -> Any:
    """The cross products of vectors of 3 elements.

    Args:
        a, b: arrays of vectors, whose other axes broadcast.
        axisa, axisb, axisc: the axis that holds the vectors in `a`, in `b` and in the result.
        axis: one axis for all three.
    """


def kron(a: Any, b: Any) -> Any:
    """The Kronecker product: a block `a[i, j] * b` for each element of `a`.

    Args:
        a, b: arrays of any shapes. Each size of the result is the product of theirs.
    """


def apply_along_axis(func1d: Any, axis: Any, arr: Any, *args: Any) -> Any:
    """Call a function on each vector along an axis, and put the results in that axis's place.

    Args:
        func1d: takes a NumPy vector, and gives a number or an array.
        axis: the axis along which the vectors lie.
        arr: an array of any shape.
        *args: further arguments for the function.
    """


def apply_over_axes(func: Any, a: Any, axes: Any) -> Any:
    """Apply a reduction over one axis after another. Each stays, with size 1.

    Args:
        func: takes a NumPy array and an axis.
        a: an array of any shape.
        axes: an axis or a list of them.
    """


def intersect1d(ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False) -> Any:
    """The distinct values that are in both arrays, in order.

    Args:
        ar1, ar2: arrays of any shapes, which are flattened.
        assume_unique: a promise that neither array repeats a value, which can save time.
        return_indices: whether their first positions in `ar1` and in `ar2` follow the result.
    """


def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    """The distinct values of the first array that are not in the second.

    Args:
        ar1, ar2: arrays of any shapes, which are flattened.
        assume_unique: a promise that neither array repeats a value, which can save time.
    """


def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    """The distinct values that are in exactly one of two arrays, in order.

    Args:
        ar1, ar2: arrays of any shapes, which are flattened.
        assume_unique: a promise that neither array repeats a value, which can save time.
    """


def union1d(ar1: Any, ar2: Any) -> Any:
    """The distinct values that are in either array, in order.

    Args:
        ar1, ar2: arrays of any shapes, which are flattened.
    """


def ix_(*args: Any) -> Any:
    """An index that selects every combination of positions, one from each vector.

    Args:
        *args: a vector of positions, or of bools, for each axis.
    """


def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any) -> Any:
    """Apply to each element the function whose condition holds there. Where none does, the result is 0.

    Args:
        x: an array of any shape.
        condlist: a list of bool arrays in the shape of `x`.
        funclist: a number, or a function of a NumPy vector, for each condition. One more serves where none
            holds.
        *args: further arguments for the functions.
    """


def trim_zeros(filt: Any, trim: str = "fb") -> Any:
    """A vector without the zeros at its ends.

    Args:
        filt: the vector.
        trim: "f" trims the front, "b" the back, and "fb" both.
    """


def unique_all(x: Any) -> Any:
    """The distinct `values`, their first `indices`, the `inverse_indices` and the `counts`, by name.

    Args:
        x: an array of any shape.
    """


def unique_counts(x: Any) -> Any:
    """The distinct `values` and their `counts`, by name.

    Args:
        x: an array of any shape.
    """


def unique_inverse(x: Any) -> Any:
    """The distinct `values`, and the `inverse_indices` that rebuild the array from them, by name.

    Args:
        x: an array of any shape.
    """


def unique_values(x: Any) -> Any:
    """The distinct values, in no promised order.

    Args:
        x: an array of any shape.
    """
