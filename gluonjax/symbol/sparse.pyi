# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from typing import Any, SupportsFloat
from gluonjax.symbol.symbol import Symbol
def _contrib_round_ste(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol: ...
def _contrib_sign_ste(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol: ...
def adagrad_update(weight: Symbol | None = None, grad: Symbol | None = None, history: Symbol | None = None, lr: SupportsFloat = ..., epsilon: SupportsFloat = 1e-07, wd: SupportsFloat = 0.0, rescale_grad: SupportsFloat = 1.0, clip_gradient: SupportsFloat = -1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Adagrad on the rows of a row_sparse gradient. The other rows keep their bits."""
def retain(data: Symbol | None = None, indices: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Only the listed rows of a row-sparse array. Ids out of range are ignored."""
from gluonjax.symbol.op import *
