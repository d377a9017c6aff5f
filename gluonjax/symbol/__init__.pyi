# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from typing import Any
from gluonjax.symbol._creation import Group as Group
from gluonjax.symbol.symbol import Symbol as Symbol
from gluonjax.symbol._creation import var as _Variable
Variable = _Variable
def add(*operands: Any, **keywords: Any) -> Any:
    """lhs + rhs, for two arrays, or an array and a number."""
from gluonjax.symbol._creation import arange as arange
from . import contrib as contrib
def divide(*operands: Any, **keywords: Any) -> Any:
    """lhs / rhs, truncated for integers, for two arrays, or an array and a number."""
def equal(*operands: Any, **keywords: Any) -> Any:
    """1 where lhs == rhs, else 0, for two arrays, or an array and a number."""
from gluonjax.symbol._creation import eye as eye
from gluonjax.symbol._creation import full as full
def greater(*operands: Any, **keywords: Any) -> Any:
    """1 where lhs > rhs, else 0, for two arrays, or an array and a number."""
def greater_equal(*operands: Any, **keywords: Any) -> Any:
    """1 where lhs >= rhs, else 0, for two arrays, or an array and a number."""
from gluonjax.symbol._creation import histogram as histogram
def hypot(*operands: Any, **keywords: Any) -> Any:
    """sqrt(lhs**2 + rhs**2), for two arrays, or an array and a number."""
from . import image as image
def lesser(*operands: Any, **keywords: Any) -> Any:
    """1 where lhs < rhs, else 0, for two arrays, or an array and a number."""
def lesser_equal(*operands: Any, **keywords: Any) -> Any:
    """1 where lhs <= rhs, else 0, for two arrays, or an array and a number."""
from . import linalg as linalg
from gluonjax.symbol._creation import linspace as linspace
from gluonjax.symbol._files import load as load
from gluonjax.symbol._files import load_json as load_json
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
def multiply(*operands: Any, **keywords: Any) -> Any:
    """lhs * rhs, for two arrays, or an array and a number."""
def not_equal(*operands: Any, **keywords: Any) -> Any:
    """1 where lhs != rhs, else 0, for two arrays, or an array and a number."""
from gluonjax.symbol._creation import ones as ones
from . import op as op
def pow(*operands: Any, **keywords: Any) -> Any:
    """lhs ** rhs, for two arrays, or an array and a number."""
def power(*operands: Any, **keywords: Any) -> Any:
    """lhs ** rhs, for two arrays, or an array and a number."""
from . import random as random
from . import sparse as sparse
from gluonjax.symbol._creation import split_v2 as split_v2
def subtract(*operands: Any, **keywords: Any) -> Any:
    """lhs - rhs, for two arrays, or an array and a number."""
from . import symbol as symbol
from gluonjax.symbol._creation import var as var
from gluonjax.symbol._creation import zeros as zeros
from . import numpy as numpy, numpy_extension as numpy_extension
np = numpy
npx = numpy_extension
_internal: Any
from gluonjax.symbol.op import *
