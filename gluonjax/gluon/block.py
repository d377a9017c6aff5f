"""The base classes of layers and models."""

from gluonjax.gluon._block import Block
from gluonjax.gluon._client_surface import _flatten, _regroup  # noqa: F401
from gluonjax.gluon._hooks import HookHandle  # noqa: F401
from gluonjax.gluon._hybrid_block import HybridBlock
from gluonjax.gluon._parameter import DeferredInitializationError, Parameter  # noqa: F401
from gluonjax.gluon._parameter_dict import ParameterDict  # noqa: F401
from gluonjax.gluon._symbol_block import SymbolBlock

__all__ = ["Block", "HybridBlock", "SymbolBlock"]
