"""The base classes of layers and models."""

from gluonjax.gluon._blocks.block import Block
from gluonjax.gluon._blocks.client_surface import _flatten, _regroup  # noqa: F401
from gluonjax.gluon._blocks.hooks import HookHandle  # noqa: F401
from gluonjax.gluon._blocks.hybrid_block import HybridBlock
from gluonjax.gluon._blocks.symbol_block import SymbolBlock
from gluonjax.gluon._parameters.parameter import DeferredInitializationError, Parameter  # noqa: F401
from gluonjax.gluon._parameters.parameter_dict import ParameterDict  # noqa: F401

__all__ = ["Block", "HybridBlock", "SymbolBlock"]
