# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from collections.abc import Sequence
from typing import Any, SupportsFloat, SupportsIndex
from gluonjax.ndarray.ndarray import NDArray
def Activation(data: NDArray | None = None, act_type: str = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """An activation function, chosen by name."""
def BatchNorm(data: NDArray | None = None, gamma: NDArray | None = None, beta: NDArray | None = None, moving_mean: NDArray | None = None, moving_var: NDArray | None = None, eps: SupportsFloat = 0.001, momentum: SupportsFloat = 0.9, fix_gamma: bool = True, use_global_stats: bool = False, output_mean_var: bool = False, axis: SupportsIndex = 1, *, out: Any = None, name: Any = None, cudnn_off: Any = None, min_calib_range: Any = None, max_calib_range: Any = None) -> Any:
    """Normalize each channel by the batch's statistics in training, else by the moving ones."""
def BatchNorm_v1(data: NDArray | None = None, gamma: NDArray | None = None, beta: NDArray | None = None, moving_mean: NDArray | None = None, moving_var: NDArray | None = None, eps: SupportsFloat = 0.001, momentum: SupportsFloat = 0.9, fix_gamma: bool = True, use_global_stats: bool = False, output_mean_var: bool = False, ndev: SupportsIndex = 1, *, out: Any = None, name: Any = None, cudnn_off: Any = None, min_calib_range: Any = None, max_calib_range: Any = None) -> Any:
    """`BatchNorm` on axis 1, whose output `var` is the variance itself. In training, `ndev` must be 1."""
def BilinearSampler(data: NDArray | None = None, grid: NDArray | None = None, cudnn_off: bool | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The maps at the points (x, y) of `grid`, where -1 and 1 are the outer pixels. Beyond them is 0."""
def BlockGrad(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """A copy through which no gradient flows."""
def CTCLoss(data: NDArray | None = None, label: NDArray | None = None, data_lengths: NDArray | None = None, label_lengths: NDArray | None = None, use_data_lengths: bool = False, use_label_lengths: bool = False, blank_label: str = 'first', *, out: Any = None, name: Any = None) -> Any:
    """Connectionist temporal classification, for scores of shape (time, batch, classes)."""
def Cast(data: NDArray | None = None, dtype: Any = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Convert to another dtype. Floats become integers by truncation."""
def Concat(*arrays: NDArray, dim: SupportsIndex = 1, out: Any = None, name: Any = None, num_args: Any = None) -> NDArray:
    """Join arrays along an existing axis."""
def Convolution(data: NDArray | None = None, weight: NDArray | None = None, bias: NDArray | None = None, kernel: SupportsIndex | Sequence[SupportsIndex] = ..., stride: SupportsIndex | Sequence[SupportsIndex] | None = ..., dilate: SupportsIndex | Sequence[SupportsIndex] | None = ..., pad: SupportsIndex | Sequence[SupportsIndex] | None = ..., num_filter: SupportsIndex = ..., num_group: SupportsIndex = 1, workspace: SupportsIndex = 1024, no_bias: bool = False, cudnn_tune: str | None = None, cudnn_off: bool = False, layout: str | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Slide `num_filter` filters over the data, without flipping them."""
def Convolution_v1(data: NDArray | None = None, weight: NDArray | None = None, bias: NDArray | None = None, kernel: SupportsIndex | Sequence[SupportsIndex] = ..., stride: SupportsIndex | Sequence[SupportsIndex] | None = ..., dilate: SupportsIndex | Sequence[SupportsIndex] | None = ..., pad: SupportsIndex | Sequence[SupportsIndex] | None = ..., num_filter: SupportsIndex = ..., num_group: SupportsIndex = 1, workspace: SupportsIndex = 1024, no_bias: bool = False, cudnn_tune: str | None = None, cudnn_off: bool = False, layout: str | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Slide `num_filter` filters over the data, without flipping them."""
def Correlation(data1: NDArray | None = None, data2: NDArray | None = None, kernel_size: SupportsIndex = 1, max_displacement: SupportsIndex = 1, stride1: SupportsIndex = 1, stride2: SupportsIndex = 1, pad_size: SupportsIndex = 0, is_multiply: bool = True, *, out: Any = None, name: Any = None) -> NDArray:
    """FlowNet's mean product, or absolute difference, of patches, with a channel for each displacement."""
def Crop(*arrays: NDArray, offset: SupportsIndex | Sequence[SupportsIndex] | None = ..., h_w: SupportsIndex | Sequence[SupportsIndex] | None = ..., center_crop: bool = False, out: Any = None, name: Any = None, num_args: Any = None) -> NDArray:
    """Cut images down to the height and width of a second input, or to `h_w`."""
def Custom(*arrays: Any, op_type: Any = ..., name: Any = None, **kwargs: Any) -> Any:
    """The operator that `operator.register(op_type)` named. Other keywords go to it as strings."""
def Deconvolution(data: NDArray | None = None, weight: NDArray | None = None, bias: NDArray | None = None, kernel: SupportsIndex | Sequence[SupportsIndex] = ..., stride: SupportsIndex | Sequence[SupportsIndex] | None = ..., dilate: SupportsIndex | Sequence[SupportsIndex] | None = ..., pad: SupportsIndex | Sequence[SupportsIndex] | None = ..., adj: SupportsIndex | Sequence[SupportsIndex] | None = ..., target_shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., num_filter: SupportsIndex = ..., num_group: SupportsIndex = 1, workspace: SupportsIndex = 512, no_bias: bool = True, cudnn_tune: str | None = None, cudnn_off: bool = False, layout: str | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The transpose of `Convolution`: each input position adds a scaled filter to the output."""
def Dropout(data: NDArray | None = None, p: SupportsFloat = 0.5, mode: str = 'training', axes: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, out: Any = None, name: Any = None, cudnn_off: Any = None) -> NDArray:
    """Zero each element with probability `p`, and divide the rest by `1 - p`."""
def ElementWiseSum(*arrays: NDArray, out: Any = None, name: Any = None, num_args: Any = None) -> NDArray:
    """The sum of arrays of one shape."""
def Embedding(data: NDArray | None = None, weight: NDArray | None = None, input_dim: SupportsIndex = ..., output_dim: SupportsIndex = ..., dtype: Any = ..., sparse_grad: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The rows of `weight` at the ids in `data`, which are clipped into range."""
def Flatten(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Merge all axes but the first."""
def FullyConnected(data: NDArray | None = None, weight: NDArray | None = None, bias: NDArray | None = None, num_hidden: SupportsIndex = ..., no_bias: bool = False, flatten: bool = True, *, out: Any = None, name: Any = None) -> NDArray:
    """`data @ weight.T + bias`, over all axes but the first or, without `flatten`, the last."""
def GridGenerator(data: NDArray | None = None, transform_type: str = ..., target_shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """A grid for `BilinearSampler`, from affine maps of 6 numbers each, or from a flow in pixels."""
def GroupNorm(data: NDArray | None = None, gamma: NDArray | None = None, beta: NDArray | None = None, num_groups: SupportsIndex = 1, eps: SupportsFloat = 1e-05, output_mean_var: bool = False, *, out: Any = None, name: Any = None) -> Any:
    """Normalize each group of channels of each sample. gamma and beta are per group or channel."""
def IdentityAttachKLSparseReg(data: NDArray | None = None, moving_avg: NDArray | None = None, sparseness_target: SupportsFloat = 0.1, penalty: SupportsFloat = 0.001, momentum: SupportsFloat = 0.9, *, out: Any = None, name: Any = None) -> NDArray:
    """The input, with a gradient that also draws each unit's moving mean towards `sparseness_target`."""
def InstanceNorm(data: NDArray | None = None, gamma: NDArray | None = None, beta: NDArray | None = None, eps: SupportsFloat = 0.001, *, out: Any = None, name: Any = None) -> NDArray:
    """Normalize each channel of each sample over its positions."""
def L2Normalization(data: NDArray | None = None, eps: SupportsFloat = 1e-10, mode: str = 'instance', *, out: Any = None, name: Any = None) -> NDArray:
    """Divide by the L2 norm of each sample, of the channels at each position, or of each channel."""
def LRN(data: NDArray | None = None, alpha: SupportsFloat = 0.0001, beta: SupportsFloat = 0.75, knorm: SupportsFloat = 2.0, nsize: SupportsIndex = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Divide by a power of the mean square of the `nsize` neighbouring channels."""
def LayerNorm(data: NDArray | None = None, gamma: NDArray | None = None, beta: NDArray | None = None, axis: SupportsIndex = -1, eps: SupportsFloat = 1e-05, output_mean_var: bool = False, *, out: Any = None, name: Any = None) -> Any:
    """Normalize along one axis, then scale and shift each position on it."""
def LeakyReLU(data: NDArray | None = None, gamma: NDArray | None = None, act_type: str = 'leaky', slope: SupportsFloat = 0.25, lower_bound: SupportsFloat = 0.125, upper_bound: SupportsFloat = 0.334, *, out: Any = None, name: Any = None) -> Any:
    """The relatives of ReLU that do not vanish below zero. `rrelu` also gives each element's slope."""
def LinearRegressionOutput(data: NDArray | None = None, label: NDArray | None = None, grad_scale: SupportsFloat = 1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """The input, with the gradient of half the squared error: `data - label`."""
def LogisticRegressionOutput(data: NDArray | None = None, label: NDArray | None = None, grad_scale: SupportsFloat = 1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """`sigmoid`, with the gradient of the cross-entropy: `sigmoid(data) - label`."""
def MAERegressionOutput(data: NDArray | None = None, label: NDArray | None = None, grad_scale: SupportsFloat = 1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """The input, with the gradient of the absolute error: 1 where `data > label`, and else -1."""
def MakeLoss(data: NDArray | None = None, grad_scale: SupportsFloat = 1.0, valid_thresh: SupportsFloat = 0.0, normalization: str = 'null', *, out: Any = None, name: Any = None) -> NDArray:
    """The input as a loss: its gradient is `grad_scale`, over the batch size or the valid count."""
def Pad(data: NDArray | None = None, mode: str = ..., pad_width: SupportsIndex | Sequence[SupportsIndex] = ..., constant_value: SupportsFloat = 0.0, *, out: Any = None, name: Any = None) -> NDArray:
    """Extend each axis. `pad_width` lists the amounts before and after, axis by axis."""
def Pooling(data: NDArray | None = None, kernel: SupportsIndex | Sequence[SupportsIndex] | None = ..., pool_type: str = 'max', global_pool: bool = False, cudnn_off: bool = False, pooling_convention: str = 'valid', stride: SupportsIndex | Sequence[SupportsIndex] | None = ..., pad: SupportsIndex | Sequence[SupportsIndex] | None = ..., p_value: SupportsIndex | None = None, count_include_pad: bool | None = None, layout: str | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The maximum, mean, sum or Lp norm of each window. `full` keeps a last partial window."""
def Pooling_v1(data: NDArray | None = None, kernel: SupportsIndex | Sequence[SupportsIndex] | None = ..., pool_type: str = 'max', global_pool: bool = False, pooling_convention: str = 'valid', stride: SupportsIndex | Sequence[SupportsIndex] | None = ..., pad: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """`Pooling` as it first was: the padding is zeros, and every mean is over the whole kernel."""
def RNN(data: NDArray | None = None, parameters: NDArray | None = None, state: NDArray | None = None, state_cell: NDArray | None = None, sequence_length: NDArray | None = None, state_size: SupportsIndex = ..., num_layers: SupportsIndex = ..., bidirectional: bool = False, mode: str = ..., p: SupportsFloat = 0.0, state_outputs: bool = False, projection_size: SupportsIndex | None = None, lstm_state_clip_min: SupportsFloat | None = None, lstm_state_clip_max: SupportsFloat | None = None, lstm_state_clip_nan: bool = False, use_sequence_length: bool = False, *, out: Any = None, name: Any = None) -> Any:
    """Recurrent layers over data of shape (time, batch, features), with dropout `p` between them."""
def ROIPooling(data: NDArray | None = None, rois: NDArray | None = None, pooled_size: SupportsIndex | Sequence[SupportsIndex] = ..., spatial_scale: SupportsFloat = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """The maximum of each bin, with the box and the bins rounded to whole pixels."""
def Reshape(data: NDArray | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., reverse: bool = False, target_shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., keep_highest: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The same elements in a new shape, in which 0 and negative sizes are codes."""
def SVMOutput(data: NDArray | None = None, label: NDArray | None = None, margin: SupportsFloat = 1.0, regularization_coefficient: SupportsFloat = 1.0, use_linear: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The input, with the gradient of each class's hinge loss against the rest: squared, or linear."""
def SequenceLast(data: NDArray | None = None, sequence_length: NDArray | None = None, use_sequence_length: bool = False, axis: SupportsIndex = 0, *, out: Any = None, name: Any = None) -> NDArray:
    """The last step of each sequence."""
def SequenceMask(data: NDArray | None = None, sequence_length: NDArray | None = None, use_sequence_length: bool = False, value: SupportsFloat = 0.0, axis: SupportsIndex = 0, *, out: Any = None, name: Any = None) -> NDArray:
    """Set every step past a sequence's length to `value`."""
def SequenceReverse(data: NDArray | None = None, sequence_length: NDArray | None = None, use_sequence_length: bool = False, axis: SupportsIndex = 0, *, out: Any = None, name: Any = None) -> NDArray:
    """Reverse each sequence within its length, and leave the padding where it is."""
def SliceChannel(data: NDArray | None = None, num_outputs: SupportsIndex = ..., axis: SupportsIndex = 1, squeeze_axis: bool = False, *, out: Any = None, name: Any = None) -> Any:
    """Cut an axis into equal parts."""
def Softmax(data: NDArray | None = None, label: NDArray | None = None, grad_scale: SupportsFloat = 1.0, ignore_label: SupportsFloat = -1.0, multi_output: bool = False, use_ignore: bool = False, preserve_shape: bool = False, normalization: str = 'null', out_grad: bool = False, smooth_alpha: SupportsFloat = 0.0, *, out: Any = None, name: Any = None) -> NDArray:
    """`softmax`, with the gradient of the cross-entropy against `label`."""
def SoftmaxActivation(data: NDArray | None = None, mode: str = 'instance', *, out: Any = None, name: Any = None) -> NDArray:
    """`softmax` over the last axis, or over the channels at each position."""
def SoftmaxOutput(data: NDArray | None = None, label: NDArray | None = None, grad_scale: SupportsFloat = 1.0, ignore_label: SupportsFloat = -1.0, multi_output: bool = False, use_ignore: bool = False, preserve_shape: bool = False, normalization: str = 'null', out_grad: bool = False, smooth_alpha: SupportsFloat = 0.0, *, out: Any = None, name: Any = None) -> NDArray:
    """`softmax`, with the gradient of the cross-entropy against `label`."""
def SpatialTransformer(data: NDArray | None = None, loc: NDArray | None = None, target_shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., transform_type: str = ..., sampler_type: str = ..., cudnn_off: bool | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """`BilinearSampler` on the grid of the affine maps `loc`."""
def SwapAxis(data: NDArray | None = None, dim1: SupportsIndex = 0, dim2: SupportsIndex = 0, *, out: Any = None, name: Any = None) -> NDArray:
    """Exchange two axes."""
def UpSampling(*arrays: NDArray, scale: SupportsIndex = ..., num_filter: SupportsIndex = 0, sample_type: str = ..., multi_input_mode: str = 'concat', out: Any = None, name: Any = None, workspace: Any = None, num_args: Any = None) -> NDArray:
    """Enlarge images `scale` times, by repeating pixels or through a filter for each channel."""
def abs(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The absolute value. Its gradient at 0 is 0."""
def adam_update(weight: NDArray | None = None, grad: NDArray | None = None, mean: NDArray | None = None, var: NDArray | None = None, lr: SupportsFloat = ..., beta1: SupportsFloat = 0.9, beta2: SupportsFloat = 0.999, epsilon: SupportsFloat = 1e-08, wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, *, out: Any = None, name: Any = None) -> NDArray:
    """Adam's step, where g includes the decay. `lr` must hold the bias correction."""
def add_n(*arrays: NDArray, out: Any = None, name: Any = None, num_args: Any = None) -> NDArray:
    """The sum of arrays of one shape."""
def all_finite(data: NDArray | None = None, init_output: bool = True, *, out: Any = None, name: Any = None) -> NDArray:
    """1 if no element is infinite or NaN, else 0. Without `init_output`, a 0 in `out` stays."""
def amp_cast(data: NDArray | None = None, dtype: Any = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """A `cast` that was put in for mixed precision, and that `export` can take out."""
def amp_multicast(*arrays: NDArray, num_outputs: SupportsIndex = ..., cast_narrow: bool = False, out: Any = None, name: Any = None, num_args: Any = None) -> Any:
    """The inputs, all in the widest of their dtypes, or in the narrowest."""
def arccos(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The inverse cosine, in radians from 0 to pi."""
def arccosh(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The inverse hyperbolic cosine."""
def arcsin(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The inverse sine, in radians from -pi/2 to pi/2."""
def arcsinh(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The inverse hyperbolic sine."""
def arctan(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The inverse tangent, in radians from -pi/2 to pi/2."""
def arctanh(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The inverse hyperbolic tangent."""
def argmax(data: NDArray | None = None, axis: SupportsIndex | None = None, keepdims: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The position of the first largest value along `axis`, in the input's dtype."""
def argmax_channel(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """`argmax` along the second axis."""
def argmin(data: NDArray | None = None, axis: SupportsIndex | None = None, keepdims: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The position of the first smallest value along `axis`, in the input's dtype."""
def argsort(data: NDArray | None = None, axis: SupportsIndex | None = -1, is_ascend: bool = True, dtype: Any = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """The positions that put the values in order along an axis."""
def batch_dot(lhs: NDArray | None = None, rhs: NDArray | None = None, transpose_a: bool = False, transpose_b: bool = False, forward_stype: str | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Matrix products over the last two axes, for each position on the leading ones."""
def batch_take(a: NDArray | None = None, indices: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """`a[i, indices[i]]` for each row of a matrix."""
def broadcast_add(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """lhs + rhs, with broadcasting."""
def broadcast_axes(data: NDArray | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = ..., size: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Stretch the given axes of size 1 to the given sizes."""
def broadcast_axis(data: NDArray | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = ..., size: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Stretch the given axes of size 1 to the given sizes."""
def broadcast_div(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """lhs / rhs, truncated for integers, with broadcasting."""
def broadcast_equal(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """1 where lhs == rhs, else 0, with broadcasting."""
def broadcast_greater(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """1 where lhs > rhs, else 0, with broadcasting."""
def broadcast_greater_equal(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """1 where lhs >= rhs, else 0, with broadcasting."""
def broadcast_hypot(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """sqrt(lhs**2 + rhs**2), with broadcasting."""
def broadcast_lesser(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """1 where lhs < rhs, else 0, with broadcasting."""
def broadcast_lesser_equal(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """1 where lhs <= rhs, else 0, with broadcasting."""
def broadcast_like(lhs: NDArray | None = None, rhs: NDArray | None = None, lhs_axes: SupportsIndex | Sequence[SupportsIndex] | None = None, rhs_axes: SupportsIndex | Sequence[SupportsIndex] | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Stretch `lhs` to the shape of `rhs`, or some of its axes to the sizes of some of `rhs`'s."""
def broadcast_logical_and(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """1 where lhs and rhs, else 0, with broadcasting."""
def broadcast_logical_or(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """1 where lhs or rhs, else 0, with broadcasting."""
def broadcast_logical_xor(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """1 where lhs xor rhs, else 0, with broadcasting."""
def broadcast_maximum(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """max(lhs, rhs), with broadcasting."""
def broadcast_minimum(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """min(lhs, rhs), with broadcasting."""
def broadcast_minus(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """lhs - rhs, with broadcasting."""
def broadcast_mod(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """lhs % rhs, with the divisor's sign, with broadcasting."""
def broadcast_mul(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """lhs * rhs, with broadcasting."""
def broadcast_not_equal(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """1 where lhs != rhs, else 0, with broadcasting."""
def broadcast_plus(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """lhs + rhs, with broadcasting."""
def broadcast_power(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """lhs ** rhs, with broadcasting."""
def broadcast_sub(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """lhs - rhs, with broadcasting."""
def broadcast_to(data: NDArray | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Stretch axes of size 1 to `shape`, in which 0 keeps a size."""
def cast(data: NDArray | None = None, dtype: Any = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Convert to another dtype. Floats become integers by truncation."""
def cast_storage(data: NDArray | None = None, stype: str = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Convert to another storage type. Rows or entries that are zero are left out."""
def cbrt(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The cube root."""
def ceil(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Round up."""
def choose_element_0index(data: NDArray | None = None, index: NDArray | None = None, axis: SupportsIndex = -1, keepdims: bool = False, mode: str = 'clip', *, out: Any = None, name: Any = None) -> NDArray:
    """One element along `axis` for each position on the other axes."""
def clip(data: NDArray | None = None, a_min: SupportsFloat = ..., a_max: SupportsFloat = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Limit values to [a_min, a_max]. The gradient at the bounds is 1."""
def col2im(data: NDArray | None = None, output_size: SupportsIndex | Sequence[SupportsIndex] = ..., kernel: SupportsIndex | Sequence[SupportsIndex] = ..., stride: SupportsIndex | Sequence[SupportsIndex] | None = ..., dilate: SupportsIndex | Sequence[SupportsIndex] | None = ..., pad: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """The columns of `im2col` added back into an image."""
def concat(*arrays: NDArray, dim: SupportsIndex = 1, out: Any = None, name: Any = None, num_args: Any = None) -> NDArray:
    """Join arrays along an existing axis."""
def cos(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The cosine of angles in radians."""
def cosh(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The hyperbolic cosine."""
def crop(data: NDArray | None = None, begin: Any = ..., end: Any = ..., step: Any = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """`data[begin[0]:end[0]:step[0], ...]`."""
def ctc_loss(data: NDArray | None = None, label: NDArray | None = None, data_lengths: NDArray | None = None, label_lengths: NDArray | None = None, use_data_lengths: bool = False, use_label_lengths: bool = False, blank_label: str = 'first', *, out: Any = None, name: Any = None) -> Any:
    """Connectionist temporal classification, for scores of shape (time, batch, classes)."""
def cumsum(a: NDArray | None = None, axis: SupportsIndex | None = None, dtype: Any = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Running sums along an axis, or through the flattened array."""
def degrees(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Radians to degrees."""
def depth_to_space(data: NDArray | None = None, block_size: SupportsIndex = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Move groups of channels of an NCHW array into square blocks of pixels."""
def diag(data: NDArray | None = None, k: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1, *, out: Any = None, name: Any = None) -> NDArray:
    """The `k`th diagonal of an array, or the matrix that has a vector on that diagonal."""
def digamma(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The derivative of the logarithm of the gamma function."""
def dot(lhs: NDArray | None = None, rhs: NDArray | None = None, transpose_a: bool = False, transpose_b: bool = False, forward_stype: str | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Sum over the last axis of `lhs` and the first of `rhs`; transposing takes the other end."""
def elemwise_add(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """lhs + rhs, for equal shapes."""
def elemwise_div(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """lhs / rhs, truncated for integers, for equal shapes."""
def elemwise_mul(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """lhs * rhs, for equal shapes."""
def elemwise_sub(lhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """lhs - rhs, for equal shapes."""
def erf(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The error function."""
def erfinv(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The inverse error function."""
def exp(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """e to the power of x."""
def expand_dims(data: NDArray | None = None, axis: SupportsIndex = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Insert an axis of size 1."""
def expm1(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """exp(x) - 1, accurate near 0."""
def fill_element_0index(lhs: NDArray | None = None, mhs: NDArray | None = None, rhs: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The matrix `lhs`, with `mhs[i]` at column `rhs[i]` of each row."""
def fix(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Round towards zero."""
def flatten(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Merge all axes but the first."""
def flip(data: NDArray | None = None, axis: SupportsIndex | Sequence[SupportsIndex] = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Reverse the order of elements along the given axes."""
def floor(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Round down."""
def ftml_update(weight: NDArray | None = None, grad: NDArray | None = None, d: NDArray | None = None, v: NDArray | None = None, z: NDArray | None = None, lr: SupportsFloat = ..., beta1: SupportsFloat = 0.6, beta2: SupportsFloat = 0.999, epsilon: SupportsFloat = 1e-08, t: SupportsFloat = ..., wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_grad: SupportsFloat = -1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """Follow the moving leader, at its `t`th step. g includes the decay."""
def ftrl_update(weight: NDArray | None = None, grad: NDArray | None = None, z: NDArray | None = None, n: NDArray | None = None, lr: SupportsFloat = ..., lamda1: SupportsFloat = 0.01, beta: SupportsFloat = 1.0, wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """Follow the regularized leader. `lamda1` is the L1 penalty, and `wd` the L2 one."""
def gamma(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The gamma function."""
def gammaln(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The logarithm of the gamma function's absolute value."""
def gather_nd(data: NDArray | None = None, indices: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """`data[indices[0], indices[1], ...]`. An index out of range is an error."""
def hard_sigmoid(data: NDArray | None = None, alpha: SupportsFloat = 0.2, beta: SupportsFloat = 0.5, *, out: Any = None, name: Any = None) -> NDArray:
    """alpha * x + beta, limited to [0, 1]."""
def identity(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """A copy of the input."""
def im2col(data: NDArray | None = None, kernel: SupportsIndex | Sequence[SupportsIndex] = ..., stride: SupportsIndex | Sequence[SupportsIndex] | None = ..., dilate: SupportsIndex | Sequence[SupportsIndex] | None = ..., pad: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Each window of a convolution as a column: (batch, channels * kernel size, windows)."""
def khatri_rao(*arrays: NDArray, out: Any = None, name: Any = None, num_args: Any = None) -> NDArray:
    """The Kronecker product of the matrices' columns, column by column."""
def lamb_update_phase1(weight: NDArray | None = None, grad: NDArray | None = None, mean: NDArray | None = None, var: NDArray | None = None, beta1: SupportsFloat = 0.9, beta2: SupportsFloat = 0.999, epsilon: SupportsFloat = 1e-06, t: SupportsFloat = ..., bias_correction: bool = True, wd: SupportsFloat = ..., rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """The direction of LAMB's `t`th step: Adam's, and the decay."""
def lamb_update_phase2(weight: NDArray | None = None, g: NDArray | None = None, r1: NDArray | None = None, r2: NDArray | None = None, lr: SupportsFloat = ..., lower_bound: SupportsFloat = -1.0, upper_bound: SupportsFloat = -1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """A step along `g` of lr * r1 / r2, where r1 is the weight's norm, bounded, and r2 is g's."""
def linalg_det(A: NDArray | None = None, *, out: Any = None, name: Any = None) -> Any:
    """The determinant."""
def linalg_extractdiag(A: NDArray | None = None, offset: SupportsIndex = 0, *, out: Any = None, name: Any = None) -> NDArray:
    """The diagonal, or the one `offset` above it."""
def linalg_extracttrian(A: NDArray | None = None, offset: SupportsIndex = 0, lower: bool = True, *, out: Any = None, name: Any = None) -> NDArray:
    """A lower triangle row by row, or an upper one column by column. An `offset` also chooses the side."""
def linalg_gelqf(A: NDArray | None = None, *, out: Any = None, name: Any = None) -> Any:
    """Q with orthonormal rows and a lower triangular L, such that `A = L @ Q`."""
def linalg_gemm(A: NDArray | None = None, B: NDArray | None = None, C: NDArray | None = None, transpose_a: bool = False, transpose_b: bool = False, alpha: SupportsFloat = 1.0, beta: SupportsFloat = 1.0, axis: SupportsIndex = -2, *, out: Any = None, name: Any = None) -> NDArray:
    """`alpha * A @ B + beta * C`."""
def linalg_gemm2(A: NDArray | None = None, B: NDArray | None = None, transpose_a: bool = False, transpose_b: bool = False, alpha: SupportsFloat = 1.0, axis: SupportsIndex = -2, *, out: Any = None, name: Any = None) -> NDArray:
    """`alpha * A @ B`. The matrices' rows are on `axis`, and their columns on the last."""
def linalg_inverse(A: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The inverse matrix."""
def linalg_makediag(A: NDArray | None = None, offset: SupportsIndex = 0, *, out: Any = None, name: Any = None) -> NDArray:
    """A square matrix with `A` on its diagonal, or on the one `offset` above it."""
def linalg_maketrian(A: NDArray | None = None, offset: SupportsIndex = 0, lower: bool = True, *, out: Any = None, name: Any = None) -> NDArray:
    """The triangular matrix of which `extracttrian` would give `A`."""
def linalg_potrf(A: NDArray | None = None, lower: bool = True, *, out: Any = None, name: Any = None) -> NDArray:
    """The lower, or upper, Cholesky factor of a positive definite matrix. That triangle is read."""
def linalg_potri(A: NDArray | None = None, lower: bool = True, *, out: Any = None, name: Any = None) -> NDArray:
    """The inverse of the matrix whose lower, or upper, Cholesky factor is `A`."""
def linalg_slogdet(A: NDArray | None = None, *, out: Any = None, name: Any = None) -> Any:
    """The sign of the determinant, and the logarithm of its size."""
def linalg_sumlogdiag(A: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The sum of the logarithms of the diagonal."""
def linalg_syrk(A: NDArray | None = None, transpose: bool = False, alpha: SupportsFloat = 1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """`alpha * A @ A.T`, or with `transpose` `alpha * A.T @ A`."""
def linalg_trmm(A: NDArray | None = None, B: NDArray | None = None, transpose: bool = False, rightside: bool = False, lower: bool = True, alpha: SupportsFloat = 1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """`alpha * A @ B`, or with `rightside` `alpha * B @ A`, where only a triangle of `A` is read."""
def linalg_trsm(A: NDArray | None = None, B: NDArray | None = None, transpose: bool = False, rightside: bool = False, lower: bool = True, alpha: SupportsFloat = 1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """Solve `A @ X = alpha * B`, or with `rightside` `X @ A = alpha * B`, for a triangular `A`."""
def log(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The natural logarithm."""
def log10(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The logarithm to base 10."""
def log1p(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """log(1 + x), accurate near 0."""
def log2(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The logarithm to base 2."""
def log_softmax(data: NDArray | None = None, axis: SupportsIndex = -1, temperature: SupportsFloat | None = None, dtype: Any = None, use_length: bool | None = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The logarithm of `softmax`, computed without overflow."""
def logical_not(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """1 where x is 0, and 0 elsewhere."""
def make_loss(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> Any:
    """The input as a loss: its gradient is 1."""
def masked_log_softmax(data: NDArray | None = None, mask: NDArray | None = None, axis: SupportsIndex = -1, temperature: SupportsFloat | None = None, *, out: Any = None, name: Any = None, normalize: Any = None) -> NDArray:
    """The logarithm of `masked_softmax`."""
def masked_softmax(data: NDArray | None = None, mask: NDArray | None = None, axis: SupportsIndex = -1, temperature: SupportsFloat | None = None, *, out: Any = None, name: Any = None, normalize: Any = None) -> NDArray:
    """`softmax` over the places where the mask is true. The others are 0."""
def max(data: NDArray | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The largest value over `axis`, or with `exclude` over the other axes."""
def max_axis(data: NDArray | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The largest value over `axis`, or with `exclude` over the other axes."""
def mean(data: NDArray | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The mean over `axis`, or with `exclude` over the other axes."""
def min(data: NDArray | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The smallest value over `axis`, or with `exclude` over the other axes."""
def min_axis(data: NDArray | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The smallest value over `axis`, or with `exclude` over the other axes."""
def moments(data: NDArray | None = None, axes: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, *, out: Any = None, name: Any = None) -> Any:
    """The mean and the biased variance over `axes`."""
def mp_lamb_update_phase1(weight: NDArray | None = None, grad: NDArray | None = None, mean: NDArray | None = None, var: NDArray | None = None, weight32: NDArray | None = None, beta1: SupportsFloat = 0.9, beta2: SupportsFloat = 0.999, epsilon: SupportsFloat = 1e-06, t: SupportsFloat = ..., bias_correction: bool = True, wd: SupportsFloat = ..., rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """`lamb_update_phase1` for `weight32`, a float32 copy of a 16-bit weight."""
def mp_lamb_update_phase2(weight: NDArray | None = None, g: NDArray | None = None, r1: NDArray | None = None, r2: NDArray | None = None, weight32: NDArray | None = None, lr: SupportsFloat = ..., lower_bound: SupportsFloat = -1.0, upper_bound: SupportsFloat = -1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """`lamb_update_phase2` from `weight32`, a 16-bit weight's float32 copy, which is only read."""
def mp_nag_mom_update(weight: NDArray | None = None, grad: NDArray | None = None, mom: NDArray | None = None, weight32: NDArray | None = None, lr: SupportsFloat = ..., momentum: SupportsFloat = 0.0, wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """`nag_mom_update` on `weight32`, a float32 copy of a 16-bit weight. The states are float32 too."""
def mp_sgd_mom_update(weight: NDArray | None = None, grad: NDArray | None = None, mom: NDArray | None = None, weight32: NDArray | None = None, lr: SupportsFloat = ..., momentum: SupportsFloat = 0.0, wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, *, out: Any = None, name: Any = None) -> NDArray:
    """`sgd_mom_update` on `weight32`, a float32 copy of a 16-bit weight. The states are float32 too."""
def mp_sgd_update(weight: NDArray | None = None, grad: NDArray | None = None, weight32: NDArray | None = None, lr: SupportsFloat = ..., wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, *, out: Any = None, name: Any = None) -> NDArray:
    """`sgd_update` on `weight32`, a float32 copy of a 16-bit weight. The states are float32 too."""
def multi_all_finite(*arrays: NDArray, init_output: bool = True, out: Any = None, name: Any = None, num_arrays: Any = None, num_args: Any = None) -> NDArray:
    """1 if no element of any array is infinite or NaN, else 0. Without `init_output`, a 0 in `out` stays."""
def multi_lars(lrs: NDArray | None = None, weights_sum_sq: NDArray | None = None, grads_sum_sq: NDArray | None = None, wds: NDArray | None = None, eta: SupportsFloat = ..., eps: SupportsFloat = ..., rescale_grad: SupportsFloat = 1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """Learning rates scaled as LARS does, from the squared norms of weights and gradients."""
def multi_mp_sgd_mom_update(*arrays: NDArray, lrs: Any = ..., wds: Any = ..., momentum: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, num_weights: SupportsIndex = 1, out: Any = None, name: Any = None, num_args: Any = None) -> Any:
    """`mp_sgd_mom_update` for each of `num_weights` weights. Gives the new weights, which `out` can take."""
def multi_mp_sgd_update(*arrays: NDArray, lrs: Any = ..., wds: Any = ..., rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, num_weights: SupportsIndex = 1, out: Any = None, name: Any = None, num_args: Any = None) -> Any:
    """`mp_sgd_update` for each of `num_weights` weights. Gives the new weights, which `out` can take."""
def multi_sgd_mom_update(*arrays: NDArray, lrs: Any = ..., wds: Any = ..., momentum: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, num_weights: SupportsIndex = 1, out: Any = None, name: Any = None, num_args: Any = None) -> Any:
    """`sgd_mom_update` for each of `num_weights` weights. Gives the new weights, which `out` can take."""
def multi_sgd_update(*arrays: NDArray, lrs: Any = ..., wds: Any = ..., rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, num_weights: SupportsIndex = 1, out: Any = None, name: Any = None, num_args: Any = None) -> Any:
    """`sgd_update` for each of `num_weights` weights. Gives the new weights, which `out` can take."""
def multi_sum_sq(*arrays: NDArray, num_arrays: SupportsIndex = ..., out: Any = None, name: Any = None, num_args: Any = None) -> NDArray:
    """The sum of the squares of each array, as float32."""
def nag_mom_update(weight: NDArray | None = None, grad: NDArray | None = None, mom: NDArray | None = None, lr: SupportsFloat = ..., momentum: SupportsFloat = 0.0, wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """Nesterov's momentum: the step looks ahead along the new momentum."""
def nanprod(data: NDArray | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The product, taking NaN as 1, over `axis`, or with `exclude` over the other axes."""
def nansum(data: NDArray | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The sum, taking NaN as 0, over `axis`, or with `exclude` over the other axes."""
def negative(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """-x."""
def norm(data: NDArray | None = None, ord: SupportsIndex = 2, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, out_dtype: Any = None, keepdims: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The L1 or L2 norm over `axis`. The gradient of a zero norm is zero."""
def normal(loc: SupportsFloat = 0.0, scale: SupportsFloat = 1.0, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the normal distribution."""
def one_hot(indices: NDArray | None = None, depth: SupportsIndex = ..., on_value: SupportsFloat = 1.0, off_value: SupportsFloat = 0.0, dtype: Any = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """A new last axis with `on_value` at each index. An index out of range gives only `off_value`."""
def ones_like(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Ones of the input's shape and dtype."""
def pad(data: NDArray | None = None, mode: str = ..., pad_width: SupportsIndex | Sequence[SupportsIndex] = ..., constant_value: SupportsFloat = 0.0, *, out: Any = None, name: Any = None) -> NDArray:
    """Extend each axis. `pad_width` lists the amounts before and after, axis by axis."""
def pick(data: NDArray | None = None, index: NDArray | None = None, axis: SupportsIndex = -1, keepdims: bool = False, mode: str = 'clip', *, out: Any = None, name: Any = None) -> NDArray:
    """One element along `axis` for each position on the other axes."""
def preloaded_multi_mp_sgd_mom_update(*arrays: NDArray, momentum: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, num_weights: SupportsIndex = 1, out: Any = None, name: Any = None, num_args: Any = None) -> Any:
    """`mp_sgd_mom_update` for each of `num_weights` weights. Gives the new weights, which `out` can take."""
def preloaded_multi_mp_sgd_update(*arrays: NDArray, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, num_weights: SupportsIndex = 1, out: Any = None, name: Any = None, num_args: Any = None) -> Any:
    """`mp_sgd_update` for each of `num_weights` weights. Gives the new weights, which `out` can take."""
def preloaded_multi_sgd_mom_update(*arrays: NDArray, momentum: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, num_weights: SupportsIndex = 1, out: Any = None, name: Any = None, num_args: Any = None) -> Any:
    """`sgd_mom_update` for each of `num_weights` weights. Gives the new weights, which `out` can take."""
def preloaded_multi_sgd_update(*arrays: NDArray, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, num_weights: SupportsIndex = 1, out: Any = None, name: Any = None, num_args: Any = None) -> Any:
    """`sgd_update` for each of `num_weights` weights. Gives the new weights, which `out` can take."""
def prod(data: NDArray | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The product over `axis`, or with `exclude` over the other axes."""
def radians(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Degrees to radians."""
def random_exponential(lam: SupportsFloat = 1.0, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the exponential distribution."""
def random_gamma(alpha: SupportsFloat = 1.0, beta: SupportsFloat = 1.0, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the gamma distribution."""
def random_generalized_negative_binomial(mu: SupportsFloat = 1.0, alpha: SupportsFloat = 1.0, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the generalized negative binomial distribution."""
def random_negative_binomial(k: SupportsFloat = 1.0, p: SupportsFloat = 1.0, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the negative binomial distribution."""
def random_normal(loc: SupportsFloat = 0.0, scale: SupportsFloat = 1.0, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the normal distribution."""
def random_pdf_dirichlet(sample: NDArray | None = None, alpha: NDArray | None = None, is_log: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The dirichlet density at `sample`, or its logarithm. The last axis holds the components."""
def random_pdf_exponential(sample: NDArray | None = None, lam: NDArray | None = None, is_log: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The exponential density at `sample`, or its logarithm."""
def random_pdf_gamma(sample: NDArray | None = None, alpha: NDArray | None = None, beta: NDArray | None = None, is_log: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The gamma density at `sample`, or its logarithm. Here `beta` is a rate, not the scale that the sampler takes."""
def random_pdf_generalized_negative_binomial(sample: NDArray | None = None, mu: NDArray | None = None, alpha: NDArray | None = None, is_log: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The generalized negative binomial density at `sample`, or its logarithm."""
def random_pdf_negative_binomial(sample: NDArray | None = None, k: NDArray | None = None, p: NDArray | None = None, is_log: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The negative binomial density at `sample`, or its logarithm."""
def random_pdf_normal(sample: NDArray | None = None, mu: NDArray | None = None, sigma: NDArray | None = None, is_log: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The normal density at `sample`, or its logarithm."""
def random_pdf_poisson(sample: NDArray | None = None, lam: NDArray | None = None, is_log: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The poisson density at `sample`, or its logarithm."""
def random_pdf_uniform(sample: NDArray | None = None, low: NDArray | None = None, high: NDArray | None = None, is_log: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The uniform density at `sample`, or its logarithm. As in MXNet, the sample is taken to lie in the range."""
def random_poisson(lam: SupportsFloat = 1.0, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the poisson distribution."""
def random_randint(low: SupportsFloat = ..., high: SupportsFloat = ..., shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Whole numbers drawn evenly from [low, high)."""
def random_uniform(low: SupportsFloat = 0.0, high: SupportsFloat = 1.0, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the uniform distribution."""
def ravel_multi_index(data: NDArray | None = None, shape: SupportsIndex | Sequence[SupportsIndex] = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """The flat positions, in an array of `shape`, of the coordinates that the first axis holds."""
def rcbrt(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """One over the cube root."""
def reciprocal(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """1 / x."""
def relu(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """max(x, 0). Its gradient at 0 is 0."""
def repeat(data: NDArray | None = None, repeats: SupportsIndex = ..., axis: SupportsIndex | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Repeat each element along an axis, or in the flattened array."""
from gluonjax.ndarray._wrappers import reset_arrays as reset_arrays
def reshape(data: NDArray | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., reverse: bool = False, target_shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., keep_highest: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The same elements in a new shape, in which 0 and negative sizes are codes."""
def reshape_like(lhs: NDArray | None = None, rhs: NDArray | None = None, lhs_begin: SupportsIndex | None = None, lhs_end: SupportsIndex | None = None, rhs_begin: SupportsIndex | None = None, rhs_end: SupportsIndex | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Give `lhs`, or a range of its axes, the shape of `rhs` or of a range of its axes."""
def reverse(data: NDArray | None = None, axis: SupportsIndex | Sequence[SupportsIndex] = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Reverse the order of elements along the given axes."""
def rint(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Round to the nearest whole number, and halves down."""
def rmsprop_update(weight: NDArray | None = None, grad: NDArray | None = None, n: NDArray | None = None, lr: SupportsFloat = ..., gamma1: SupportsFloat = 0.95, epsilon: SupportsFloat = 1e-08, wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, clip_weights: SupportsFloat = -1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """A step of g over the root of its mean square. g includes the decay."""
def rmspropalex_update(weight: NDArray | None = None, grad: NDArray | None = None, n: NDArray | None = None, g: NDArray | None = None, delta: NDArray | None = None, lr: SupportsFloat = ..., gamma1: SupportsFloat = 0.95, gamma2: SupportsFloat = 0.9, epsilon: SupportsFloat = 1e-08, wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, clip_weights: SupportsFloat = -1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """RMSProp that divides by the standard deviation, with momentum `gamma2`."""
def round(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Round to the nearest whole number, and halves away from zero."""
def rsqrt(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """One over the square root."""
def sample_exponential(lam: NDArray | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., dtype: Any = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the exponential distribution, for each element of parameter arrays of one shape."""
def sample_gamma(alpha: NDArray | None = None, beta: NDArray | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., dtype: Any = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the gamma distribution, for each element of parameter arrays of one shape."""
def sample_generalized_negative_binomial(mu: NDArray | None = None, alpha: NDArray | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., dtype: Any = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the generalized negative binomial distribution, for each element of parameter arrays of one shape."""
def sample_multinomial(data: NDArray | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., get_prob: bool = False, dtype: Any = ..., *, out: Any = None, name: Any = None) -> Any:
    """Classes drawn with the probabilities on the last axis and, if asked, their log-likelihood."""
def sample_negative_binomial(k: NDArray | None = None, p: NDArray | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., dtype: Any = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the negative binomial distribution, for each element of parameter arrays of one shape."""
def sample_normal(mu: NDArray | None = None, sigma: NDArray | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., dtype: Any = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the normal distribution, for each element of parameter arrays of one shape."""
def sample_poisson(lam: NDArray | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., dtype: Any = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the poisson distribution, for each element of parameter arrays of one shape."""
def sample_uniform(low: NDArray | None = None, high: NDArray | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., dtype: Any = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the uniform distribution, for each element of parameter arrays of one shape."""
def scatter_nd(data: NDArray | None = None, indices: NDArray | None = None, shape: SupportsIndex | Sequence[SupportsIndex] = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Zeros of `shape`, with `data` at `[indices[0], indices[1], ...]`."""
def sgd_mom_update(weight: NDArray | None = None, grad: NDArray | None = None, mom: NDArray | None = None, lr: SupportsFloat = ..., momentum: SupportsFloat = 0.0, wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, *, out: Any = None, name: Any = None) -> NDArray:
    """A step of stochastic gradient descent with momentum."""
def sgd_update(weight: NDArray | None = None, grad: NDArray | None = None, lr: SupportsFloat = ..., wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, *, out: Any = None, name: Any = None) -> NDArray:
    """A step of stochastic gradient descent."""
def shape_array(data: NDArray | None = None, dtype: Any = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """The input's shape, as an array."""
def shuffle(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The rows in a random order."""
def sigmoid(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """1 / (1 + exp(-x))."""
def sign(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """-1 for a negative number, 1 for a positive one, and else 0."""
def signsgd_update(weight: NDArray | None = None, grad: NDArray | None = None, lr: SupportsFloat = ..., wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """weight -= lr * (sign(grad) + wd * weight). Scaling and clipping do not change a sign."""
def signum_update(weight: NDArray | None = None, grad: NDArray | None = None, mom: NDArray | None = None, lr: SupportsFloat = ..., momentum: SupportsFloat = 0.0, wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, wd_lh: SupportsFloat = 0.0, *, out: Any = None, name: Any = None) -> NDArray:
    """A step of `lr` along the sign of the momentum. `wd_lh` is decay outside the momentum."""
def sin(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The sine of angles in radians."""
def sinh(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The hyperbolic sine."""
def size_array(data: NDArray | None = None, dtype: Any = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """The number of the input's elements, as an array."""
def slice(data: NDArray | None = None, begin: Any = ..., end: Any = ..., step: Any = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """`data[begin[0]:end[0]:step[0], ...]`."""
def slice_axis(data: NDArray | None = None, axis: SupportsIndex = ..., begin: SupportsIndex = ..., end: SupportsIndex | None = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """The range [begin, end) of one axis. Negative bounds count from its end."""
def slice_like(data: NDArray | None = None, shape_like: NDArray | None = None, axes: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Cut the given axes, by default all, down to the sizes that `shape_like` has."""
def smooth_l1(data: NDArray | None = None, scalar: SupportsFloat = 1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """Quadratic where |data| < 1 / scalar**2, linear elsewhere."""
def softmax(data: NDArray | None = None, length: NDArray | None = None, axis: SupportsIndex = -1, temperature: SupportsFloat | None = None, dtype: Any = None, use_length: bool | None = False, *, out: Any = None, name: Any = None) -> NDArray:
    """exp(x) over its sum along an axis. With lengths, places past them are 0."""
def softmax_cross_entropy(data: NDArray | None = None, label: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The cross-entropy of rows of scores against their classes, summed over the batch."""
def softmin(data: NDArray | None = None, axis: SupportsIndex = -1, temperature: SupportsFloat | None = None, dtype: Any = None, use_length: bool | None = False, *, out: Any = None, name: Any = None) -> NDArray:
    """`softmax` of the negated input."""
def softsign(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """x / (1 + abs(x))."""
def sort(data: NDArray | None = None, axis: SupportsIndex | None = -1, is_ascend: bool = True, *, out: Any = None, name: Any = None) -> Any:
    """The values in order along an axis."""
def space_to_depth(data: NDArray | None = None, block_size: SupportsIndex = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Move square blocks of pixels of an NCHW array into the channels."""
def split(data: NDArray | None = None, num_outputs: SupportsIndex = ..., axis: SupportsIndex = 1, squeeze_axis: bool = False, *, out: Any = None, name: Any = None) -> Any:
    """Cut an axis into equal parts."""
def sqrt(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The square root."""
def square(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """x * x."""
def squeeze(data: NDArray | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Remove axes of size 1."""
def stack(*arrays: NDArray, axis: SupportsIndex = 0, out: Any = None, name: Any = None, num_args: Any = None) -> NDArray:
    """Join arrays of one shape along a new axis."""
def stop_gradient(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """A copy through which no gradient flows."""
def sum(data: NDArray | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The sum over `axis`, or with `exclude` over the other axes."""
def sum_axis(data: NDArray | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The sum over `axis`, or with `exclude` over the other axes."""
def swapaxes(data: NDArray | None = None, dim1: SupportsIndex = 0, dim2: SupportsIndex = 0, *, out: Any = None, name: Any = None) -> NDArray:
    """Exchange two axes."""
def take(a: NDArray | None = None, indices: NDArray | None = None, axis: SupportsIndex = 0, mode: str = 'clip', *, out: Any = None, name: Any = None) -> NDArray:
    """The slices of `a` at `indices` along an axis."""
def tan(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The tangent of angles in radians."""
def tanh(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The hyperbolic tangent."""
def tile(data: NDArray | None = None, reps: SupportsIndex | Sequence[SupportsIndex] = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Repeat the whole array along each axis."""
def topk(data: NDArray | None = None, axis: SupportsIndex | None = -1, k: SupportsIndex = 1, ret_typ: str = 'indices', is_ascend: bool = False, dtype: Any = ..., *, out: Any = None, name: Any = None) -> Any:
    """The `k` largest, or smallest, values along an axis. With `k` below 1, all of them."""
def transpose(data: NDArray | None = None, axes: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Reorder the axes. By default they are reversed."""
def trunc(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Round towards zero."""
def uniform(low: SupportsFloat = 0.0, high: SupportsFloat = 1.0, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the uniform distribution."""
def unravel_index(data: NDArray | None = None, shape: SupportsIndex | Sequence[SupportsIndex] = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """The coordinates, on a new first axis, of flat positions in an array of `shape`."""
def where(condition: NDArray | None = None, x: NDArray | None = None, y: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """`x` where the condition is not 0, else `y`. A vector of conditions chooses whole rows."""
def zeros_like(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Zeros of the input's shape and dtype."""
