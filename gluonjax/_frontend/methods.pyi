# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from typing import Any, Self
from gluonjax._runtime.handle import Handle
class ArrayMethods(Handle):
    @property
    def T(self) -> Self:
        """A copy with the axes reversed. Of a vector, it is the array itself."""
    def __abs__(self) -> Self: ...
    def __add__(self, other: Any) -> Self: ...
    def __eq__(self, other: Any) -> Any: ...
    def __ge__(self, other: Any) -> Self: ...
    def __gt__(self, other: Any) -> Self: ...
    def __iadd__(self, other: Any) -> Self: ...
    def __imod__(self, other: Any) -> Self: ...
    def __imul__(self, other: Any) -> Self: ...
    def __isub__(self, other: Any) -> Self: ...
    def __itruediv__(self, other: Any) -> Self: ...
    def __le__(self, other: Any) -> Self: ...
    def __lt__(self, other: Any) -> Self: ...
    def __matmul__(self, other: Any) -> Self: ...
    def __mod__(self, other: Any) -> Self: ...
    def __mul__(self, other: Any) -> Self: ...
    def __ne__(self, other: Any) -> Any: ...
    def __neg__(self) -> Self: ...
    def __pos__(self) -> Self: ...
    def __pow__(self, other: Any) -> Self: ...
    def __radd__(self, other: Any) -> Self: ...
    def __rmod__(self, other: Any) -> Self: ...
    def __rmul__(self, other: Any) -> Self: ...
    def __rpow__(self, other: Any) -> Self: ...
    def __rsub__(self, other: Any) -> Self: ...
    def __rtruediv__(self, other: Any) -> Self: ...
    def __sub__(self, other: Any) -> Self: ...
    def __truediv__(self, other: Any) -> Self: ...
    def abs(self, **kwargs: Any) -> Self:
        """The absolute value. Its gradient at 0 is 0."""
    def arccos(self, **kwargs: Any) -> Self:
        """The inverse cosine, in radians from 0 to pi."""
    def arccosh(self, **kwargs: Any) -> Self:
        """The inverse hyperbolic cosine."""
    def arcsin(self, **kwargs: Any) -> Self:
        """The inverse sine, in radians from -pi/2 to pi/2."""
    def arcsinh(self, **kwargs: Any) -> Self:
        """The inverse hyperbolic sine."""
    def arctan(self, **kwargs: Any) -> Self:
        """The inverse tangent, in radians from -pi/2 to pi/2."""
    def arctanh(self, **kwargs: Any) -> Self:
        """The inverse hyperbolic tangent."""
    def argmax(self, axis: Any = None, keepdims: Any = False, **kwargs: Any) -> Self:
        """The position of the first largest value along `axis`, in the input's dtype."""
    def argmax_channel(self, **kwargs: Any) -> Self:
        """`argmax` along the second axis."""
    def argmin(self, axis: Any = None, keepdims: Any = False, **kwargs: Any) -> Self:
        """The position of the first smallest value along `axis`, in the input's dtype."""
    def argsort(self, axis: Any = -1, is_ascend: Any = True, dtype: Any = ..., **kwargs: Any) -> Self:
        """The positions that put the values in order along an axis."""
    def as_nd_ndarray(self) -> Self:
        """The array itself."""
    def broadcast_axes(self, axis: Any = ..., size: Any = ..., **kwargs: Any) -> Self:
        """Stretch the given axes of size 1 to the given sizes."""
    def broadcast_like(self, rhs: Any = None, lhs_axes: Any = None, rhs_axes: Any = None, **kwargs: Any) -> Self:
        """Stretch `lhs` to the shape of `rhs`, or some of its axes to the sizes of some of `rhs`'s."""
    def broadcast_to(self, shape: Any = ..., **kwargs: Any) -> Self:
        """Stretch axes of size 1 to `shape`, in which 0 keeps a size."""
    def cbrt(self, **kwargs: Any) -> Self:
        """The cube root."""
    def ceil(self, **kwargs: Any) -> Self:
        """Round up."""
    def clip(self, a_min: Any = ..., a_max: Any = ..., **kwargs: Any) -> Self:
        """Limit values to [a_min, a_max]. The gradient at the bounds is 1."""
    @property
    def context(self) -> Any:
        """The context that holds the array."""
    def cos(self, **kwargs: Any) -> Self:
        """The cosine of angles in radians."""
    def cosh(self, **kwargs: Any) -> Self:
        """The hyperbolic cosine."""
    @property
    def ctx(self) -> Any:
        """The context that holds the array."""
    def degrees(self, **kwargs: Any) -> Self:
        """Radians to degrees."""
    def depth_to_space(self, block_size: Any = ..., **kwargs: Any) -> Self:
        """Move groups of channels of an NCHW array into square blocks of pixels."""
    @property
    def device(self) -> Any:
        """The context that holds the array."""
    def diag(self, k: Any = 0, axis1: Any = 0, axis2: Any = 1, **kwargs: Any) -> Self:
        """The `k`th diagonal of an array, or the matrix that has a vector on that diagonal."""
    @property
    def dtype(self) -> Any:
        """The type of the elements, as a NumPy scalar type such as `numpy.float32`."""
    def exp(self, **kwargs: Any) -> Self:
        """e to the power of x."""
    def expand_dims(self, axis: int, inplace: bool = False, **kwargs: Any) -> Self:
        """Insert an axis of size 1. With `inplace` the result is a view."""
    def expm1(self, **kwargs: Any) -> Self:
        """exp(x) - 1, accurate near 0."""
    def fix(self, **kwargs: Any) -> Self:
        """Round towards zero."""
    def flatten(self, inplace: bool = False, **kwargs: Any) -> Self:
        """Merge all axes but the first. With `inplace` the result is a view."""
    def flip(self, axis: Any = ..., **kwargs: Any) -> Self:
        """Reverse the order of elements along the given axes."""
    def floor(self, **kwargs: Any) -> Self:
        """Round down."""
    def log(self, **kwargs: Any) -> Self:
        """The natural logarithm."""
    def log10(self, **kwargs: Any) -> Self:
        """The logarithm to base 10."""
    def log1p(self, **kwargs: Any) -> Self:
        """log(1 + x), accurate near 0."""
    def log2(self, **kwargs: Any) -> Self:
        """The logarithm to base 2."""
    def log_softmax(self, axis: Any = -1, temperature: Any = None, dtype: Any = None, use_length: Any = False, **kwargs: Any) -> Self:
        """The logarithm of `softmax`, computed without overflow."""
    def max(self, axis: Any = None, keepdims: Any = False, exclude: Any = False, **kwargs: Any) -> Self:
        """The largest value over `axis`, or with `exclude` over the other axes."""
    def mean(self, axis: Any = None, keepdims: Any = False, exclude: Any = False, **kwargs: Any) -> Self:
        """The mean over `axis`, or with `exclude` over the other axes."""
    def min(self, axis: Any = None, keepdims: Any = False, exclude: Any = False, **kwargs: Any) -> Self:
        """The smallest value over `axis`, or with `exclude` over the other axes."""
    def nanprod(self, axis: Any = None, keepdims: Any = False, exclude: Any = False, **kwargs: Any) -> Self:
        """The product, taking NaN as 1, over `axis`, or with `exclude` over the other axes."""
    def nansum(self, axis: Any = None, keepdims: Any = False, exclude: Any = False, **kwargs: Any) -> Self:
        """The sum, taking NaN as 0, over `axis`, or with `exclude` over the other axes."""
    @property
    def ndim(self) -> int:
        """The number of axes."""
    def norm(self, ord: Any = 2, axis: Any = None, out_dtype: Any = None, keepdims: Any = False, **kwargs: Any) -> Self:
        """The L1 or L2 norm over `axis`. The gradient of a zero norm is zero."""
    def one_hot(self, depth: Any = ..., on_value: Any = 1.0, off_value: Any = 0.0, dtype: Any = ..., **kwargs: Any) -> Self:
        """A new last axis with `on_value` at each index. An index out of range gives only `off_value`."""
    def ones_like(self, **kwargs: Any) -> Self:
        """Ones of the input's shape and dtype."""
    def pad(self, mode: Any = ..., pad_width: Any = ..., constant_value: Any = 0.0, **kwargs: Any) -> Self:
        """Extend each axis. `pad_width` lists the amounts before and after, axis by axis."""
    def pick(self, index: Any = None, axis: Any = -1, keepdims: Any = False, mode: Any = 'clip', **kwargs: Any) -> Self:
        """One element along `axis` for each position on the other axes."""
    def prod(self, axis: Any = None, keepdims: Any = False, exclude: Any = False, **kwargs: Any) -> Self:
        """The product over `axis`, or with `exclude` over the other axes."""
    def radians(self, **kwargs: Any) -> Self:
        """Degrees to radians."""
    def rcbrt(self, **kwargs: Any) -> Self:
        """One over the cube root."""
    def reciprocal(self, **kwargs: Any) -> Self:
        """1 / x."""
    def relu(self, **kwargs: Any) -> Self:
        """max(x, 0). Its gradient at 0 is 0."""
    def repeat(self, repeats: Any = ..., axis: Any = None, **kwargs: Any) -> Self:
        """Repeat each element along an axis, or in the flattened array."""
    def reshape(self, *shape: Any, **kwargs: Any) -> Self:
        """A view with another shape, in which the codes of the `reshape` operator may be used."""
    def reshape_like(self, rhs: Any = None, lhs_begin: Any = None, lhs_end: Any = None, rhs_begin: Any = None, rhs_end: Any = None, **kwargs: Any) -> Self:
        """Give `lhs`, or a range of its axes, the shape of `rhs` or of a range of its axes."""
    def rint(self, **kwargs: Any) -> Self:
        """Round to the nearest whole number, and halves down."""
    def round(self, **kwargs: Any) -> Self:
        """Round to the nearest whole number, and halves away from zero."""
    def rsqrt(self, **kwargs: Any) -> Self:
        """One over the square root."""
    @property
    def shape(self) -> tuple[int, ...]:
        """The size of each axis."""
    def shape_array(self, dtype: Any = ..., **kwargs: Any) -> Self:
        """The input's shape, as an array."""
    def sigmoid(self, **kwargs: Any) -> Self:
        """1 / (1 + exp(-x))."""
    def sign(self, **kwargs: Any) -> Self:
        """-1 for a negative number, 1 for a positive one, and else 0."""
    def sin(self, **kwargs: Any) -> Self:
        """The sine of angles in radians."""
    def sinh(self, **kwargs: Any) -> Self:
        """The hyperbolic sine."""
    @property
    def size(self) -> int:
        """The number of elements."""
    def size_array(self, dtype: Any = ..., **kwargs: Any) -> Self:
        """The number of the input's elements, as an array."""
    def slice(self, begin: Any = ..., end: Any = ..., step: Any = ..., **kwargs: Any) -> Self:
        """`data[begin[0]:end[0]:step[0], ...]`."""
    def slice_axis(self, axis: Any = ..., begin: Any = ..., end: Any = ..., **kwargs: Any) -> Self:
        """The range [begin, end) of one axis. Negative bounds count from its end."""
    def slice_like(self, shape_like: Any = None, axes: Any = ..., **kwargs: Any) -> Self:
        """Cut the given axes, by default all, down to the sizes that `shape_like` has."""
    def softmax(self, length: Any = None, axis: Any = -1, temperature: Any = None, dtype: Any = None, use_length: Any = False, **kwargs: Any) -> Self:
        """exp(x) over its sum along an axis. With lengths, places past them are 0."""
    def softmin(self, axis: Any = -1, temperature: Any = None, dtype: Any = None, use_length: Any = False, **kwargs: Any) -> Self:
        """`softmax` of the negated input."""
    def sort(self, axis: Any = -1, is_ascend: Any = True, **kwargs: Any) -> Self:
        """The values in order along an axis."""
    def space_to_depth(self, block_size: Any = ..., **kwargs: Any) -> Self:
        """Move square blocks of pixels of an NCHW array into the channels."""
    def split(self, num_outputs: Any = ..., axis: Any = 1, squeeze_axis: Any = False, **kwargs: Any) -> Any:
        """Cut an axis into equal parts."""
    def split_v2(self, *args: Any, **kwargs: Any) -> Any:
        """Split into a number of equal parts, or at the given indices. Gives a list of the parts."""
    def sqrt(self, **kwargs: Any) -> Self:
        """The square root."""
    def square(self, **kwargs: Any) -> Self:
        """x * x."""
    def squeeze(self, axis: Any = None, inplace: bool = False, **kwargs: Any) -> Self:
        """Remove axes of size 1. With `inplace` the result is a view."""
    def sum(self, axis: Any = None, keepdims: Any = False, exclude: Any = False, **kwargs: Any) -> Self:
        """The sum over `axis`, or with `exclude` over the other axes."""
    def swapaxes(self, dim1: Any = 0, dim2: Any = 0, **kwargs: Any) -> Self:
        """Exchange two axes."""
    def take(self, indices: Any = None, axis: Any = 0, mode: Any = 'clip', **kwargs: Any) -> Self:
        """The slices of `a` at `indices` along an axis."""
    def tan(self, **kwargs: Any) -> Self:
        """The tangent of angles in radians."""
    def tanh(self, **kwargs: Any) -> Self:
        """The hyperbolic tangent."""
    def tile(self, reps: Any = ..., **kwargs: Any) -> Self:
        """Repeat the whole array along each axis."""
    def to_device(self, device: Any) -> Self:
        """MXNet 2's name for `as_in_context`."""
    def topk(self, axis: Any = -1, k: Any = 1, ret_typ: Any = 'indices', is_ascend: Any = False, dtype: Any = ..., **kwargs: Any) -> Any:
        """The `k` largest, or smallest, values along an axis. With `k` below 1, all of them."""
    def transpose(self, *axes: Any, **kwargs: Any) -> Self:
        """A copy with the axes reordered."""
    def trunc(self, **kwargs: Any) -> Self:
        """Round towards zero."""
    def zeros_like(self, **kwargs: Any) -> Self:
        """Zeros of the input's shape and dtype."""
