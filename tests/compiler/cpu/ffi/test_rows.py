"""Whole rows of a table are read and written in C, with the bits that NumPy gives."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from gluonjax._compiler.cpu.ffi.rows import with_rows_in_c
from gluonjax._compiler.fences import as_written
from gluonjax._execution.xla import library

pytestmark = pytest.mark.usefixtures("lanes")
HEIGHT = 700
ROWS = pytest.mark.parametrize("row", [(16,), (3, 7), (300,)], ids=str)


def in_c(function, *arguments):
    """The result, and whether C had a part in it."""
    lowered = jax.jit(as_written(function, lambda jaxpr: with_rows_in_c(jaxpr, library.has_rows))).lower(
        *arguments
    )
    return np.asarray(lowered.compile()(*arguments)), "gluonjax_rows" in lowered.as_text()


@pytest.fixture
def ids(rng):
    """They repeat, and some are outside the table."""
    found = rng.randint(-20, HEIGHT + 20, (3, 1111)).astype("int32")
    found[0, :2] = np.iinfo("int32").min, np.iinfo("int32").max
    return found


def values(rng, *shape):
    return rng.uniform(-1, 1, shape).astype("float32")


def inside(ids):
    return (ids >= 0) & (ids < HEIGHT)


@ROWS
@pytest.mark.parametrize("mode, fill", [("clip", None), ("fill", 0), ("fill", 7), ("fill", None)])
def test_reading(row, mode, fill, ids, rng):
    table = values(rng, HEIGHT, *row)
    found, was_in_c = in_c(
        lambda table, ids: table.at[ids].get(mode=mode, fill_value=fill, wrap_negative_indices=False),
        table,
        ids,
    )
    expected = table[ids.clip(0, HEIGHT - 1)]
    if mode == "fill":
        expected[~inside(ids)] = np.nan if fill is None else fill
    assert was_in_c
    np.testing.assert_array_equal(found, expected)


@ROWS
@pytest.mark.parametrize("mode", ["clip", "drop"])
@pytest.mark.parametrize("method", ["add", "set"])
def test_writing(row, mode, method, ids, rng):
    def write(table, ids, rows):
        return getattr(table.at[ids], method)(rows, mode=mode, wrap_negative_indices=False)

    table, rows = values(rng, HEIGHT, *row), values(rng, *ids.shape, *row)
    given = jnp.asarray(table)
    found, was_in_c = in_c(write, given, ids, rows)
    np.testing.assert_array_equal(given, table)
    for place, own in zip(ids.ravel(), rows.reshape(-1, *row), strict=True):
        if mode == "clip" or inside(place):
            place = np.clip(place, 0, HEIGHT - 1)
            table[place] = table[place] + own if method == "add" else own
    assert was_in_c
    np.testing.assert_array_equal(found, table)


OTHERS = {
    "few ids": lambda np, table, ids: table[ids[:9]],
    "short rows": lambda np, table, ids: table[:, :15][ids],
    "columns": lambda np, table, ids: table[:, ids % 32],
    "a part of each row": lambda np, table, ids: table[ids, :20],
    "elements": lambda np, table, ids: table[ids, ids % 8],
    "along an axis": lambda np, table, ids: np.take_along_axis(table, np.resize(ids, (HEIGHT, 32)) % 8, 1),
    "integers": lambda np, table, ids: (table * 99).astype("int32")[ids],
    "float16": lambda np, table, ids: table.astype("float16")[ids],
    "empty rows": lambda np, table, ids: table[:, :0][ids],
}


@pytest.mark.parametrize("read", OTHERS.values(), ids=OTHERS)
def test_other_gathers_are_left_to_xla(read, rng):
    table, ids = values(rng, HEIGHT, 32), rng.randint(0, HEIGHT, 2000).astype("int32")
    found, was_in_c = in_c(lambda *arrays: read(jnp, *arrays), table, ids)
    assert not was_in_c
    np.testing.assert_array_equal(found, read(np, table, ids))
