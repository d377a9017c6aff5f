# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from collections.abc import Sequence
from typing import Any, SupportsFloat, SupportsIndex
from gluonjax.ndarray.ndarray import NDArray
def AdaptiveAvgPooling2D(data: NDArray | None = None, output_size: SupportsIndex | Sequence[SupportsIndex] | None = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """The means of `output_size` bins that cover each map. They overlap where the sizes do not divide."""
def BatchNormWithReLU(data: NDArray | None = None, gamma: NDArray | None = None, beta: NDArray | None = None, moving_mean: NDArray | None = None, moving_var: NDArray | None = None, eps: SupportsFloat = 0.001, momentum: SupportsFloat = 0.9, fix_gamma: bool = True, use_global_stats: bool = False, output_mean_var: bool = False, axis: SupportsIndex = 1, *, out: Any = None, name: Any = None, cudnn_off: Any = None, min_calib_range: Any = None, max_calib_range: Any = None) -> Any:
    """`BatchNorm`, then `relu`."""
def BilinearResize2D(data: NDArray | None = None, like: NDArray | None = None, height: SupportsIndex = 1, width: SupportsIndex = 1, scale_height: SupportsFloat | None = None, scale_width: SupportsFloat | None = None, mode: str = 'size', align_corners: bool = True, *, out: Any = None, name: Any = None) -> NDArray:
    """The maps interpolated to a size, by scales, to the size of `like`, or to an even or an odd size."""
def CTCLoss(data: NDArray | None = None, label: NDArray | None = None, data_lengths: NDArray | None = None, label_lengths: NDArray | None = None, use_data_lengths: bool = False, use_label_lengths: bool = False, blank_label: str = 'first', *, out: Any = None, name: Any = None) -> Any:
    """Connectionist temporal classification, for scores of shape (time, batch, classes)."""
def DeformableConvolution(data: NDArray | None = None, offset: NDArray | None = None, weight: NDArray | None = None, bias: NDArray | None = None, kernel: SupportsIndex | Sequence[SupportsIndex] = ..., stride: SupportsIndex | Sequence[SupportsIndex] | None = ..., dilate: SupportsIndex | Sequence[SupportsIndex] | None = ..., pad: SupportsIndex | Sequence[SupportsIndex] | None = ..., num_filter: SupportsIndex = ..., num_group: SupportsIndex = 1, num_deformable_group: SupportsIndex = 1, workspace: SupportsIndex = 1024, no_bias: bool = False, layout: str | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """A 2-D convolution in which `offset` moves each tap by (y, x), at each position."""
def DeformablePSROIPooling(data: NDArray | None = None, rois: NDArray | None = None, trans: NDArray | None = None, spatial_scale: SupportsFloat = ..., output_dim: SupportsIndex = ..., group_size: SupportsIndex = ..., pooled_size: SupportsIndex = ..., part_size: SupportsIndex = 0, sample_per_part: SupportsIndex = 1, trans_std: SupportsFloat = 0.0, no_trans: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """`PSROIPooling` of bilinear samples, where `trans` moves each part of a box, for each class."""
def ModulatedDeformableConvolution(data: NDArray | None = None, offset: NDArray | None = None, mask: NDArray | None = None, weight: NDArray | None = None, bias: NDArray | None = None, kernel: SupportsIndex | Sequence[SupportsIndex] = ..., stride: SupportsIndex | Sequence[SupportsIndex] | None = ..., dilate: SupportsIndex | Sequence[SupportsIndex] | None = ..., pad: SupportsIndex | Sequence[SupportsIndex] | None = ..., num_filter: SupportsIndex = ..., num_group: SupportsIndex = 1, num_deformable_group: SupportsIndex = 1, workspace: SupportsIndex = 1024, no_bias: bool = False, im2col_step: SupportsIndex = 64, layout: str | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """`DeformableConvolution`, where `mask` also scales each tap."""
def MultiBoxDetection(cls_prob: NDArray | None = None, loc_pred: NDArray | None = None, anchor: NDArray | None = None, clip: bool = True, threshold: SupportsFloat = 0.01, background_id: SupportsIndex = 0, nms_threshold: SupportsFloat = 0.5, force_suppress: bool = False, variances: Any = ..., nms_topk: SupportsIndex = -1, *, out: Any = None, name: Any = None) -> NDArray:
    """A row of class, score and corner box for each anchor. Where nothing is detected, the class is -1."""
def MultiBoxPrior(data: NDArray | None = None, sizes: Any = ..., ratios: Any = ..., clip: bool = False, steps: Any = ..., offsets: Any = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Corner boxes at each pixel: every size at the first ratio, then the other ratios at the first size."""
def MultiBoxTarget(anchor: NDArray | None = None, label: NDArray | None = None, cls_pred: NDArray | None = None, overlap_threshold: SupportsFloat = 0.5, ignore_label: SupportsFloat = -1.0, negative_mining_ratio: SupportsFloat = -1.0, negative_mining_thresh: SupportsFloat = 0.5, minimum_negative_samples: SupportsIndex = 0, variances: Any = ..., *, out: Any = None, name: Any = None) -> Any:
    """Each anchor's offsets to its object, their mask, and its class, where 0 is the background."""
def MultiProposal(cls_prob: NDArray | None = None, bbox_pred: NDArray | None = None, im_info: NDArray | None = None, rpn_pre_nms_top_n: SupportsIndex = 6000, rpn_post_nms_top_n: SupportsIndex = 300, threshold: SupportsFloat = 0.7, rpn_min_size: SupportsIndex = 16, scales: Any = ..., ratios: Any = ..., feature_stride: SupportsIndex = 16, output_score: bool = False, iou_loss: bool = False, *, out: Any = None, name: Any = None) -> Any:
    """For each image, `rpn_post_nms_top_n` rows of its position and a box. Too few boxes are repeated."""
def PSROIPooling(data: NDArray | None = None, rois: NDArray | None = None, spatial_scale: SupportsFloat = ..., output_dim: SupportsIndex = ..., pooled_size: SupportsIndex = ..., group_size: SupportsIndex = 0, *, out: Any = None, name: Any = None) -> NDArray:
    """The mean of each bin in a score map of its own, as in R-FCN."""
def Proposal(cls_prob: NDArray | None = None, bbox_pred: NDArray | None = None, im_info: NDArray | None = None, rpn_pre_nms_top_n: SupportsIndex = 6000, rpn_post_nms_top_n: SupportsIndex = 300, threshold: SupportsFloat = 0.7, rpn_min_size: SupportsIndex = 16, scales: Any = ..., ratios: Any = ..., feature_stride: SupportsIndex = 16, output_score: bool = False, iou_loss: bool = False, *, out: Any = None, name: Any = None) -> Any:
    """`MultiProposal` for a batch of one image."""
def ROIAlign(data: NDArray | None = None, rois: NDArray | None = None, pooled_size: SupportsIndex | Sequence[SupportsIndex] = ..., spatial_scale: SupportsFloat = ..., sample_ratio: SupportsIndex = -1, position_sensitive: bool = False, aligned: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The mean of `sample_ratio` squared bilinear samples in each bin, or of about one for each pixel."""
def RROIAlign(data: NDArray | None = None, rois: NDArray | None = None, pooled_size: SupportsIndex | Sequence[SupportsIndex] = ..., spatial_scale: SupportsFloat = ..., sampling_ratio: SupportsIndex = -1, *, out: Any = None, name: Any = None) -> NDArray:
    """`ROIAlign` for boxes given as center x and y, width, height and an angle in degrees."""
def SparseEmbedding(data: NDArray | None = None, weight: NDArray | None = None, input_dim: SupportsIndex = ..., output_dim: SupportsIndex = ..., dtype: Any = ..., sparse_grad: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The rows of `weight` at the ids in `data`, which are clipped into range."""
def SyncBatchNorm(data: NDArray | None = None, gamma: NDArray | None = None, beta: NDArray | None = None, moving_mean: NDArray | None = None, moving_var: NDArray | None = None, eps: SupportsFloat = 0.001, momentum: SupportsFloat = 0.9, fix_gamma: bool = True, use_global_stats: bool = False, output_mean_var: bool = False, ndev: SupportsIndex = 1, *, out: Any = None, name: Any = None, key: Any = None) -> Any:
    """`BatchNorm` on axis 1, whose output `var` is the variance itself. In training, `ndev` must be 1."""
def adamw_update(*args: Any, **kwargs: Any) -> Any:
    """A step of Adam with decoupled weight decay."""
def allclose(a: NDArray | None = None, b: NDArray | None = None, rtol: SupportsFloat = 1e-05, atol: SupportsFloat = 1e-08, equal_nan: bool = True, *, out: Any = None, name: Any = None) -> NDArray:
    """1 if `|a - b| <= atol + rtol * |b|` everywhere, else 0."""
def arange_like(data: NDArray | None = None, start: SupportsFloat = 0.0, step: SupportsFloat = 1.0, repeat: SupportsIndex = 1, ctx: Any = None, axis: SupportsIndex | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """Evenly spaced values in the shape of `data`, or of one of its axes."""
def attention(query: Any, key: Any, value: Any, mask: Any = None, causal: bool = False, scale: float | None = None) -> Any:
    """Scaled dot-product attention: `softmax(query @ key.T * scale) @ value`, for each head."""
def bipartite_matching(data: NDArray | None = None, is_ascend: bool = False, threshold: SupportsFloat = ..., topk: SupportsIndex = -1, *, out: Any = None, name: Any = None) -> Any:
    """Greedy matches of a matrix's rows and columns: each row's column and each column's row, or -1."""
def boolean_mask(data: NDArray | None = None, index: NDArray | None = None, axis: SupportsIndex = 0, *, out: Any = None, name: Any = None) -> NDArray:
    """The slices of `data` along an axis at which the vector `index` is not zero."""
def box_decode(data: NDArray | None = None, anchors: NDArray | None = None, std0: SupportsFloat = 1.0, std1: SupportsFloat = 1.0, std2: SupportsFloat = 1.0, std3: SupportsFloat = 1.0, clip: SupportsFloat = -1.0, format: str = 'center', *, out: Any = None, name: Any = None) -> NDArray:
    """Corner boxes from predicted offsets. A positive `clip` bounds the logarithms of the scales."""
def box_encode(samples: NDArray | None = None, matches: NDArray | None = None, anchors: NDArray | None = None, refs: NDArray | None = None, means: NDArray | None = None, stds: NDArray | None = None, *, out: Any = None, name: Any = None) -> Any:
    """The targets that move each anchor onto the box of `refs` that it matches, and a mask of `samples`."""
def box_iou(lhs: NDArray | None = None, rhs: NDArray | None = None, format: str = 'corner', *, out: Any = None, name: Any = None) -> NDArray:
    """The intersection over union of each box of `lhs` with each of `rhs`."""
def box_nms(data: NDArray | None = None, overlap_thresh: SupportsFloat = 0.5, valid_thresh: SupportsFloat = 0.0, topk: SupportsIndex = -1, coord_start: SupportsIndex = 2, score_index: SupportsIndex = 1, id_index: SupportsIndex = -1, background_id: SupportsIndex = -1, force_suppress: bool = False, in_format: str = 'corner', out_format: str = 'corner', *, out: Any = None, name: Any = None) -> Any:
    """The rows by falling score, less those that overlap a better one of their class. The rest is -1."""
def box_non_maximum_suppression(data: NDArray | None = None, overlap_thresh: SupportsFloat = 0.5, valid_thresh: SupportsFloat = 0.0, topk: SupportsIndex = -1, coord_start: SupportsIndex = 2, score_index: SupportsIndex = 1, id_index: SupportsIndex = -1, background_id: SupportsIndex = -1, force_suppress: bool = False, in_format: str = 'corner', out_format: str = 'corner', *, out: Any = None, name: Any = None) -> Any:
    """The rows by falling score, less those that overlap a better one of their class. The rest is -1."""
def calibrate_entropy(hist: NDArray | None = None, hist_edges: NDArray | None = None, num_quantized_bins: SupportsIndex = 255, *, out: Any = None, name: Any = None) -> Any:
    """The range at which a histogram around 0 loses least in quantizing, and that Kullback-Leibler loss."""
from gluonjax._frontend.control_flow import cond as cond
def count_sketch(data: NDArray | None = None, h: NDArray | None = None, s: NDArray | None = None, out_dim: SupportsIndex = ..., processing_batch_size: SupportsIndex = 32, *, out: Any = None, name: Any = None) -> NDArray:
    """`out_dim` sums, to which each element is added at its position in `h`, with its sign in `s`."""
def ctc_loss(data: NDArray | None = None, label: NDArray | None = None, data_lengths: NDArray | None = None, label_lengths: NDArray | None = None, use_data_lengths: bool = False, use_label_lengths: bool = False, blank_label: str = 'first', *, out: Any = None, name: Any = None) -> Any:
    """Connectionist temporal classification, for scores of shape (time, batch, classes)."""
def dequantize(data: NDArray | None = None, min_range: NDArray | None = None, max_range: NDArray | None = None, out_type: str = 'float32', *, out: Any = None, name: Any = None) -> NDArray:
    """The floats that the integers stand for."""
def div_sqrt_dim(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The input divided by the square root of its last size."""
def fft(data: NDArray | None = None, compute_size: SupportsIndex = 128, *, out: Any = None, name: Any = None) -> NDArray:
    """The discrete Fourier transform of real values, as real and imaginary parts in turn."""
from gluonjax._frontend.control_flow import foreach as foreach
def getnnz(data: NDArray | None = None, axis: SupportsIndex | None = None, dtype: Any = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """How many entries a csr matrix stores: in all, in each column (axis 0) or in each row (1)."""
def gradientmultiplier(data: NDArray | None = None, scalar: SupportsFloat = 1.0, *, out: Any = None, name: Any = None, is_int: Any = None) -> NDArray:
    """The input, whose gradient is multiplied by `scalar`."""
def group_adagrad_update(weight: NDArray | None = None, grad: NDArray | None = None, history: NDArray | None = None, lr: SupportsFloat = ..., rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, epsilon: SupportsFloat = 1e-05, *, out: Any = None, name: Any = None) -> NDArray:
    """Adagrad with one history for each row of a matrix: that of the row's mean square."""
def hawkesll(lda: NDArray | None = None, alpha: NDArray | None = None, beta: NDArray | None = None, state: NDArray | None = None, lags: NDArray | None = None, marks: NDArray | None = None, valid_length: NDArray | None = None, max_time: NDArray | None = None, *, out: Any = None, name: Any = None) -> Any:
    """The log-likelihood of events under a Hawkes process for each mark, and their state at `max_time`."""
def ifft(data: NDArray | None = None, compute_size: SupportsIndex = 128, *, out: Any = None, name: Any = None) -> NDArray:
    """The real part of the inverse of `fft`, not divided by the length."""
def index_array(data: NDArray | None = None, axes: SupportsIndex | Sequence[SupportsIndex] | None = None, dtype: Any = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """The coordinates of each element, on a new last axis: all of them, or those on `axes`."""
def index_copy(old_tensor: NDArray | None = None, index_vector: NDArray | None = None, new_tensor: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """`old_tensor`, with the rows of `new_tensor` at `index_vector`."""
def interleaved_matmul_encdec_qk(queries: NDArray | None = None, keys_values: NDArray | None = None, heads: SupportsIndex = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """The scaled products of queries and another sequence's keys, as (batch * heads, queries, keys)."""
def interleaved_matmul_encdec_valatt(keys_values: NDArray | None = None, attention: NDArray | None = None, heads: SupportsIndex = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Another sequence's values weighted by `attention`, as (queries, batch, heads * size)."""
def interleaved_matmul_selfatt_qk(queries_keys_values: NDArray | None = None, heads: SupportsIndex = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """The scaled products of queries and keys, as (batch * heads, time, time)."""
def interleaved_matmul_selfatt_valatt(queries_keys_values: NDArray | None = None, attention: NDArray | None = None, heads: SupportsIndex = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """The values weighted by `attention`, as (time, batch, heads * size)."""
def isfinite(data: Any) -> Any:
    """1 where an element is neither infinite nor NaN, else 0."""
def isinf(data: Any) -> Any:
    """1 where an element is infinite, else 0."""
def isnan(data: Any) -> Any:
    """1 where an element is NaN, else 0."""
def mp_adamw_update(*args: Any, **kwargs: Any) -> Any:
    """A step of Adam with decoupled weight decay."""
def multi_adamw_update(*args: Any, **kwargs: Any) -> Any:
    """`adamw_update` for several weights."""
def multi_lamb_update(*args: Any, **kwargs: Any) -> Any:
    """`lamb_update_phase1` and then `lamb_update_phase2`, for several weights."""
def multi_mp_adamw_update(*args: Any, **kwargs: Any) -> Any:
    """`mp_adamw_update` for several weights."""
def multi_mp_lamb_update(*args: Any, **kwargs: Any) -> Any:
    """`lamb_update_phase1` and then `lamb_update_phase2`, for several weights."""
def quadratic(data: NDArray | None = None, a: SupportsFloat = 0.0, b: SupportsFloat = 0.0, c: SupportsFloat = 0.0, *, out: Any = None, name: Any = None) -> NDArray:
    """a * x**2 + b * x + c."""
def quantize(data: NDArray | None = None, min_range: NDArray | None = None, max_range: NDArray | None = None, out_type: str = 'uint8', *, out: Any = None, name: Any = None) -> Any:
    """The data as integers, of which the largest stands for the larger end of the range; and that range."""
def quantize_v2(data: NDArray | None = None, out_type: str = 'int8', min_calib_range: SupportsFloat | None = None, max_calib_range: SupportsFloat | None = None, *, out: Any = None, name: Any = None) -> Any:
    """Like `quantize`, for a calibrated range or else the data's own. "auto" is uint8 for a range from 0."""
def quantized_act(data: NDArray | None = None, min_data: NDArray | None = None, max_data: NDArray | None = None, act_type: str = ..., *, out: Any = None, name: Any = None) -> Any:
    """`Activation` on 8-bit integers. It gives integers, and the two ends of their range, which stays."""
def quantized_batch_norm(data: NDArray | None = None, gamma: NDArray | None = None, beta: NDArray | None = None, moving_mean: NDArray | None = None, moving_var: NDArray | None = None, min_data: NDArray | None = None, max_data: NDArray | None = None, eps: SupportsFloat = 0.001, fix_gamma: bool = True, axis: SupportsIndex = 1, min_calib_range: SupportsFloat | None = None, max_calib_range: SupportsFloat | None = None, *, out: Any = None, name: Any = None, momentum: Any = None, use_global_stats: Any = None, output_mean_var: Any = None, cudnn_off: Any = None) -> Any:
    """BatchNorm by the moving statistics, as int8 in the calibrated range."""
def quantized_concat(*arrays: NDArray, dim: SupportsIndex = 1, out: Any = None, name: Any = None, num_args: Any = None) -> Any:
    """Joins arrays in a range that holds them all. The two ends of each one's range follow the arrays."""
def quantized_conv(data: NDArray | None = None, weight: NDArray | None = None, bias: NDArray | None = None, min_data: NDArray | None = None, max_data: NDArray | None = None, min_weight: NDArray | None = None, max_weight: NDArray | None = None, min_bias: NDArray | None = None, max_bias: NDArray | None = None, kernel: SupportsIndex | Sequence[SupportsIndex] = ..., stride: SupportsIndex | Sequence[SupportsIndex] | None = ..., dilate: SupportsIndex | Sequence[SupportsIndex] | None = ..., pad: SupportsIndex | Sequence[SupportsIndex] | None = ..., num_filter: SupportsIndex = ..., num_group: SupportsIndex = 1, workspace: SupportsIndex = 1024, no_bias: bool = False, cudnn_tune: str | None = None, cudnn_off: bool = False, layout: str | None = None, *, out: Any = None, name: Any = None) -> Any:
    """`Convolution` on 8-bit data, weights and bias. It gives int32, and the two ends of its range."""
def quantized_elemwise_add(lhs: NDArray | None = None, rhs: NDArray | None = None, lhs_min: NDArray | None = None, lhs_max: NDArray | None = None, rhs_min: NDArray | None = None, rhs_max: NDArray | None = None, min_calib_range: SupportsFloat | None = None, max_calib_range: SupportsFloat | None = None, *, out: Any = None, name: Any = None) -> Any:
    """The sum, as 8 bits in a calibrated range and otherwise as int32."""
def quantized_elemwise_mul(lhs: NDArray | None = None, rhs: NDArray | None = None, lhs_min: NDArray | None = None, lhs_max: NDArray | None = None, rhs_min: NDArray | None = None, rhs_max: NDArray | None = None, min_calib_range: SupportsFloat | None = None, max_calib_range: SupportsFloat | None = None, enable_float_output: bool = False, *, out: Any = None, name: Any = None) -> Any:
    """The product, as floats, as int8 in a calibrated range, or as int32."""
def quantized_embedding(data: NDArray | None = None, weight: NDArray | None = None, min_weight: NDArray | None = None, max_weight: NDArray | None = None, input_dim: SupportsIndex = ..., output_dim: SupportsIndex = ..., dtype: Any = ..., sparse_grad: bool = False, *, out: Any = None, name: Any = None) -> Any:
    """Rows of a quantized table, and its range."""
def quantized_flatten(data: NDArray | None = None, min_data: NDArray | None = None, max_data: NDArray | None = None, *, out: Any = None, name: Any = None) -> Any:
    """`Flatten` on 8-bit integers. It gives integers, and the two ends of their range, which stays."""
def quantized_fully_connected(data: NDArray | None = None, weight: NDArray | None = None, bias: NDArray | None = None, min_data: NDArray | None = None, max_data: NDArray | None = None, min_weight: NDArray | None = None, max_weight: NDArray | None = None, min_bias: NDArray | None = None, max_bias: NDArray | None = None, num_hidden: SupportsIndex = ..., no_bias: bool = False, flatten: bool = True, *, out: Any = None, name: Any = None) -> Any:
    """`FullyConnected` on 8-bit data, weights and bias. It gives int32, and the two ends of its range."""
def quantized_pooling(data: NDArray | None = None, min_data: NDArray | None = None, max_data: NDArray | None = None, kernel: SupportsIndex | Sequence[SupportsIndex] | None = ..., pool_type: str = 'max', global_pool: bool = False, cudnn_off: bool = False, pooling_convention: str = 'valid', stride: SupportsIndex | Sequence[SupportsIndex] | None = ..., pad: SupportsIndex | Sequence[SupportsIndex] | None = ..., p_value: SupportsIndex | None = None, count_include_pad: bool | None = None, layout: str | None = None, *, out: Any = None, name: Any = None) -> Any:
    """`Pooling` on 8-bit integers. It gives integers, and the two ends of their range, which stays."""
def rand_zipfian(true_classes: Any, num_sampled: int, range_max: int, ctx: Any = None) -> tuple[Any, ...]:
    """Log-uniform classes below `range_max`, and the expected counts of the true and the drawn ones."""
def requantize(data: NDArray | None = None, min_range: NDArray | None = None, max_range: NDArray | None = None, out_type: str = 'int8', min_calib_range: SupportsFloat | None = None, max_calib_range: SupportsFloat | None = None, *, out: Any = None, name: Any = None) -> Any:
    """From int32 to 8 bits, for a calibrated range or else the data's own."""
def round_ste(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """`round`, through which the gradient passes unchanged."""
def sign_ste(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """`sign`, through which the gradient passes unchanged."""
from gluonjax._frontend.control_flow import while_loop as while_loop
