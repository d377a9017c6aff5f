# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from collections.abc import Sequence
from typing import Any, SupportsFloat, SupportsIndex
from gluonjax.symbol.symbol import Symbol
def Activation(data: Symbol | None = None, act_type: str = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """An activation function, chosen by name."""
def BatchNorm(data: Symbol | None = None, gamma: Symbol | None = None, beta: Symbol | None = None, moving_mean: Symbol | None = None, moving_var: Symbol | None = None, eps: SupportsFloat = 0.001, momentum: SupportsFloat = 0.9, fix_gamma: bool = True, use_global_stats: bool = False, output_mean_var: bool = False, axis: SupportsIndex = 1, *, name: Any = None, attr: Any = None, cudnn_off: Any = None, min_calib_range: Any = None, max_calib_range: Any = None, **kwargs: Any) -> Any:
    """Normalize each channel by the batch's statistics in training, else by the moving ones."""
def BatchNorm_v1(data: Symbol | None = None, gamma: Symbol | None = None, beta: Symbol | None = None, moving_mean: Symbol | None = None, moving_var: Symbol | None = None, eps: SupportsFloat = 0.001, momentum: SupportsFloat = 0.9, fix_gamma: bool = True, use_global_stats: bool = False, output_mean_var: bool = False, ndev: SupportsIndex = 1, *, name: Any = None, attr: Any = None, cudnn_off: Any = None, min_calib_range: Any = None, max_calib_range: Any = None, **kwargs: Any) -> Any:
    """`BatchNorm` on axis 1, whose output `var` is the variance itself. In training, `ndev` must be 1."""
def BilinearSampler(data: Symbol | None = None, grid: Symbol | None = None, cudnn_off: bool | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The maps at the points (x, y) of `grid`, where -1 and 1 are the outer pixels. Beyond them is 0."""
def BlockGrad(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """A copy through which no gradient flows."""
def CTCLoss(data: Symbol | None = None, label: Symbol | None = None, data_lengths: Symbol | None = None, label_lengths: Symbol | None = None, use_data_lengths: bool = False, use_label_lengths: bool = False, blank_label: str = 'first', *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """Connectionist temporal classification, for scores of shape (time, batch, classes)."""
def Cast(data: Symbol | None = None, dtype: Any = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Convert to another dtype. Floats become integers by truncation."""
def Concat(*arrays: Symbol, dim: SupportsIndex = 1, name: Any = None, attr: Any = None, num_args: Any = None, **kwargs: Any) -> Symbol:
    """Join arrays along an existing axis."""
def Convolution(data: Symbol | None = None, weight: Symbol | None = None, bias: Symbol | None = None, kernel: SupportsIndex | Sequence[SupportsIndex] = ..., stride: SupportsIndex | Sequence[SupportsIndex] | None = ..., dilate: SupportsIndex | Sequence[SupportsIndex] | None = ..., pad: SupportsIndex | Sequence[SupportsIndex] | None = ..., num_filter: SupportsIndex = ..., num_group: SupportsIndex = 1, workspace: SupportsIndex = 1024, no_bias: bool = False, cudnn_tune: str | None = None, cudnn_off: bool = False, layout: str | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Slide `num_filter` filters over the data, without flipping them."""
def Convolution_v1(data: Symbol | None = None, weight: Symbol | None = None, bias: Symbol | None = None, kernel: SupportsIndex | Sequence[SupportsIndex] = ..., stride: SupportsIndex | Sequence[SupportsIndex] | None = ..., dilate: SupportsIndex | Sequence[SupportsIndex] | None = ..., pad: SupportsIndex | Sequence[SupportsIndex] | None = ..., num_filter: SupportsIndex = ..., num_group: SupportsIndex = 1, workspace: SupportsIndex = 1024, no_bias: bool = False, cudnn_tune: str | None = None, cudnn_off: bool = False, layout: str | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Slide `num_filter` filters over the data, without flipping them."""
def Correlation(data1: Symbol | None = None, data2: Symbol | None = None, kernel_size: SupportsIndex = 1, max_displacement: SupportsIndex = 1, stride1: SupportsIndex = 1, stride2: SupportsIndex = 1, pad_size: SupportsIndex = 0, is_multiply: bool = True, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """FlowNet's mean product, or absolute difference, of patches, with a channel for each displacement."""
def Crop(*arrays: Symbol, offset: SupportsIndex | Sequence[SupportsIndex] | None = ..., h_w: SupportsIndex | Sequence[SupportsIndex] | None = ..., center_crop: bool = False, name: Any = None, attr: Any = None, num_args: Any = None, **kwargs: Any) -> Symbol:
    """Cut images down to the height and width of a second input, or to `h_w`."""
def Custom(*arrays: Any, op_type: Any = ..., name: Any = None, **kwargs: Any) -> Any:
    """The operator that `operator.register(op_type)` named. Other keywords go to it as strings."""
def Deconvolution(data: Symbol | None = None, weight: Symbol | None = None, bias: Symbol | None = None, kernel: SupportsIndex | Sequence[SupportsIndex] = ..., stride: SupportsIndex | Sequence[SupportsIndex] | None = ..., dilate: SupportsIndex | Sequence[SupportsIndex] | None = ..., pad: SupportsIndex | Sequence[SupportsIndex] | None = ..., adj: SupportsIndex | Sequence[SupportsIndex] | None = ..., target_shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., num_filter: SupportsIndex = ..., num_group: SupportsIndex = 1, workspace: SupportsIndex = 512, no_bias: bool = True, cudnn_tune: str | None = None, cudnn_off: bool = False, layout: str | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The transpose of `Convolution`: each input position adds a scaled filter to the output."""
def Dropout(data: Symbol | None = None, p: SupportsFloat = 0.5, mode: str = 'training', axes: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, name: Any = None, attr: Any = None, cudnn_off: Any = None, **kwargs: Any) -> Symbol:
    """Zero each element with probability `p`, and divide the rest by `1 - p`."""
def ElementWiseSum(*arrays: Symbol, name: Any = None, attr: Any = None, num_args: Any = None, **kwargs: Any) -> Symbol:
    """The sum of arrays of one shape."""
def Embedding(data: Symbol | None = None, weight: Symbol | None = None, input_dim: SupportsIndex = ..., output_dim: SupportsIndex = ..., dtype: Any = ..., sparse_grad: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The rows of `weight` at the ids in `data`, which are clipped into range."""
def Flatten(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Merge all axes but the first."""
def FullyConnected(data: Symbol | None = None, weight: Symbol | None = None, bias: Symbol | None = None, num_hidden: SupportsIndex = ..., no_bias: bool = False, flatten: bool = True, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`data @ weight.T + bias`, over all axes but the first or, without `flatten`, the last."""
def GridGenerator(data: Symbol | None = None, transform_type: str = ..., target_shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """A grid for `BilinearSampler`, from affine maps of 6 numbers each, or from a flow in pixels."""
def GroupNorm(data: Symbol | None = None, gamma: Symbol | None = None, beta: Symbol | None = None, num_groups: SupportsIndex = 1, eps: SupportsFloat = 1e-05, output_mean_var: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """Normalize each group of channels of each sample. gamma and beta are per group or channel."""
def IdentityAttachKLSparseReg(data: Symbol | None = None, moving_avg: Symbol | None = None, sparseness_target: SupportsFloat = 0.1, penalty: SupportsFloat = 0.001, momentum: SupportsFloat = 0.9, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The input, with a gradient that also draws each unit's moving mean towards `sparseness_target`."""
def InstanceNorm(data: Symbol | None = None, gamma: Symbol | None = None, beta: Symbol | None = None, eps: SupportsFloat = 0.001, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Normalize each channel of each sample over its positions."""
def L2Normalization(data: Symbol | None = None, eps: SupportsFloat = 1e-10, mode: str = 'instance', *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Divide by the L2 norm of each sample, of the channels at each position, or of each channel."""
def LRN(data: Symbol | None = None, alpha: SupportsFloat = 0.0001, beta: SupportsFloat = 0.75, knorm: SupportsFloat = 2.0, nsize: SupportsIndex = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Divide by a power of the mean square of the `nsize` neighbouring channels."""
def LayerNorm(data: Symbol | None = None, gamma: Symbol | None = None, beta: Symbol | None = None, axis: SupportsIndex = -1, eps: SupportsFloat = 1e-05, output_mean_var: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """Normalize along one axis, then scale and shift each position on it."""
def LeakyReLU(data: Symbol | None = None, gamma: Symbol | None = None, act_type: str = 'leaky', slope: SupportsFloat = 0.25, lower_bound: SupportsFloat = 0.125, upper_bound: SupportsFloat = 0.334, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """The relatives of ReLU that do not vanish below zero. `rrelu` also gives each element's slope."""
def LinearRegressionOutput(data: Symbol | None = None, label: Symbol | None = None, grad_scale: SupportsFloat = 1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The input, with the gradient of half the squared error: `data - label`."""
def LogisticRegressionOutput(data: Symbol | None = None, label: Symbol | None = None, grad_scale: SupportsFloat = 1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`sigmoid`, with the gradient of the cross-entropy: `sigmoid(data) - label`."""
def MAERegressionOutput(data: Symbol | None = None, label: Symbol | None = None, grad_scale: SupportsFloat = 1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The input, with the gradient of the absolute error: 1 where `data > label`, and else -1."""
def MakeLoss(data: Symbol | None = None, grad_scale: SupportsFloat = 1.0, valid_thresh: SupportsFloat = 0.0, normalization: str = 'null', *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The input as a loss: its gradient is `grad_scale`, over the batch size or the valid count."""
def Pad(data: Symbol | None = None, mode: str = ..., pad_width: SupportsIndex | Sequence[SupportsIndex] = ..., constant_value: SupportsFloat = 0.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Extend each axis. `pad_width` lists the amounts before and after, axis by axis."""
def Pooling(data: Symbol | None = None, kernel: SupportsIndex | Sequence[SupportsIndex] | None = ..., pool_type: str = 'max', global_pool: bool = False, cudnn_off: bool = False, pooling_convention: str = 'valid', stride: SupportsIndex | Sequence[SupportsIndex] | None = ..., pad: SupportsIndex | Sequence[SupportsIndex] | None = ..., p_value: SupportsIndex | None = None, count_include_pad: bool | None = None, layout: str | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The maximum, mean, sum or Lp norm of each window. `full` keeps a last partial window."""
def Pooling_v1(data: Symbol | None = None, kernel: SupportsIndex | Sequence[SupportsIndex] | None = ..., pool_type: str = 'max', global_pool: bool = False, pooling_convention: str = 'valid', stride: SupportsIndex | Sequence[SupportsIndex] | None = ..., pad: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`Pooling` as it first was: the padding is zeros, and every mean is over the whole kernel."""
def RNN(data: Symbol | None = None, parameters: Symbol | None = None, state: Symbol | None = None, state_cell: Symbol | None = None, sequence_length: Symbol | None = None, state_size: SupportsIndex = ..., num_layers: SupportsIndex = ..., bidirectional: bool = False, mode: str = ..., p: SupportsFloat = 0.0, state_outputs: bool = False, projection_size: SupportsIndex | None = None, lstm_state_clip_min: SupportsFloat | None = None, lstm_state_clip_max: SupportsFloat | None = None, lstm_state_clip_nan: bool = False, use_sequence_length: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """Recurrent layers over data of shape (time, batch, features), with dropout `p` between them."""
def ROIPooling(data: Symbol | None = None, rois: Symbol | None = None, pooled_size: SupportsIndex | Sequence[SupportsIndex] = ..., spatial_scale: SupportsFloat = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The maximum of each bin, with the box and the bins rounded to whole pixels."""
def Reshape(data: Symbol | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., reverse: bool = False, target_shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., keep_highest: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The same elements in a new shape, in which 0 and negative sizes are codes."""
def SVMOutput(data: Symbol | None = None, label: Symbol | None = None, margin: SupportsFloat = 1.0, regularization_coefficient: SupportsFloat = 1.0, use_linear: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The input, with the gradient of each class's hinge loss against the rest: squared, or linear."""
def SequenceLast(data: Symbol | None = None, sequence_length: Symbol | None = None, use_sequence_length: bool = False, axis: SupportsIndex = 0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The last step of each sequence."""
def SequenceMask(data: Symbol | None = None, sequence_length: Symbol | None = None, use_sequence_length: bool = False, value: SupportsFloat = 0.0, axis: SupportsIndex = 0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Set every step past a sequence's length to `value`."""
def SequenceReverse(data: Symbol | None = None, sequence_length: Symbol | None = None, use_sequence_length: bool = False, axis: SupportsIndex = 0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Reverse each sequence within its length, and leave the padding where it is."""
def SliceChannel(data: Symbol | None = None, num_outputs: SupportsIndex = ..., axis: SupportsIndex = 1, squeeze_axis: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """Cut an axis into equal parts."""
def Softmax(data: Symbol | None = None, label: Symbol | None = None, grad_scale: SupportsFloat = 1.0, ignore_label: SupportsFloat = -1.0, multi_output: bool = False, use_ignore: bool = False, preserve_shape: bool = False, normalization: str = 'null', out_grad: bool = False, smooth_alpha: SupportsFloat = 0.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`softmax`, with the gradient of the cross-entropy against `label`."""
def SoftmaxActivation(data: Symbol | None = None, mode: str = 'instance', *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`softmax` over the last axis, or over the channels at each position."""
def SoftmaxOutput(data: Symbol | None = None, label: Symbol | None = None, grad_scale: SupportsFloat = 1.0, ignore_label: SupportsFloat = -1.0, multi_output: bool = False, use_ignore: bool = False, preserve_shape: bool = False, normalization: str = 'null', out_grad: bool = False, smooth_alpha: SupportsFloat = 0.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`softmax`, with the gradient of the cross-entropy against `label`."""
def SpatialTransformer(data: Symbol | None = None, loc: Symbol | None = None, target_shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., transform_type: str = ..., sampler_type: str = ..., cudnn_off: bool | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`BilinearSampler` on the grid of the affine maps `loc`."""
def SwapAxis(data: Symbol | None = None, dim1: SupportsIndex = 0, dim2: SupportsIndex = 0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Exchange two axes."""
def UpSampling(*arrays: Symbol, scale: SupportsIndex = ..., num_filter: SupportsIndex = 0, sample_type: str = ..., multi_input_mode: str = 'concat', name: Any = None, attr: Any = None, workspace: Any = None, num_args: Any = None, **kwargs: Any) -> Symbol:
    """Enlarge images `scale` times, by repeating pixels or through a filter for each channel."""
def abs(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The absolute value. Its gradient at 0 is 0."""
def adam_update(weight: Symbol | None = None, grad: Symbol | None = None, mean: Symbol | None = None, var: Symbol | None = None, lr: SupportsFloat = ..., beta1: SupportsFloat = 0.9, beta2: SupportsFloat = 0.999, epsilon: SupportsFloat = 1e-08, wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Adam's step, where g includes the decay. `lr` must hold the bias correction."""
def add_n(*arrays: Symbol, name: Any = None, attr: Any = None, num_args: Any = None, **kwargs: Any) -> Symbol:
    """The sum of arrays of one shape."""
def all_finite(data: Symbol | None = None, init_output: bool = True, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """1 if no element is infinite or NaN, else 0. Without `init_output`, a 0 in `out` stays."""
def amp_cast(data: Symbol | None = None, dtype: Any = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """A `cast` that was put in for mixed precision, and that `export` can take out."""
def amp_multicast(*arrays: Symbol, num_outputs: SupportsIndex = ..., cast_narrow: bool = False, name: Any = None, attr: Any = None, num_args: Any = None, **kwargs: Any) -> Any:
    """The inputs, all in the widest of their dtypes, or in the narrowest."""
def arccos(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The inverse cosine, in radians from 0 to pi."""
def arccosh(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The inverse hyperbolic cosine."""
def arcsin(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The inverse sine, in radians from -pi/2 to pi/2."""
def arcsinh(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The inverse hyperbolic sine."""
def arctan(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The inverse tangent, in radians from -pi/2 to pi/2."""
def arctanh(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The inverse hyperbolic tangent."""
def argmax(data: Symbol | None = None, axis: SupportsIndex | None = None, keepdims: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The position of the first largest value along `axis`, in the input's dtype."""
def argmax_channel(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`argmax` along the second axis."""
def argmin(data: Symbol | None = None, axis: SupportsIndex | None = None, keepdims: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The position of the first smallest value along `axis`, in the input's dtype."""
def argsort(data: Symbol | None = None, axis: SupportsIndex | None = -1, is_ascend: bool = True, dtype: Any = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The positions that put the values in order along an axis."""
def batch_dot(lhs: Symbol | None = None, rhs: Symbol | None = None, transpose_a: bool = False, transpose_b: bool = False, forward_stype: str | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Matrix products over the last two axes, for each position on the leading ones."""
def batch_take(a: Symbol | None = None, indices: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`a[i, indices[i]]` for each row of a matrix."""
def broadcast_add(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """lhs + rhs, with broadcasting."""
def broadcast_axes(data: Symbol | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = ..., size: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Stretch the given axes of size 1 to the given sizes."""
def broadcast_axis(data: Symbol | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = ..., size: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Stretch the given axes of size 1 to the given sizes."""
def broadcast_div(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """lhs / rhs, truncated for integers, with broadcasting."""
def broadcast_equal(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """1 where lhs == rhs, else 0, with broadcasting."""
def broadcast_greater(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """1 where lhs > rhs, else 0, with broadcasting."""
def broadcast_greater_equal(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """1 where lhs >= rhs, else 0, with broadcasting."""
def broadcast_hypot(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """sqrt(lhs**2 + rhs**2), with broadcasting."""
def broadcast_lesser(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """1 where lhs < rhs, else 0, with broadcasting."""
def broadcast_lesser_equal(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """1 where lhs <= rhs, else 0, with broadcasting."""
def broadcast_like(lhs: Symbol | None = None, rhs: Symbol | None = None, lhs_axes: SupportsIndex | Sequence[SupportsIndex] | None = None, rhs_axes: SupportsIndex | Sequence[SupportsIndex] | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Stretch `lhs` to the shape of `rhs`, or some of its axes to the sizes of some of `rhs`'s."""
def broadcast_logical_and(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """1 where lhs and rhs, else 0, with broadcasting."""
def broadcast_logical_or(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """1 where lhs or rhs, else 0, with broadcasting."""
def broadcast_logical_xor(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """1 where lhs xor rhs, else 0, with broadcasting."""
def broadcast_maximum(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """max(lhs, rhs), with broadcasting."""
def broadcast_minimum(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """min(lhs, rhs), with broadcasting."""
def broadcast_minus(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """lhs - rhs, with broadcasting."""
def broadcast_mod(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """lhs % rhs, with the divisor's sign, with broadcasting."""
def broadcast_mul(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """lhs * rhs, with broadcasting."""
def broadcast_not_equal(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """1 where lhs != rhs, else 0, with broadcasting."""
def broadcast_plus(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """lhs + rhs, with broadcasting."""
def broadcast_power(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """lhs ** rhs, with broadcasting."""
def broadcast_sub(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """lhs - rhs, with broadcasting."""
def broadcast_to(data: Symbol | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Stretch axes of size 1 to `shape`, in which 0 keeps a size."""
def cast(data: Symbol | None = None, dtype: Any = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Convert to another dtype. Floats become integers by truncation."""
def cast_storage(data: Symbol | None = None, stype: str = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Convert to another storage type. Rows or entries that are zero are left out."""
def cbrt(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The cube root."""
def ceil(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Round up."""
def choose_element_0index(data: Symbol | None = None, index: Symbol | None = None, axis: SupportsIndex = -1, keepdims: bool = False, mode: str = 'clip', *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """One element along `axis` for each position on the other axes."""
def clip(data: Symbol | None = None, a_min: SupportsFloat = ..., a_max: SupportsFloat = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Limit values to [a_min, a_max]. The gradient at the bounds is 1."""
def col2im(data: Symbol | None = None, output_size: SupportsIndex | Sequence[SupportsIndex] = ..., kernel: SupportsIndex | Sequence[SupportsIndex] = ..., stride: SupportsIndex | Sequence[SupportsIndex] | None = ..., dilate: SupportsIndex | Sequence[SupportsIndex] | None = ..., pad: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The columns of `im2col` added back into an image."""
def concat(*arrays: Symbol, dim: SupportsIndex = 1, name: Any = None, attr: Any = None, num_args: Any = None, **kwargs: Any) -> Symbol:
    """Join arrays along an existing axis."""
def cos(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The cosine of angles in radians."""
def cosh(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The hyperbolic cosine."""
def crop(data: Symbol | None = None, begin: Any = ..., end: Any = ..., step: Any = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`data[begin[0]:end[0]:step[0], ...]`."""
def ctc_loss(data: Symbol | None = None, label: Symbol | None = None, data_lengths: Symbol | None = None, label_lengths: Symbol | None = None, use_data_lengths: bool = False, use_label_lengths: bool = False, blank_label: str = 'first', *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """Connectionist temporal classification, for scores of shape (time, batch, classes)."""
def cumsum(a: Symbol | None = None, axis: SupportsIndex | None = None, dtype: Any = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Running sums along an axis, or through the flattened array."""
def degrees(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Radians to degrees."""
def depth_to_space(data: Symbol | None = None, block_size: SupportsIndex = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Move groups of channels of an NCHW array into square blocks of pixels."""
def diag(data: Symbol | None = None, k: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The `k`th diagonal of an array, or the matrix that has a vector on that diagonal."""
def digamma(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The derivative of the logarithm of the gamma function."""
def dot(lhs: Symbol | None = None, rhs: Symbol | None = None, transpose_a: bool = False, transpose_b: bool = False, forward_stype: str | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Sum over the last axis of `lhs` and the first of `rhs`; transposing takes the other end."""
def elemwise_add(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """lhs + rhs, for equal shapes."""
def elemwise_div(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """lhs / rhs, truncated for integers, for equal shapes."""
def elemwise_mul(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """lhs * rhs, for equal shapes."""
def elemwise_sub(lhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """lhs - rhs, for equal shapes."""
def erf(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The error function."""
def erfinv(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The inverse error function."""
def exp(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """e to the power of x."""
def expand_dims(data: Symbol | None = None, axis: SupportsIndex = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Insert an axis of size 1."""
def expm1(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """exp(x) - 1, accurate near 0."""
def fill_element_0index(lhs: Symbol | None = None, mhs: Symbol | None = None, rhs: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The matrix `lhs`, with `mhs[i]` at column `rhs[i]` of each row."""
def fix(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Round towards zero."""
def flatten(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Merge all axes but the first."""
def flip(data: Symbol | None = None, axis: SupportsIndex | Sequence[SupportsIndex] = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Reverse the order of elements along the given axes."""
def floor(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Round down."""
def ftml_update(weight: Symbol | None = None, grad: Symbol | None = None, d: Symbol | None = None, v: Symbol | None = None, z: Symbol | None = None, lr: SupportsFloat = ..., beta1: SupportsFloat = 0.6, beta2: SupportsFloat = 0.999, epsilon: SupportsFloat = 1e-08, t: SupportsFloat = ..., wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_grad: SupportsFloat = -1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Follow the moving leader, at its `t`th step. g includes the decay."""
def ftrl_update(weight: Symbol | None = None, grad: Symbol | None = None, z: Symbol | None = None, n: Symbol | None = None, lr: SupportsFloat = ..., lamda1: SupportsFloat = 0.01, beta: SupportsFloat = 1.0, wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Follow the regularized leader. `lamda1` is the L1 penalty, and `wd` the L2 one."""
def gamma(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The gamma function."""
def gammaln(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The logarithm of the gamma function's absolute value."""
def gather_nd(data: Symbol | None = None, indices: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`data[indices[0], indices[1], ...]`. An index out of range is an error."""
def hard_sigmoid(data: Symbol | None = None, alpha: SupportsFloat = 0.2, beta: SupportsFloat = 0.5, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """alpha * x + beta, limited to [0, 1]."""
def identity(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """A copy of the input."""
def im2col(data: Symbol | None = None, kernel: SupportsIndex | Sequence[SupportsIndex] = ..., stride: SupportsIndex | Sequence[SupportsIndex] | None = ..., dilate: SupportsIndex | Sequence[SupportsIndex] | None = ..., pad: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Each window of a convolution as a column: (batch, channels * kernel size, windows)."""
def khatri_rao(*arrays: Symbol, name: Any = None, attr: Any = None, num_args: Any = None, **kwargs: Any) -> Symbol:
    """The Kronecker product of the matrices' columns, column by column."""
def lamb_update_phase1(weight: Symbol | None = None, grad: Symbol | None = None, mean: Symbol | None = None, var: Symbol | None = None, beta1: SupportsFloat = 0.9, beta2: SupportsFloat = 0.999, epsilon: SupportsFloat = 1e-06, t: SupportsFloat = ..., bias_correction: bool = True, wd: SupportsFloat = ..., rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The direction of LAMB's `t`th step: Adam's, and the decay."""
def lamb_update_phase2(weight: Symbol | None = None, g: Symbol | None = None, r1: Symbol | None = None, r2: Symbol | None = None, lr: SupportsFloat = ..., lower_bound: SupportsFloat = -1.0, upper_bound: SupportsFloat = -1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """A step along `g` of lr * r1 / r2, where r1 is the weight's norm, bounded, and r2 is g's."""
def linalg_det(A: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """The determinant."""
def linalg_extractdiag(A: Symbol | None = None, offset: SupportsIndex = 0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The diagonal, or the one `offset` above it."""
def linalg_extracttrian(A: Symbol | None = None, offset: SupportsIndex = 0, lower: bool = True, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """A lower triangle row by row, or an upper one column by column. An `offset` also chooses the side."""
def linalg_gelqf(A: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """Q with orthonormal rows and a lower triangular L, such that `A = L @ Q`."""
def linalg_gemm(A: Symbol | None = None, B: Symbol | None = None, C: Symbol | None = None, transpose_a: bool = False, transpose_b: bool = False, alpha: SupportsFloat = 1.0, beta: SupportsFloat = 1.0, axis: SupportsIndex = -2, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`alpha * A @ B + beta * C`."""
def linalg_gemm2(A: Symbol | None = None, B: Symbol | None = None, transpose_a: bool = False, transpose_b: bool = False, alpha: SupportsFloat = 1.0, axis: SupportsIndex = -2, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`alpha * A @ B`. The matrices' rows are on `axis`, and their columns on the last."""
def linalg_inverse(A: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The inverse matrix."""
def linalg_makediag(A: Symbol | None = None, offset: SupportsIndex = 0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """A square matrix with `A` on its diagonal, or on the one `offset` above it."""
def linalg_maketrian(A: Symbol | None = None, offset: SupportsIndex = 0, lower: bool = True, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The triangular matrix of which `extracttrian` would give `A`."""
def linalg_potrf(A: Symbol | None = None, lower: bool = True, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The lower, or upper, Cholesky factor of a positive definite matrix. That triangle is read."""
def linalg_potri(A: Symbol | None = None, lower: bool = True, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The inverse of the matrix whose lower, or upper, Cholesky factor is `A`."""
def linalg_slogdet(A: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """The sign of the determinant, and the logarithm of its size."""
def linalg_sumlogdiag(A: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The sum of the logarithms of the diagonal."""
def linalg_syrk(A: Symbol | None = None, transpose: bool = False, alpha: SupportsFloat = 1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`alpha * A @ A.T`, or with `transpose` `alpha * A.T @ A`."""
def linalg_trmm(A: Symbol | None = None, B: Symbol | None = None, transpose: bool = False, rightside: bool = False, lower: bool = True, alpha: SupportsFloat = 1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`alpha * A @ B`, or with `rightside` `alpha * B @ A`, where only a triangle of `A` is read."""
def linalg_trsm(A: Symbol | None = None, B: Symbol | None = None, transpose: bool = False, rightside: bool = False, lower: bool = True, alpha: SupportsFloat = 1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Solve `A @ X = alpha * B`, or with `rightside` `X @ A = alpha * B`, for a triangular `A`."""
def log(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The natural logarithm."""
def log10(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The logarithm to base 10."""
def log1p(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """log(1 + x), accurate near 0."""
def log2(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The logarithm to base 2."""
def log_softmax(data: Symbol | None = None, axis: SupportsIndex = -1, temperature: SupportsFloat | None = None, dtype: Any = None, use_length: bool | None = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The logarithm of `softmax`, computed without overflow."""
def logical_not(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """1 where x is 0, and 0 elsewhere."""
def make_loss(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """The input as a loss: its gradient is 1."""
def masked_log_softmax(data: Symbol | None = None, mask: Symbol | None = None, axis: SupportsIndex = -1, temperature: SupportsFloat | None = None, *, name: Any = None, attr: Any = None, normalize: Any = None, **kwargs: Any) -> Symbol:
    """The logarithm of `masked_softmax`."""
def masked_softmax(data: Symbol | None = None, mask: Symbol | None = None, axis: SupportsIndex = -1, temperature: SupportsFloat | None = None, *, name: Any = None, attr: Any = None, normalize: Any = None, **kwargs: Any) -> Symbol:
    """`softmax` over the places where the mask is true. The others are 0."""
def max(data: Symbol | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The largest value over `axis`, or with `exclude` over the other axes."""
def max_axis(data: Symbol | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The largest value over `axis`, or with `exclude` over the other axes."""
def mean(data: Symbol | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The mean over `axis`, or with `exclude` over the other axes."""
def min(data: Symbol | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The smallest value over `axis`, or with `exclude` over the other axes."""
def min_axis(data: Symbol | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The smallest value over `axis`, or with `exclude` over the other axes."""
def moments(data: Symbol | None = None, axes: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """The mean and the biased variance over `axes`."""
def mp_lamb_update_phase1(weight: Symbol | None = None, grad: Symbol | None = None, mean: Symbol | None = None, var: Symbol | None = None, weight32: Symbol | None = None, beta1: SupportsFloat = 0.9, beta2: SupportsFloat = 0.999, epsilon: SupportsFloat = 1e-06, t: SupportsFloat = ..., bias_correction: bool = True, wd: SupportsFloat = ..., rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`lamb_update_phase1` for `weight32`, a float32 copy of a 16-bit weight."""
def mp_lamb_update_phase2(weight: Symbol | None = None, g: Symbol | None = None, r1: Symbol | None = None, r2: Symbol | None = None, weight32: Symbol | None = None, lr: SupportsFloat = ..., lower_bound: SupportsFloat = -1.0, upper_bound: SupportsFloat = -1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`lamb_update_phase2` from `weight32`, a 16-bit weight's float32 copy, which is only read."""
def mp_nag_mom_update(weight: Symbol | None = None, grad: Symbol | None = None, mom: Symbol | None = None, weight32: Symbol | None = None, lr: SupportsFloat = ..., momentum: SupportsFloat = 0.0, wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`nag_mom_update` on `weight32`, a float32 copy of a 16-bit weight. The states are float32 too."""
def mp_sgd_mom_update(weight: Symbol | None = None, grad: Symbol | None = None, mom: Symbol | None = None, weight32: Symbol | None = None, lr: SupportsFloat = ..., momentum: SupportsFloat = 0.0, wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`sgd_mom_update` on `weight32`, a float32 copy of a 16-bit weight. The states are float32 too."""
def mp_sgd_update(weight: Symbol | None = None, grad: Symbol | None = None, weight32: Symbol | None = None, lr: SupportsFloat = ..., wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`sgd_update` on `weight32`, a float32 copy of a 16-bit weight. The states are float32 too."""
def multi_all_finite(*arrays: Symbol, init_output: bool = True, name: Any = None, attr: Any = None, num_arrays: Any = None, num_args: Any = None, **kwargs: Any) -> Symbol:
    """1 if no element of any array is infinite or NaN, else 0. Without `init_output`, a 0 in `out` stays."""
def multi_lars(lrs: Symbol | None = None, weights_sum_sq: Symbol | None = None, grads_sum_sq: Symbol | None = None, wds: Symbol | None = None, eta: SupportsFloat = ..., eps: SupportsFloat = ..., rescale_grad: SupportsFloat = 1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Learning rates scaled as LARS does, from the squared norms of weights and gradients."""
def multi_mp_sgd_mom_update(*arrays: Symbol, lrs: Any = ..., wds: Any = ..., momentum: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, num_weights: SupportsIndex = 1, name: Any = None, attr: Any = None, num_args: Any = None, **kwargs: Any) -> Any:
    """`mp_sgd_mom_update` for each of `num_weights` weights. Gives the new weights, which `out` can take."""
def multi_mp_sgd_update(*arrays: Symbol, lrs: Any = ..., wds: Any = ..., rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, num_weights: SupportsIndex = 1, name: Any = None, attr: Any = None, num_args: Any = None, **kwargs: Any) -> Any:
    """`mp_sgd_update` for each of `num_weights` weights. Gives the new weights, which `out` can take."""
def multi_sgd_mom_update(*arrays: Symbol, lrs: Any = ..., wds: Any = ..., momentum: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, num_weights: SupportsIndex = 1, name: Any = None, attr: Any = None, num_args: Any = None, **kwargs: Any) -> Any:
    """`sgd_mom_update` for each of `num_weights` weights. Gives the new weights, which `out` can take."""
def multi_sgd_update(*arrays: Symbol, lrs: Any = ..., wds: Any = ..., rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, num_weights: SupportsIndex = 1, name: Any = None, attr: Any = None, num_args: Any = None, **kwargs: Any) -> Any:
    """`sgd_update` for each of `num_weights` weights. Gives the new weights, which `out` can take."""
def multi_sum_sq(*arrays: Symbol, num_arrays: SupportsIndex = ..., name: Any = None, attr: Any = None, num_args: Any = None, **kwargs: Any) -> Symbol:
    """The sum of the squares of each array, as float32."""
def nag_mom_update(weight: Symbol | None = None, grad: Symbol | None = None, mom: Symbol | None = None, lr: SupportsFloat = ..., momentum: SupportsFloat = 0.0, wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Nesterov's momentum: the step looks ahead along the new momentum."""
def nanprod(data: Symbol | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The product, taking NaN as 1, over `axis`, or with `exclude` over the other axes."""
def nansum(data: Symbol | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The sum, taking NaN as 0, over `axis`, or with `exclude` over the other axes."""
def negative(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """-x."""
def norm(data: Symbol | None = None, ord: SupportsIndex = 2, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, out_dtype: Any = None, keepdims: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The L1 or L2 norm over `axis`. The gradient of a zero norm is zero."""
def normal(loc: SupportsFloat = 0.0, scale: SupportsFloat = 1.0, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the normal distribution."""
def one_hot(indices: Symbol | None = None, depth: SupportsIndex = ..., on_value: SupportsFloat = 1.0, off_value: SupportsFloat = 0.0, dtype: Any = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """A new last axis with `on_value` at each index. An index out of range gives only `off_value`."""
def ones_like(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Ones of the input's shape and dtype."""
def pad(data: Symbol | None = None, mode: str = ..., pad_width: SupportsIndex | Sequence[SupportsIndex] = ..., constant_value: SupportsFloat = 0.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Extend each axis. `pad_width` lists the amounts before and after, axis by axis."""
def pick(data: Symbol | None = None, index: Symbol | None = None, axis: SupportsIndex = -1, keepdims: bool = False, mode: str = 'clip', *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """One element along `axis` for each position on the other axes."""
def preloaded_multi_mp_sgd_mom_update(*arrays: Symbol, momentum: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, num_weights: SupportsIndex = 1, name: Any = None, attr: Any = None, num_args: Any = None, **kwargs: Any) -> Any:
    """`mp_sgd_mom_update` for each of `num_weights` weights. Gives the new weights, which `out` can take."""
def preloaded_multi_mp_sgd_update(*arrays: Symbol, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, num_weights: SupportsIndex = 1, name: Any = None, attr: Any = None, num_args: Any = None, **kwargs: Any) -> Any:
    """`mp_sgd_update` for each of `num_weights` weights. Gives the new weights, which `out` can take."""
def preloaded_multi_sgd_mom_update(*arrays: Symbol, momentum: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, num_weights: SupportsIndex = 1, name: Any = None, attr: Any = None, num_args: Any = None, **kwargs: Any) -> Any:
    """`sgd_mom_update` for each of `num_weights` weights. Gives the new weights, which `out` can take."""
def preloaded_multi_sgd_update(*arrays: Symbol, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, num_weights: SupportsIndex = 1, name: Any = None, attr: Any = None, num_args: Any = None, **kwargs: Any) -> Any:
    """`sgd_update` for each of `num_weights` weights. Gives the new weights, which `out` can take."""
def prod(data: Symbol | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The product over `axis`, or with `exclude` over the other axes."""
def radians(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Degrees to radians."""
def random_exponential(lam: SupportsFloat = 1.0, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the exponential distribution."""
def random_gamma(alpha: SupportsFloat = 1.0, beta: SupportsFloat = 1.0, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the gamma distribution."""
def random_generalized_negative_binomial(mu: SupportsFloat = 1.0, alpha: SupportsFloat = 1.0, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the generalized negative binomial distribution."""
def random_negative_binomial(k: SupportsFloat = 1.0, p: SupportsFloat = 1.0, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the negative binomial distribution."""
def random_normal(loc: SupportsFloat = 0.0, scale: SupportsFloat = 1.0, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the normal distribution."""
def random_pdf_dirichlet(sample: Symbol | None = None, alpha: Symbol | None = None, is_log: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The dirichlet density at `sample`, or its logarithm. The last axis holds the components."""
def random_pdf_exponential(sample: Symbol | None = None, lam: Symbol | None = None, is_log: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The exponential density at `sample`, or its logarithm."""
def random_pdf_gamma(sample: Symbol | None = None, alpha: Symbol | None = None, beta: Symbol | None = None, is_log: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The gamma density at `sample`, or its logarithm. Here `beta` is a rate, not the scale that the sampler takes."""
def random_pdf_generalized_negative_binomial(sample: Symbol | None = None, mu: Symbol | None = None, alpha: Symbol | None = None, is_log: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The generalized negative binomial density at `sample`, or its logarithm."""
def random_pdf_negative_binomial(sample: Symbol | None = None, k: Symbol | None = None, p: Symbol | None = None, is_log: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The negative binomial density at `sample`, or its logarithm."""
def random_pdf_normal(sample: Symbol | None = None, mu: Symbol | None = None, sigma: Symbol | None = None, is_log: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The normal density at `sample`, or its logarithm."""
def random_pdf_poisson(sample: Symbol | None = None, lam: Symbol | None = None, is_log: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The poisson density at `sample`, or its logarithm."""
def random_pdf_uniform(sample: Symbol | None = None, low: Symbol | None = None, high: Symbol | None = None, is_log: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The uniform density at `sample`, or its logarithm. As in MXNet, the sample is taken to lie in the range."""
def random_poisson(lam: SupportsFloat = 1.0, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the poisson distribution."""
def random_randint(low: SupportsFloat = ..., high: SupportsFloat = ..., shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Whole numbers drawn evenly from [low, high)."""
def random_uniform(low: SupportsFloat = 0.0, high: SupportsFloat = 1.0, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the uniform distribution."""
def ravel_multi_index(data: Symbol | None = None, shape: SupportsIndex | Sequence[SupportsIndex] = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The flat positions, in an array of `shape`, of the coordinates that the first axis holds."""
def rcbrt(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """One over the cube root."""
def reciprocal(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """1 / x."""
def relu(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """max(x, 0). Its gradient at 0 is 0."""
def repeat(data: Symbol | None = None, repeats: SupportsIndex = ..., axis: SupportsIndex | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Repeat each element along an axis, or in the flattened array."""
def reset_arrays(*arrays: Symbol, num_arrays: SupportsIndex = ..., name: Any = None, attr: Any = None, num_args: Any = None, **kwargs: Any) -> Any:
    """Zeros like each array. The `nd` function writes them into the arrays."""
def reshape(data: Symbol | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., reverse: bool = False, target_shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., keep_highest: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The same elements in a new shape, in which 0 and negative sizes are codes."""
def reshape_like(lhs: Symbol | None = None, rhs: Symbol | None = None, lhs_begin: SupportsIndex | None = None, lhs_end: SupportsIndex | None = None, rhs_begin: SupportsIndex | None = None, rhs_end: SupportsIndex | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Give `lhs`, or a range of its axes, the shape of `rhs` or of a range of its axes."""
def reverse(data: Symbol | None = None, axis: SupportsIndex | Sequence[SupportsIndex] = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Reverse the order of elements along the given axes."""
def rint(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Round to the nearest whole number, and halves down."""
def rmsprop_update(weight: Symbol | None = None, grad: Symbol | None = None, n: Symbol | None = None, lr: SupportsFloat = ..., gamma1: SupportsFloat = 0.95, epsilon: SupportsFloat = 1e-08, wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, clip_weights: SupportsFloat = -1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """A step of g over the root of its mean square. g includes the decay."""
def rmspropalex_update(weight: Symbol | None = None, grad: Symbol | None = None, n: Symbol | None = None, g: Symbol | None = None, delta: Symbol | None = None, lr: SupportsFloat = ..., gamma1: SupportsFloat = 0.95, gamma2: SupportsFloat = 0.9, epsilon: SupportsFloat = 1e-08, wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, clip_weights: SupportsFloat = -1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """RMSProp that divides by the standard deviation, with momentum `gamma2`."""
def round(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Round to the nearest whole number, and halves away from zero."""
def rsqrt(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """One over the square root."""
def sample_exponential(lam: Symbol | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., dtype: Any = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the exponential distribution, for each element of parameter arrays of one shape."""
def sample_gamma(alpha: Symbol | None = None, beta: Symbol | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., dtype: Any = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the gamma distribution, for each element of parameter arrays of one shape."""
def sample_generalized_negative_binomial(mu: Symbol | None = None, alpha: Symbol | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., dtype: Any = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the generalized negative binomial distribution, for each element of parameter arrays of one shape."""
def sample_multinomial(data: Symbol | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., get_prob: bool = False, dtype: Any = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """Classes drawn with the probabilities on the last axis and, if asked, their log-likelihood."""
def sample_negative_binomial(k: Symbol | None = None, p: Symbol | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., dtype: Any = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the negative binomial distribution, for each element of parameter arrays of one shape."""
def sample_normal(mu: Symbol | None = None, sigma: Symbol | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., dtype: Any = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the normal distribution, for each element of parameter arrays of one shape."""
def sample_poisson(lam: Symbol | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., dtype: Any = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the poisson distribution, for each element of parameter arrays of one shape."""
def sample_uniform(low: Symbol | None = None, high: Symbol | None = None, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., dtype: Any = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the uniform distribution, for each element of parameter arrays of one shape."""
def scatter_nd(data: Symbol | None = None, indices: Symbol | None = None, shape: SupportsIndex | Sequence[SupportsIndex] = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Zeros of `shape`, with `data` at `[indices[0], indices[1], ...]`."""
def sgd_mom_update(weight: Symbol | None = None, grad: Symbol | None = None, mom: Symbol | None = None, lr: SupportsFloat = ..., momentum: SupportsFloat = 0.0, wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """A step of stochastic gradient descent with momentum."""
def sgd_update(weight: Symbol | None = None, grad: Symbol | None = None, lr: SupportsFloat = ..., wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, lazy_update: bool = True, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """A step of stochastic gradient descent."""
def shape_array(data: Symbol | None = None, dtype: Any = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The input's shape, as an array."""
def shuffle(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The rows in a random order."""
def sigmoid(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """1 / (1 + exp(-x))."""
def sign(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """-1 for a negative number, 1 for a positive one, and else 0."""
def signsgd_update(weight: Symbol | None = None, grad: Symbol | None = None, lr: SupportsFloat = ..., wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """weight -= lr * (sign(grad) + wd * weight). Scaling and clipping do not change a sign."""
def signum_update(weight: Symbol | None = None, grad: Symbol | None = None, mom: Symbol | None = None, lr: SupportsFloat = ..., momentum: SupportsFloat = 0.0, wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, wd_lh: SupportsFloat = 0.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """A step of `lr` along the sign of the momentum. `wd_lh` is decay outside the momentum."""
def sin(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The sine of angles in radians."""
def sinh(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The hyperbolic sine."""
def size_array(data: Symbol | None = None, dtype: Any = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The number of the input's elements, as an array."""
def slice(data: Symbol | None = None, begin: Any = ..., end: Any = ..., step: Any = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`data[begin[0]:end[0]:step[0], ...]`."""
def slice_axis(data: Symbol | None = None, axis: SupportsIndex = ..., begin: SupportsIndex = ..., end: SupportsIndex | None = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The range [begin, end) of one axis. Negative bounds count from its end."""
def slice_like(data: Symbol | None = None, shape_like: Symbol | None = None, axes: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Cut the given axes, by default all, down to the sizes that `shape_like` has."""
def smooth_l1(data: Symbol | None = None, scalar: SupportsFloat = 1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Quadratic where |data| < 1 / scalar**2, linear elsewhere."""
def softmax(data: Symbol | None = None, length: Symbol | None = None, axis: SupportsIndex = -1, temperature: SupportsFloat | None = None, dtype: Any = None, use_length: bool | None = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """exp(x) over its sum along an axis. With lengths, places past them are 0."""
def softmax_cross_entropy(data: Symbol | None = None, label: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The cross-entropy of rows of scores against their classes, summed over the batch."""
def softmin(data: Symbol | None = None, axis: SupportsIndex = -1, temperature: SupportsFloat | None = None, dtype: Any = None, use_length: bool | None = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`softmax` of the negated input."""
def softsign(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """x / (1 + abs(x))."""
def sort(data: Symbol | None = None, axis: SupportsIndex | None = -1, is_ascend: bool = True, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """The values in order along an axis."""
def space_to_depth(data: Symbol | None = None, block_size: SupportsIndex = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Move square blocks of pixels of an NCHW array into the channels."""
def split(data: Symbol | None = None, num_outputs: SupportsIndex = ..., axis: SupportsIndex = 1, squeeze_axis: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """Cut an axis into equal parts."""
def sqrt(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The square root."""
def square(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """x * x."""
def squeeze(data: Symbol | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Remove axes of size 1."""
def stack(*arrays: Symbol, axis: SupportsIndex = 0, name: Any = None, attr: Any = None, num_args: Any = None, **kwargs: Any) -> Symbol:
    """Join arrays of one shape along a new axis."""
def stop_gradient(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """A copy through which no gradient flows."""
def sum(data: Symbol | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The sum over `axis`, or with `exclude` over the other axes."""
def sum_axis(data: Symbol | None = None, axis: SupportsIndex | Sequence[SupportsIndex] | None = None, keepdims: bool = False, exclude: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The sum over `axis`, or with `exclude` over the other axes."""
def swapaxes(data: Symbol | None = None, dim1: SupportsIndex = 0, dim2: SupportsIndex = 0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Exchange two axes."""
def take(a: Symbol | None = None, indices: Symbol | None = None, axis: SupportsIndex = 0, mode: str = 'clip', *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The slices of `a` at `indices` along an axis."""
def tan(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The tangent of angles in radians."""
def tanh(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The hyperbolic tangent."""
def tile(data: Symbol | None = None, reps: SupportsIndex | Sequence[SupportsIndex] = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Repeat the whole array along each axis."""
def topk(data: Symbol | None = None, axis: SupportsIndex | None = -1, k: SupportsIndex = 1, ret_typ: str = 'indices', is_ascend: bool = False, dtype: Any = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """The `k` largest, or smallest, values along an axis. With `k` below 1, all of them."""
def transpose(data: Symbol | None = None, axes: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Reorder the axes. By default they are reversed."""
def trunc(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Round towards zero."""
def uniform(low: SupportsFloat = 0.0, high: SupportsFloat = 1.0, shape: SupportsIndex | Sequence[SupportsIndex] | None = ..., ctx: Any = None, dtype: Any = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the uniform distribution."""
def unravel_index(data: Symbol | None = None, shape: SupportsIndex | Sequence[SupportsIndex] = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The coordinates, on a new first axis, of flat positions in an array of `shape`."""
def where(condition: Symbol | None = None, x: Symbol | None = None, y: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`x` where the condition is not 0, else `y`. A vector of conditions chooses whole rows."""
def zeros_like(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Zeros of the input's shape and dtype."""
