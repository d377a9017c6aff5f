"""Where the operator table differs from MXNet's own, as far as files show it."""

from gluonjax._graph.ir import Node
from gluonjax._ops import Operator
from gluonjax._ops.updates.grouped import GroupedUpdate

FORMER_NAMES = {"BatchNorm_v1": "BatchNorm", "CuDNNBatchNorm": "BatchNorm"}

_TAKE_A_DTYPE = ("shape_array", "size_array", "_contrib_getnnz", "_contrib_index_array", "_histogram")
_ALL_OUTPUTS = {
    "BatchNorm": 3,
    "_contrib_BatchNormWithReLU": 4,
    "BatchNorm_v1": 3,
    "_contrib_SyncBatchNorm": 3,
    "_contrib_box_nms": 2,
    "_contrib_DeformablePSROIPooling": 2,
    "_contrib_MultiProposal": 2,
    "_contrib_Proposal": 2,
    "BilinearSampler": 2,
    "Correlation": 3,
    "GridGenerator": 2,
    "ROIPooling": 2,
    "_linalg_det": 3,
    "_linalg_slogdet": 4,
    "SpatialTransformer": 3,
    "CTCLoss": 2,
    "Dropout": 2,
    "GroupNorm": 3,
    "InstanceNorm": 3,
    "L2Normalization": 2,
    "LayerNorm": 3,
    "LRN": 2,
    "sort": 2,
    "_npi_norm": 4,
    **dict.fromkeys(("_npi_std", "_npi_var", "_npi_normal", "_npi_normal_n", "_npi_exponential"), 2),
    **dict.fromkeys(("_npi_gumbel", "_npi_logistic", "_npi_pareto", "_npi_rayleigh", "_npi_weibull"), 2),
}


def own_attributes(op: Operator) -> set[str]:
    """The attributes that MXNet's operator of the same name lacks."""
    own = {"training", "broadcast", *(["dtype"] if op.name in _TAKE_A_DTYPE else [])}
    return own.intersection(op.attributes)


def output_count(node: Node) -> int:
    """How many outputs MXNet gives a node, with those that it keeps for the backward pass."""
    name, attrs = node.op.name if node.op else "", node.attrs
    if (name, attrs.get("ret_typ")) == ("topk", "value"):
        return 2
    return _ALL_OUTPUTS.get(name) or len(node.outputs)


def input_count_attribute(node: Node) -> dict[str, int]:
    """`num_args`, for the operators that need it. It counts subgraphs too."""
    op = node.op
    if op is None or not op.variadic or op.name == "amp_multicast" or isinstance(op, GroupedUpdate):
        return {}
    if op.name == "_contrib_quantized_concat":
        return {"num_args": len(node.inputs) // 3}
    if "num_arrays" in (*op.attributes, *op.hints):
        return {"num_arrays": len(node.inputs)}
    return {"num_args": len(node.inputs) + len(node.subgraphs)}


def needed_hints(node: Node) -> dict[str, str]:
    """What MXNet requires and the table drops: SyncBatchNorm's calls find each other by a key."""
    return {"key": node.name} if node.op and node.op.name == "_contrib_SyncBatchNorm" else {}
