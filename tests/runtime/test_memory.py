"""Steps and dropped nets leave nothing behind, and every cache has a bound."""

import ast
import gc
import itertools

import pytest

from gluonjax import nd
from gluonjax._core.cache import BoundedCache
from gluonjax._execution import tiers
from gluonjax._execution.kernel import Kernel
from gluonjax._runtime import calls
from gluonjax._tracing import guards
from gluonjax.gluon import nn
from tests.soak.memory import held_after, stepper
from tests.support import ROOT


@pytest.fixture(autouse=True)
def only_new_objects():
    """Walking all that earlier tests have left would take seconds."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.mark.parametrize("compiled", [False, True])
def test_steps_leave_nothing_behind(compiled):
    early, late = held_after(stepper(compiled), (10, 110))
    assert late.buffers <= early.buffers and late.executables <= early.executables
    assert late.objects < early.objects + 50


def test_dropped_nets_leave_nothing_behind():
    early, late = held_after(lambda number: stepper(number % 2)(number), (2, 6))
    assert late.buffers <= early.buffers and late.executables <= early.executables
    assert late.objects < early.objects + 20


def test_a_full_cache_forgets_what_was_used_least_recently():
    cache = BoundedCache(32)
    for number in range(1000):
        cache.add(number, str(number))
        assert len(cache) <= 32 and cache.get(0) == "0"
    assert [number for number in range(1, 1000) if cache.get(number)][-28:] == list(range(972, 1000))


def test_the_kernels_of_all_operators_have_one_bound(monkeypatch):
    monkeypatch.setattr(tiers, "_shared", (BoundedCache(4), BoundedCache(4)))
    monkeypatch.setattr(calls, "_calls", BoundedCache(4))
    for size, dtype in itertools.product(range(7001, 7006), ("int8", "uint8")):
        assert nd.array([1] * size).astype(dtype).asnumpy().sum() == size
    gc.collect()
    assert sum(isinstance(each, Kernel) for each in gc.get_objects()) == 4


def test_a_block_keeps_a_bounded_number_of_traces(monkeypatch):
    monkeypatch.setattr(guards, "LIMIT", 3)
    traced = []

    def note(F, x, label):
        traced.append(label)
        return x

    net = nn.HybridLambda(note)
    net.hybridize()
    for label in "abcddca":
        net(nd.ones(1), label)
    assert traced == list("abcda")


UNBOUNDED = {"numpy/_symbol.py"}
"""Their keys are the names in the package."""


def test_no_function_with_arguments_has_a_cache_without_a_bound():
    found = set()
    for path in (ROOT / "gluonjax").rglob("*.py"):
        text = path.read_text()
        if "cache" not in text or "functools" not in text:
            continue
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.FunctionDef) and node.args.args:
                marks = [ast.unparse(each).removeprefix("functools.") for each in node.decorator_list]
                if any(mark == "cache" or ("lru_cache" in mark and "None" in mark) for mark in marks):
                    found.add(path.relative_to(ROOT / "gluonjax").as_posix())
    assert found == UNBOUNDED
