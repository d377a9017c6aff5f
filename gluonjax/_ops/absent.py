"""MXNet's operators that the table leaves out on purpose, and why."""

_REASONS = {
    "of 8-bit layers, the recurrent and the attention ones are missing. Quantize the model without them": """
        _contrib_quantize_asym _contrib_quantized_rnn _sg_mkldnn_selfatt_qk _sg_mkldnn_selfatt_valatt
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
