"""MXNet's operators that the table leaves out on purpose, and why."""

_REASONS = {
    "it belongs to MXNet's 8-bit quantization. Use the model as it was before quantizing": """
        _contrib_calibrate_entropy _contrib_dequantize _contrib_quantize _contrib_quantize_asym
        _contrib_quantize_v2 _contrib_quantized_act _contrib_quantized_batch_norm _contrib_quantized_concat
        _contrib_quantized_conv _contrib_quantized_elemwise_add _contrib_quantized_elemwise_mul
        _contrib_quantized_embedding _contrib_quantized_flatten _contrib_quantized_fully_connected
        _contrib_quantized_pooling _contrib_quantized_rnn _contrib_requantize
    """,
    "it is a fusion that MXNet's oneDNN back end makes. Export the model without that back end": """
        _sg_mkldnn_conv _sg_mkldnn_fully_connected _sg_mkldnn_selfatt_qk _sg_mkldnn_selfatt_valatt
    """,
    "it walks a graph for the DGL library, which fixed shapes do not suit. Do that in SciPy or in DGL": """
        _contrib_dgl_adjacency _contrib_dgl_csr_neighbor_non_uniform_sample
        _contrib_dgl_csr_neighbor_uniform_sample _contrib_dgl_graph_compact _contrib_dgl_subgraph
        _contrib_edge_id
    """,
    "it draws until it has enough different classes. Use contrib.rand_zipfian, which allows repeats": """
        _sample_unique_zipfian
    """,
    "it calls Python code through a pointer. Write an operator.CustomOp or an autograd.Function": """
        _CustomFunction _Native _NDArray
    """,
    "it is a part of MXNet's own executor. Use the graph as it was before binding or partitioning": """
        _CachedOp _CachedOpThreadSafe _CrossDeviceCopy
    """,
    "only MXNet's own backward passes use it. Here gradients are derived from the forward graph": """
        _grad_add _identity_with_attr_like_rhs _NoGradient _scatter_elemwise_div _scatter_minus_scalar
        _scatter_plus_scalar _zeros_without_dtype
    """,
}

ABSENT = {name: reason for reason, names in _REASONS.items() for name in names.split()}
"""For each operator's name, a clause that says why it is absent and what to do."""


def explained(name: str) -> str:
    """The name of an unknown operator, with the reason if there is one."""
    return f"{name} ({ABSENT[name]})" if name in ABSENT else name
