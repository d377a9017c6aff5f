"""The older path of `mx.onnx`."""

from gluonjax.onnx import export_model, get_model_metadata

__all__ = ["export_model", "get_model_metadata"]
