"""Making 8-bit models, which MXNet can run too."""

from gluonjax._core.public import publish as _publish
from gluonjax.contrib.quantization._calibration import combine_histogram
from gluonjax.contrib.quantization._models import (
    calib_graph,
    quantize_graph,
    quantize_model,
    quantize_model_mkldnn,
    quantize_net,
    quantize_net_v2,
)

__all__ = [
    "calib_graph",
    "combine_histogram",
    "quantize_graph",
    "quantize_model",
    "quantize_model_mkldnn",
    "quantize_net",
    "quantize_net_v2",
]

_publish(globals())
