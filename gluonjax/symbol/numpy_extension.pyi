# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from gluonjax.numpy_extension import *
