"""The image operators on arrays of `mx.np`, beside all of `mx.image`."""

from gluonjax._frontend.functions import install as _install
from gluonjax._ops import OPERATORS as _OPERATORS
from gluonjax.image import *  # noqa: F403
from gluonjax.numpy_extension._operators import function_of as _function_of

_LABELS = {name: name.removeprefix("_image_") for name in _OPERATORS if name.startswith("_image_")}
_install(globals(), {label: _function_of(name, label) for name, label in _LABELS.items()})
