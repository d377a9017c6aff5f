"""What `mx.np` needs for deep learning and NumPy lacks. Also known as `npx`."""

from typing import TYPE_CHECKING, Any

from gluonjax._core.numpy_mode import *  # noqa: F403
from gluonjax._frontend.control_flow import foreach, while_loop  # noqa: F401
from gluonjax._frontend.functions import install as _install
from gluonjax.context import Context, current_context  # noqa: F401
from gluonjax.device import *  # noqa: F403
from gluonjax.ndarray import waitall  # noqa: F401
from gluonjax.numpy_extension import _operators, image, random, utils  # noqa: F401
from gluonjax.numpy_extension._operators import attention, cond, constraint_check, nonzero, reshape  # noqa: F401
from gluonjax.numpy_extension.random import seed  # noqa: F401
from gluonjax.numpy_extension.utils import *  # noqa: F403
from gluonjax.util import get_cuda_compute_capability  # noqa: F401

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...


_install(globals(), _operators.FUNCTIONS)
