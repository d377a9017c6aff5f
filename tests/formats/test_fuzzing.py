"""A damaged file loads, or gives our own error, in little memory. `FUZZ_ROUNDS` makes it longer."""

import contextlib
import copy
import json
import os
import random
import tracemalloc

import pytest

from gluonjax import MXNetError, gluon, nd, sym
from tests.formats import FIXTURES

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 300))
WORDS = [b"\xff" * 8, b"\0" * 8, b"\xff\xff\xff\x7f", b"\0\0\0\x40", b"\0\0\0\0\x01", b"\x01", b"\x02"]
VALUES = [None, True, -1, 0, 3, 10**30, 1.5, [], {}, [[]], [0, 0], [[0, 5]], {"a": []}, "null", "_foreach"]
VALUES += [
    "",
    "None",
    "-1",
    "0",
    "1e999",
    "nan",
    "9" * 30,
    "(0,)",
    "(-1, 2",
    "__import__('os')",
    "\ud800",
    "²",
]


@contextlib.contextmanager
def in_little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def with_damaged_bytes(data, rng):
    for _ in range(rng.randint(1, 3)):
        at, word = rng.randrange(len(data) + 1), rng.choice([*WORDS, rng.randbytes(1), rng.randbytes(1)])
        data = data[:at] + rng.choice(
            [word + data[at + len(word) :]] * 6 + [b"", data[at + 1 :], word + data[at:]]
        )
    return data


def with_damaged_values(document, rng):
    document = copy.deepcopy(document)
    places = [(document, key) for key in document]
    for parent, key in places:
        child = parent[key]
        if isinstance(child, dict | list):
            places += [(child, each) for each in (child if isinstance(child, dict) else range(len(child)))]
    (parent, key), (other, other_key) = rng.sample(places, 2)
    parent[key] = copy.deepcopy(rng.choice([other[other_key], rng.choice(VALUES), rng.choice(VALUES)]))
    return json.dumps(document)


def refusals(load, inputs):
    count = 0
    with in_little_memory():
        for each in inputs:
            try:
                load(each)
            except MXNetError as error:
                assert str(error).startswith("Cannot load")
                count += 1
    return count


def load_states(path):
    weight = gluon.Parameter("w", shape=(3,))
    weight.initialize()
    gluon.Trainer([weight], "adam").load_states(path)


LOADERS = {
    **dict.fromkeys(["v1-arrays.nd", "legacy-no-magic.nd", "v2-arrays.npz", "v2-sparse.npz"], nd.load),
    "v1-conv-symbol.json": sym.load,
    **dict.fromkeys(["v1-adam.states", "gluonjax-1.states"], load_states),
}


@pytest.mark.parametrize("name", LOADERS)
def test_damaged_bytes(name, tmp_path):
    def load(data):
        (tmp_path / name).write_bytes(data)
        LOADERS[name](tmp_path / name)

    rng, original = random.Random(0), (FIXTURES / name).read_bytes()
    assert 0 < refusals(load, (with_damaged_bytes(original, rng) for _ in range(ROUNDS))) < ROUNDS


@pytest.mark.parametrize("name", ["v2-conv-symbol.json", "gluonjax-symbol.json"])
def test_damaged_graphs(name):
    rng, original = random.Random(0), json.loads((FIXTURES / name).read_text())
    assert 0 < refusals(sym.load_json, (with_damaged_values(original, rng) for _ in range(ROUNDS))) < ROUNDS
