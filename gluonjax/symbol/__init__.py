"""Graphs, and every operator as a function that adds a node to one. Also known as `sym`."""

import importlib as _importlib
from typing import TYPE_CHECKING, Any

from gluonjax._frontend import functions as _functions
from gluonjax._frontend import shared as _shared
from gluonjax.symbol import (  # noqa: F401
    _backends,
    _generated,
    _internal,
    contrib,
    image,
    linalg,
    op,
    random,
    sparse,
    symbol,
)
from gluonjax.symbol._creation import (  # noqa: F401
    Group,
    arange,
    eye,
    full,
    histogram,
    linspace,
    ones,
    split_v2,
    var,
    zeros,
)
from gluonjax.symbol._files import load, load_json  # noqa: F401
from gluonjax.symbol.symbol import Symbol

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...


Variable = var
_binary = {name: _shared.binary_function(name) for name in _shared.ON_NUMBERS}
_functions.install(
    globals(),
    _generated.FUNCTIONS["op"] | _binary | {"pow": _binary["power"]},
    lambda name: _importlib.import_module(f"{__name__}.{name}"),
)
Symbol._functions = globals()
_functions.share_plain_functions(globals(), vars(symbol), _generated.FUNCTIONS["op"])
