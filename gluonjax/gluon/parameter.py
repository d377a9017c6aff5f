"""Parameters, and dictionaries of them."""

from gluonjax.gluon._parameter import Constant, DeferredInitializationError, Parameter, shape_is_known  # noqa: F401
from gluonjax.gluon._parameter_dict import ParameterDict
from gluonjax.ndarray import NDArray
from gluonjax.symbol import Symbol

__all__ = ["Constant", "DeferredInitializationError", "Parameter", "ParameterDict", "tensor_types"]

tensor_types = (Symbol, NDArray)
