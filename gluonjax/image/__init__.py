"""Reading and augmenting images, on the host. Also known as `img`. Image files need Pillow."""

from gluonjax._core.public import publish as _publish
from gluonjax.image import detection, image
from gluonjax.image.detection import *  # noqa: F403
from gluonjax.image.image import *  # noqa: F403

det = detection

_publish(vars(image), vars(detection))
