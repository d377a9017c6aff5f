"""Parameters, and dictionaries of them."""

from gluonjax.gluon._parameters.parameter import (  # noqa: F401
    Constant,
    DeferredInitializationError,
    Parameter,
    _OwnValue,
    shape_is_known,
)
from gluonjax.gluon._parameters.parameter_dict import ParameterDict
from gluonjax.ndarray import NDArray
from gluonjax.symbol import Symbol

__all__ = ["Constant", "DeferredInitializationError", "Parameter", "ParameterDict", "tensor_types"]

tensor_types = (Symbol, NDArray)
