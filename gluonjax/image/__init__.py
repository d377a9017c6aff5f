"""Reading and augmenting images, on the host. Also known as `img`. Image files need Pillow."""

from gluonjax.image import detection, image  # noqa: F401
from gluonjax.image.detection import *  # noqa: F403
from gluonjax.image.image import *  # noqa: F403

det = detection
