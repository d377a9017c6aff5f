"""The operators of `mx.np`, under MXNet's names for them: `_np_*`, `_npi_*` and `_npx_*`.

Here a result may have no axes, 0 is a size like any other, and operands of two dtypes are promoted.
"""

from gluonjax._ops.numpy import (  # noqa: F401
    creation,
    editing,
    elementwise,
    general,
    layout,
    linalg,
    products,
    reduction,
    sampling,
    selection,
)
