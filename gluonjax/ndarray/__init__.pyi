# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from typing import Any
from gluonjax.ndarray._wrappers import CachedOp as CachedOp
from gluonjax.ndarray.ndarray import NDArray as NDArray
def add(*operands: Any, **keywords: Any) -> Any:
    """lhs + rhs, for two arrays, or an array and a number."""
from gluonjax.ndarray._creation import arange as arange
from gluonjax.ndarray._creation import array as array
from gluonjax.ndarray._wrappers import concatenate as concatenate
from . import contrib as contrib
def divide(*operands: Any, **keywords: Any) -> Any:
    """lhs / rhs, truncated for integers, for two arrays, or an array and a number."""
from gluonjax.ndarray._creation import empty as empty
def equal(*operands: Any, **keywords: Any) -> Any:
    """1 where lhs == rhs, else 0, for two arrays, or an array and a number."""
from gluonjax.ndarray._creation import eye as eye
from gluonjax.ndarray._exchange import from_dlpack as from_dlpack
from gluonjax.ndarray._exchange import from_numpy as from_numpy
from gluonjax.ndarray._creation import full as full
def greater(*operands: Any, **keywords: Any) -> Any:
    """1 where lhs > rhs, else 0, for two arrays, or an array and a number."""
def greater_equal(*operands: Any, **keywords: Any) -> Any:
    """1 where lhs >= rhs, else 0, for two arrays, or an array and a number."""
from gluonjax.ndarray._wrappers import histogram as histogram
def hypot(*operands: Any, **keywords: Any) -> Any:
    """sqrt(lhs**2 + rhs**2), for two arrays, or an array and a number."""
from . import image as image
from gluonjax.ndarray._opencv import imdecode as imdecode
def lesser(*operands: Any, **keywords: Any) -> Any:
    """1 where lhs < rhs, else 0, for two arrays, or an array and a number."""
def lesser_equal(*operands: Any, **keywords: Any) -> Any:
    """1 where lhs <= rhs, else 0, for two arrays, or an array and a number."""
from . import linalg as linalg
from gluonjax.ndarray._creation import linspace as linspace
from gluonjax.ndarray._files import load as load
from gluonjax.ndarray._files import load_frombuffer as load_frombuffer
def logical_and(*operands: Any, **keywords: Any) -> Any:
    """1 where lhs and rhs, else 0, for two arrays, or an array and a number."""
def logical_or(*operands: Any, **keywords: Any) -> Any:
    """1 where lhs or rhs, else 0, for two arrays, or an array and a number."""
def logical_xor(*operands: Any, **keywords: Any) -> Any:
    """1 where lhs xor rhs, else 0, for two arrays, or an array and a number."""
def maximum(*operands: Any, **keywords: Any) -> Any:
    """max(lhs, rhs), for two arrays, or an array and a number."""
def minimum(*operands: Any, **keywords: Any) -> Any:
    """min(lhs, rhs), for two arrays, or an array and a number."""
def modulo(*operands: Any, **keywords: Any) -> Any:
    """lhs % rhs, with the divisor's sign, for two arrays, or an array and a number."""
from gluonjax.ndarray._wrappers import moveaxis as moveaxis
def multiply(*operands: Any, **keywords: Any) -> Any:
    """lhs * rhs, for two arrays, or an array and a number."""
from . import ndarray as ndarray
def not_equal(*operands: Any, **keywords: Any) -> Any:
    """1 where lhs != rhs, else 0, for two arrays, or an array and a number."""
from gluonjax.ndarray._wrappers import onehot_encode as onehot_encode
from gluonjax.ndarray._creation import ones as ones
from . import op as op
def power(*operands: Any, **keywords: Any) -> Any:
    """lhs ** rhs, for two arrays, or an array and a number."""
from . import random as random
from gluonjax.ndarray._files import save as save
from . import sparse as sparse
from gluonjax.ndarray._wrappers import split_v2 as split_v2
def subtract(*operands: Any, **keywords: Any) -> Any:
    """lhs - rhs, for two arrays, or an array and a number."""
from gluonjax.ndarray._exchange import to_dlpack_for_read as to_dlpack_for_read
from gluonjax.ndarray._exchange import to_dlpack_for_write as to_dlpack_for_write
def true_divide(*operands: Any, **keywords: Any) -> Any:
    """lhs / rhs, truncated for integers, for two arrays, or an array and a number."""
from . import utils as utils
from gluonjax.ndarray._wrappers import waitall as waitall
from gluonjax.ndarray._creation import zeros as zeros
from . import numpy as numpy, numpy_extension as numpy_extension
np = numpy
npx = numpy_extension
_internal: Any
from gluonjax.ndarray.op import *
