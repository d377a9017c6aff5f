"""Arrays, and every operator as a function on them. Also known as `nd`."""

import importlib as _importlib
from typing import TYPE_CHECKING, Any

from gluonjax._frontend import functions as _functions
from gluonjax._frontend import shared as _shared
from gluonjax.ndarray import (  # noqa: F401
    _generated,
    _internal,
    _wrappers,
    contrib,
    image,
    linalg,
    ndarray,
    op,
    random,
    sparse,
    utils,
)
from gluonjax.ndarray._creation import (  # noqa: F401
    arange,
    array,
    empty,
    eye,
    full,
    linspace,
    ones,
    zeros,
)
from gluonjax.ndarray._exchange import (  # noqa: F401
    from_dlpack,
    from_numpy,
    to_dlpack_for_read,
    to_dlpack_for_write,
)
from gluonjax.ndarray._files import load, load_frombuffer, save  # noqa: F401
from gluonjax.ndarray._opencv import imdecode  # noqa: F401
from gluonjax.ndarray._wrappers import (  # noqa: F401
    CachedOp,
    concatenate,
    histogram,
    moveaxis,
    onehot_encode,
    split_v2,
    waitall,
)
from gluonjax.ndarray.ndarray import NDArray

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...


_binary = {name: _shared.binary_function(name) for name in _shared.ON_NUMBERS}
_functions.install(
    globals(),
    _generated.FUNCTIONS["op"] | _wrappers.WRAPPED | _binary | {"true_divide": _binary["divide"]},
    lambda name: _importlib.import_module(f"{__name__}.{name}"),
)
NDArray._functions = globals()
_functions.share_plain_functions(globals(), vars(ndarray), _generated.FUNCTIONS["op"])
