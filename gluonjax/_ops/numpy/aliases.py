"""The second names that MXNet gives those operators of `nd` that NumPy mode uses as they are."""

from gluonjax._ops.table import OPERATORS, enter

_FAMILIES = ("", "_", "_contrib_", "_linalg_")
_SHARED = {
    "_np_": "repeat",
    "_npi_": """
        Custom argsort boolean_mask cast clip copyto det expand_dims full gather_nd histogram hypot_scalar
        inv=_linalg_inverse linspace maximum=broadcast_maximum maximum_scalar minimum=broadcast_minimum
        minimum_scalar random_randint rnn_param_concat scatter_set_nd shuffle slice slice_assign
        slice_assign_scalar slogdet sort split=_split_v2 swapaxes take tile
    """,
    "_npx_": """
        activation=Activation arange_like batch_dot batch_flatten=Flatten batch_norm=BatchNorm cast
        convolution=Convolution deconvolution=Deconvolution dropout=Dropout embedding=Embedding erf erfinv
        fully_connected=FullyConnected gamma gammaln gather_nd layer_norm=LayerNorm leaky_relu=LeakyReLU
        log_softmax multibox_detection=_contrib_MultiBoxDetection multibox_prior=_contrib_MultiBoxPrior
        multibox_target=_contrib_MultiBoxTarget one_hot pick pooling=Pooling reshape_like rnn=RNN
        roi_pooling=ROIPooling sequence_mask=SequenceMask shape_array slice smooth_l1 softmax topk
    """,
}
"""By prefix. After `=` is the operator, where its name is not the same word in one of the families."""


def enter_aliases() -> None:
    """Called once the table is complete."""
    for prefix, entries in _SHARED.items():
        for word, _, name in (entry.partition("=") for entry in entries.split()):
            name = name or next(family + word for family in _FAMILIES if family + word in OPERATORS)
            enter(OPERATORS[name], prefix + word)
    for name in [name for name in OPERATORS if name.startswith("_image_")]:
        enter(OPERATORS[name], f"_npx_{name}")
