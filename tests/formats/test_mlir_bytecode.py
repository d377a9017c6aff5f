import jax
import numpy as np
import pytest

from gluonjax import MXNetError
from gluonjax._formats.mlir_bytecode import filled


def module():
    return jax.export.export(jax.jit(lambda x: x * 3))(np.ones(300, "float32")).mlir_module_serialized


def test_a_module_with_nothing_to_fill_keeps_its_bytes():
    original = module()
    assert b"".join(filled(original, {})) == original


def test_a_scalar_is_not_taken_for_a_stand_in_of_its_value():
    with pytest.raises(MXNetError, match="external_weights=True"):
        filled(module(), {np.float32(3).tobytes(): np.ones(300, "float32")})
