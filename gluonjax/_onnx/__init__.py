"""ONNX models from JAX functions: a translation of the jaxpr, with ONNX's own forms of the big layers."""
