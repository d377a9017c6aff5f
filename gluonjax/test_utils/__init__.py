"""Helpers for testing MXNet programs. The checks raise AssertionError."""

from gluonjax.test_utils._comparing import *  # noqa: F403
from gluonjax.test_utils._downloads import *  # noqa: F403
from gluonjax.test_utils._graphs import *  # noqa: F403
from gluonjax.test_utils._samples import *  # noqa: F403
from gluonjax.test_utils._setting import *  # noqa: F403
from gluonjax.test_utils._statistics import *  # noqa: F403
from gluonjax.test_utils._training import *  # noqa: F403
