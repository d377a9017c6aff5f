"""MXNet's older training API, which works on Symbols."""

from gluonjax.module import executor_group  # noqa: F401
from gluonjax.module.base_module import BaseModule
from gluonjax.module.bucketing_module import BucketingModule
from gluonjax.module.module import Module
from gluonjax.module.python_module import PythonLossModule, PythonModule
from gluonjax.module.sequential_module import SequentialModule

__all__ = ["BaseModule", "BucketingModule", "Module", "PythonLossModule", "PythonModule", "SequentialModule"]
