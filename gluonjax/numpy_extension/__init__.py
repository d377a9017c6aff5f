"""What `mx.np` needs for deep learning and NumPy lacks. Also known as `npx`."""

from gluonjax._core.numpy_mode import *  # noqa: F403
