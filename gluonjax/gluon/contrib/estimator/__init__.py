"""A ready-made training loop, and handlers for its events."""

from gluonjax._core.public import publish as _publish
from gluonjax.gluon.contrib.estimator import event_handler
from gluonjax.gluon.contrib.estimator.batch_processor import *  # noqa: F403
from gluonjax.gluon.contrib.estimator.estimator import *  # noqa: F403
from gluonjax.gluon.contrib.estimator.event_handler import *  # noqa: F403

_publish(vars(event_handler))
