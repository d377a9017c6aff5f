# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from typing import Any
from gluonjax._core.context import Context as Context
from gluonjax._core.context import Context as _Device
Device = _Device
def activation(data: Any = None, act_type: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """An activation function, chosen by name."""
def add_n(*arrays: Any, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The sum of arrays of one shape."""
def arange_like(data: Any = None, start: Any = 0.0, step: Any = 1.0, repeat: Any = 1, ctx: Any = None, axis: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Evenly spaced values in the shape of `data`, or of one of its axes."""
from gluonjax.numpy_extension._operators import attention as attention
def batch_dot(lhs: Any = None, rhs: Any = None, transpose_a: Any = False, transpose_b: Any = False, forward_stype: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Matrix products over the last two axes, for each position on the leading ones."""
def batch_flatten(data: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Merge all axes but the first."""
def batch_norm(data: Any = None, gamma: Any = None, beta: Any = None, moving_mean: Any = None, moving_var: Any = None, eps: Any = 0.001, momentum: Any = 0.9, fix_gamma: Any = True, use_global_stats: Any = False, output_mean_var: Any = False, axis: Any = 1, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Normalize each channel by the batch's statistics in training, else by the moving ones."""
def batch_norm_with_relu(data: Any = None, gamma: Any = None, beta: Any = None, moving_mean: Any = None, moving_var: Any = None, eps: Any = 0.001, momentum: Any = 0.9, fix_gamma: Any = True, use_global_stats: Any = False, output_mean_var: Any = False, axis: Any = 1, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """`BatchNorm`, then `relu`."""
def bipartite_matching(data: Any = None, is_ascend: Any = False, threshold: Any = ..., topk: Any = -1, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Greedy matches of a matrix's rows and columns: each row's column and each column's row, or -1."""
def box_decode(data: Any = None, anchors: Any = None, std0: Any = 1.0, std1: Any = 1.0, std2: Any = 1.0, std3: Any = 1.0, clip: Any = -1.0, format: Any = 'center', *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Corner boxes from predicted offsets. A positive `clip` bounds the logarithms of the scales."""
def box_encode(samples: Any = None, matches: Any = None, anchors: Any = None, refs: Any = None, means: Any = None, stds: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The targets that move each anchor onto the box of `refs` that it matches, and a mask of `samples`."""
def box_iou(lhs: Any = None, rhs: Any = None, format: Any = 'corner', *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The intersection over union of each box of `lhs` with each of `rhs`."""
def box_nms(data: Any = None, overlap_thresh: Any = 0.5, valid_thresh: Any = 0.0, topk: Any = -1, coord_start: Any = 2, score_index: Any = 1, id_index: Any = -1, background_id: Any = -1, force_suppress: Any = False, in_format: Any = 'corner', out_format: Any = 'corner', *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The rows by falling score, less those that overlap a better one of their class. The rest is -1."""
def broadcast_greater(lhs: Any = None, rhs: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """1 where lhs > rhs, else 0, with broadcasting."""
def broadcast_like(lhs: Any = None, rhs: Any = None, lhs_axes: Any = None, rhs_axes: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Stretch `lhs` to the shape of `rhs`, or some of its axes to the sizes of some of `rhs`'s."""
def cast(data: Any = None, dtype: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Convert to another dtype. Floats become integers by truncation."""
from gluonjax.numpy_extension._operators import cond as cond
from gluonjax.numpy_extension._operators import constraint_check as constraint_check
def convolution(data: Any = None, weight: Any = None, bias: Any = None, kernel: Any = ..., stride: Any = ..., dilate: Any = ..., pad: Any = ..., num_filter: Any = ..., num_group: Any = 1, workspace: Any = 1024, no_bias: Any = False, cudnn_tune: Any = None, cudnn_off: Any = False, layout: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Slide `num_filter` filters over the data, without flipping them."""
from gluonjax._core.context import cpu as cpu
from gluonjax._core.context import cpu_pinned as cpu_pinned
def ctc_loss(data: Any = None, label: Any = None, data_lengths: Any = None, label_lengths: Any = None, use_data_lengths: Any = False, use_label_lengths: Any = False, blank_label: Any = 'first', *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Connectionist temporal classification, for scores of shape (time, batch, classes)."""
from gluonjax._core.context import current_context as current_context
from gluonjax._core.context import current_context as _current_device
current_device = _current_device
def deconvolution(data: Any = None, weight: Any = None, bias: Any = None, kernel: Any = ..., stride: Any = ..., dilate: Any = ..., pad: Any = ..., adj: Any = ..., target_shape: Any = ..., num_filter: Any = ..., num_group: Any = 1, workspace: Any = 512, no_bias: Any = True, cudnn_tune: Any = None, cudnn_off: Any = False, layout: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The transpose of `Convolution`: each input position adds a scaled filter to the output."""
def deformable_convolution(data: Any = None, offset: Any = None, weight: Any = None, bias: Any = None, kernel: Any = ..., stride: Any = ..., dilate: Any = ..., pad: Any = ..., num_filter: Any = ..., num_group: Any = 1, num_deformable_group: Any = 1, workspace: Any = 1024, no_bias: Any = False, layout: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """A 2-D convolution in which `offset` moves each tap by (y, x), at each position."""
def digamma(data: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The derivative of the logarithm of the gamma function."""
def dropout(data: Any = None, p: Any = 0.5, mode: Any = 'training', axes: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Zero each element with probability `p`, and divide the rest by `1 - p`."""
def embedding(data: Any = None, weight: Any = None, input_dim: Any = ..., output_dim: Any = ..., dtype: Any = ..., sparse_grad: Any = False, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The rows of `weight` at the ids in `data`, which are clipped into range."""
def erf(data: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The error function."""
def erfinv(data: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The inverse error function."""
from gluonjax._frontend.control_flow import foreach as foreach
from gluonjax.numpy_extension.utils import from_dlpack as from_dlpack
from gluonjax.numpy_extension.utils import from_numpy as from_numpy
def fully_connected(data: Any = None, weight: Any = None, bias: Any = None, num_hidden: Any = ..., no_bias: Any = False, flatten: Any = True, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """`data @ weight.T + bias`, over all axes but the first or, without `flatten`, the last."""
def gamma(data: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The gamma function."""
def gammaln(data: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The logarithm of the gamma function's absolute value."""
def gather_nd(data: Any = None, indices: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """`data[indices[0], indices[1], ...]`. An index out of range is an error."""
from gluonjax.util._system import get_cuda_compute_capability as get_cuda_compute_capability
from gluonjax._core.context import gpu as gpu
from gluonjax._core.context import gpu_memory_info as gpu_memory_info
def group_norm(data: Any = None, gamma: Any = None, beta: Any = None, num_groups: Any = 1, eps: Any = 1e-05, output_mean_var: Any = False, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Normalize each group of channels of each sample. gamma and beta are per group or channel."""
from . import image as image
def index_add(a: Any = None, ind: Any = None, val: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """A copy of `a` with `val` added at `a[ind[0], ind[1], ...]`. A repeated place gets every addition."""
def index_update(a: Any = None, ind: Any = None, val: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """A copy of `a` with `val` at `a[ind[0], ind[1], ...]`."""
def instance_norm(data: Any = None, gamma: Any = None, beta: Any = None, eps: Any = 0.001, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Normalize each channel of each sample over its positions."""
def interleaved_matmul_encdec_qk(queries: Any = None, keys_values: Any = None, heads: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The scaled products of queries and another sequence's keys, as (batch * heads, queries, keys)."""
def interleaved_matmul_encdec_valatt(keys_values: Any = None, attention: Any = None, heads: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Another sequence's values weighted by `attention`, as (queries, batch, heads * size)."""
def interleaved_matmul_selfatt_qk(queries_keys_values: Any = None, heads: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The scaled products of queries and keys, as (batch * heads, time, time)."""
def interleaved_matmul_selfatt_valatt(queries_keys_values: Any = None, attention: Any = None, heads: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The values weighted by `attention`, as (time, batch, heads * size)."""
from gluonjax._core.numpy_mode import is_np_array as is_np_array
from gluonjax._core.numpy_mode import is_np_default_dtype as is_np_default_dtype
from gluonjax._core.numpy_mode import is_np_shape as is_np_shape
def layer_norm(data: Any = None, gamma: Any = None, beta: Any = None, axis: Any = -1, eps: Any = 1e-05, output_mean_var: Any = False, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Normalize along one axis, then scale and shift each position on it."""
def leaky_relu(data: Any = None, gamma: Any = None, act_type: Any = 'leaky', slope: Any = 0.25, lower_bound: Any = 0.125, upper_bound: Any = 0.334, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The relatives of ReLU that do not vanish below zero. `rrelu` also gives each element's slope."""
from gluonjax.numpy_extension.utils import load as load
def log_softmax(data: Any = None, axis: Any = -1, temperature: Any = None, dtype: Any = None, use_length: Any = False, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The logarithm of `softmax`, computed without overflow."""
def masked_log_softmax(data: Any = None, mask: Any = None, axis: Any = -1, temperature: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The logarithm of `masked_softmax`."""
def masked_softmax(data: Any = None, mask: Any = None, axis: Any = -1, temperature: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """`softmax` over the places where the mask is true. The others are 0."""
def modulated_deformable_convolution(data: Any = None, offset: Any = None, mask: Any = None, weight: Any = None, bias: Any = None, kernel: Any = ..., stride: Any = ..., dilate: Any = ..., pad: Any = ..., num_filter: Any = ..., num_group: Any = 1, num_deformable_group: Any = 1, workspace: Any = 1024, no_bias: Any = False, im2col_step: Any = 64, layout: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """`DeformableConvolution`, where `mask` also scales each tap."""
def multibox_detection(cls_prob: Any = None, loc_pred: Any = None, anchor: Any = None, clip: Any = True, threshold: Any = 0.01, background_id: Any = 0, nms_threshold: Any = 0.5, force_suppress: Any = False, variances: Any = ..., nms_topk: Any = -1, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """A row of class, score and corner box for each anchor. Where nothing is detected, the class is -1."""
def multibox_prior(data: Any = None, sizes: Any = ..., ratios: Any = ..., clip: Any = False, steps: Any = ..., offsets: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Corner boxes at each pixel: every size at the first ratio, then the other ratios at the first size."""
def multibox_target(anchor: Any = None, label: Any = None, cls_pred: Any = None, overlap_threshold: Any = 0.5, ignore_label: Any = -1.0, negative_mining_ratio: Any = -1.0, negative_mining_thresh: Any = 0.5, minimum_negative_samples: Any = 0, variances: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Each anchor's offsets to its object, their mask, and its class, where 0 is the background."""
from gluonjax.numpy_extension._operators import nonzero as nonzero
def norm(data: Any = None, ord: Any = 2, axis: Any = None, out_dtype: Any = None, keepdims: Any = False, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The L1 or L2 norm over `axis`. The gradient of a zero norm is zero."""
from gluonjax._core.numpy_mode import np_array as np_array
from gluonjax._core.numpy_mode import np_shape as np_shape
from gluonjax._core.context import num_gpus as num_gpus
from gluonjax._core.context import num_tpus as num_tpus
def one_hot(indices: Any = None, depth: Any = ..., on_value: Any = 1.0, off_value: Any = 0.0, dtype: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """A new last axis with `on_value` at each index. An index out of range gives only `off_value`."""
def pad(data: Any = None, mode: Any = ..., pad_width: Any = ..., constant_value: Any = 0.0, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Extend each axis. `pad_width` lists the amounts before and after, axis by axis."""
def pick(data: Any = None, index: Any = None, axis: Any = -1, keepdims: Any = False, mode: Any = 'clip', *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """One element along `axis` for each position on the other axes."""
def pooling(data: Any = None, kernel: Any = ..., pool_type: Any = 'max', global_pool: Any = False, cudnn_off: Any = False, pooling_convention: Any = 'valid', stride: Any = ..., pad: Any = ..., p_value: Any = None, count_include_pad: Any = None, layout: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The maximum, mean, sum or Lp norm of each window. `full` keeps a last partial window."""
def quantized_act(data: Any = None, min_data: Any = None, max_data: Any = None, act_type: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """`Activation` on 8-bit integers. It gives integers, and the two ends of their range, which stays."""
def quantized_conv(data: Any = None, weight: Any = None, bias: Any = None, min_data: Any = None, max_data: Any = None, min_weight: Any = None, max_weight: Any = None, min_bias: Any = None, max_bias: Any = None, kernel: Any = ..., stride: Any = ..., dilate: Any = ..., pad: Any = ..., num_filter: Any = ..., num_group: Any = 1, workspace: Any = 1024, no_bias: Any = False, cudnn_tune: Any = None, cudnn_off: Any = False, layout: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """`Convolution` on 8-bit data, weights and bias. It gives int32, and the two ends of its range."""
def quantized_elemwise_add(lhs: Any = None, rhs: Any = None, lhs_min: Any = None, lhs_max: Any = None, rhs_min: Any = None, rhs_max: Any = None, min_calib_range: Any = None, max_calib_range: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The sum, as 8 bits in a calibrated range and otherwise as int32."""
def quantized_elemwise_mul(lhs: Any = None, rhs: Any = None, lhs_min: Any = None, lhs_max: Any = None, rhs_min: Any = None, rhs_max: Any = None, min_calib_range: Any = None, max_calib_range: Any = None, enable_float_output: Any = False, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The product, as floats, as int8 in a calibrated range, or as int32."""
def quantized_embedding(data: Any = None, weight: Any = None, min_weight: Any = None, max_weight: Any = None, input_dim: Any = ..., output_dim: Any = ..., dtype: Any = ..., sparse_grad: Any = False, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Rows of a quantized table, and its range."""
def quantized_flatten(data: Any = None, min_data: Any = None, max_data: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """`Flatten` on 8-bit integers. It gives integers, and the two ends of their range, which stays."""
def quantized_fully_connected(data: Any = None, weight: Any = None, bias: Any = None, min_data: Any = None, max_data: Any = None, min_weight: Any = None, max_weight: Any = None, min_bias: Any = None, max_bias: Any = None, num_hidden: Any = ..., no_bias: Any = False, flatten: Any = True, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """`FullyConnected` on 8-bit data, weights and bias. It gives int32, and the two ends of its range."""
def quantized_pooling(data: Any = None, min_data: Any = None, max_data: Any = None, kernel: Any = ..., pool_type: Any = 'max', global_pool: Any = False, cudnn_off: Any = False, pooling_convention: Any = 'valid', stride: Any = ..., pad: Any = ..., p_value: Any = None, count_include_pad: Any = None, layout: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """`Pooling` on 8-bit integers. It gives integers, and the two ends of their range, which stays."""
from . import random as random
def relu(x: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """max(x, 0). Its gradient at 0 is 0."""
from gluonjax._core.numpy_mode import reset_np as reset_np
from gluonjax.numpy_extension._operators import reshape as reshape
def reshape_like(lhs: Any = None, rhs: Any = None, lhs_begin: Any = None, lhs_end: Any = None, rhs_begin: Any = None, rhs_end: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Give `lhs`, or a range of its axes, the shape of `rhs` or of a range of its axes."""
def rnn(data: Any = None, parameters: Any = None, state: Any = None, state_cell: Any = None, sequence_length: Any = None, state_size: Any = ..., num_layers: Any = ..., bidirectional: Any = False, mode: Any = ..., p: Any = 0.0, state_outputs: Any = False, projection_size: Any = None, lstm_state_clip_min: Any = None, lstm_state_clip_max: Any = None, lstm_state_clip_nan: Any = False, use_sequence_length: Any = False, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Recurrent layers over data of shape (time, batch, features), with dropout `p` between them."""
def roi_pooling(data: Any = None, rois: Any = None, pooled_size: Any = ..., spatial_scale: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The maximum of each bin, with the box and the bins rounded to whole pixels."""
def round_ste(data: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """`round`, through which the gradient passes unchanged."""
from gluonjax.numpy_extension.utils import save as save
from gluonjax.numpy_extension.utils import savez as savez
def scalar_poisson(lam: Any = 1.0, shape: Any = ..., ctx: Any = None, dtype: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Samples of the poisson distribution."""
def seed(seed: int, ctx: Any = 'all', *, device: Any = None) -> None:
    """Make what follows repeatable, in `np.random` and everywhere else."""
def sequence_last(data: Any = None, sequence_length: Any = None, use_sequence_length: Any = False, axis: Any = 0, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The last step of each sequence."""
def sequence_mask(data: Any = None, sequence_length: Any = None, use_sequence_length: Any = False, value: Any = 0.0, axis: Any = 0, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Set every step past a sequence's length to `value`."""
def sequence_reverse(data: Any = None, sequence_length: Any = None, use_sequence_length: Any = False, axis: Any = 0, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Reverse each sequence within its length, and leave the padding where it is."""
from gluonjax._core.numpy_mode import set_np as set_np
from gluonjax._core.numpy_mode import set_np_shape as set_np_shape
def shape_array(data: Any = None, dtype: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The input's shape, as an array."""
def sigmoid(x: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """1 / (1 + exp(-x))."""
def sign_ste(data: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """`sign`, through which the gradient passes unchanged."""
def slice(data: Any = None, begin: Any = ..., end: Any = ..., step: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """`data[begin[0]:end[0]:step[0], ...]`."""
def slice_channel(data: Any = None, num_outputs: Any = ..., axis: Any = 1, squeeze_axis: Any = False, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Cut an axis into equal parts."""
def slice_like(data: Any = None, shape_like: Any = None, axes: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Cut the given axes, by default all, down to the sizes that `shape_like` has."""
def smooth_l1(data: Any = None, scalar: Any = 1.0, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Quadratic where |data| < 1 / scalar**2, linear elsewhere."""
def softmax(data: Any = None, length: Any = None, axis: Any = -1, temperature: Any = None, dtype: Any = None, use_length: Any = False, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """exp(x) over its sum along an axis. With lengths, places past them are 0."""
def softsign(data: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """x / (1 + abs(x))."""
def stop_gradient(data: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """A copy through which no gradient flows."""
def sync_batch_norm(data: Any = None, gamma: Any = None, beta: Any = None, moving_mean: Any = None, moving_var: Any = None, eps: Any = 0.001, momentum: Any = 0.9, fix_gamma: Any = True, use_global_stats: Any = False, output_mean_var: Any = False, ndev: Any = 1, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """`BatchNorm` on axis 1, whose output `var` is the variance itself. In training, `ndev` must be 1."""
def tensor_poisson(lam: Any = None, shape: Any = ..., dtype: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Samples of the poisson distribution, for each element of parameter arrays of one shape."""
from gluonjax.ndarray._exchange import to_dlpack_for_read as to_dlpack_for_read
from gluonjax.ndarray._exchange import to_dlpack_for_write as to_dlpack_for_write
def topk(data: Any = None, axis: Any = -1, k: Any = 1, ret_typ: Any = 'indices', is_ascend: Any = False, dtype: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The `k` largest, or smallest, values along an axis. With `k` below 1, all of them."""
from gluonjax._core.context import tpu as tpu
from gluonjax._core.numpy_mode import use_np as use_np
from gluonjax._core.numpy_mode import use_np_array as use_np_array
from gluonjax._core.numpy_mode import use_np_shape as use_np_shape
from . import utils as utils
from gluonjax.ndarray._wrappers import waitall as waitall
from gluonjax._frontend.control_flow import while_loop as while_loop
