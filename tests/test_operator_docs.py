"""Every public function and method of the array namespaces has a docstring that explains each argument."""

import importlib
import inspect
import re

import numpy
import pytest

from gluonjax import nd, np, npx, sym
from gluonjax._ops import OPERATORS
from gluonjax.numpy import _described, _described_linalg
from gluonjax.symbol._executor import Executor
from manual.stubs import NAMESPACES, public_names

CLASSES = [
    nd.NDArray,
    nd.sparse.CSRNDArray,
    nd.sparse.RowSparseNDArray,
    sym.Symbol,
    np.ndarray,
    sym.np._Symbol,
    Executor,
]
# `npx` hands on the contexts, the switches of NumPy mode and all of `mx.image`, which are not operators.
ELSEWHERE = re.compile(r"numpy\.|gluonjax\.(_core|context|util|image)\b")


def described(function):
    """The names that the `Args:` of a docstring has an entry for."""
    section = (inspect.getdoc(function) or "").partition("\nArgs:\n")[2].partition("\n\n")[0]
    entries = re.findall(r"^    ([*\w]+(?:, [*\w]+)*): \S", section, re.MULTILINE)
    return [name.lstrip("*") for entry in entries for name in entry.split(", ")]


def problems(function, is_method=False):
    if not (inspect.getdoc(function) or "").partition("Args:")[0].strip():
        return ["has no summary"]
    parameters = list(inspect.signature(function).parameters.values())
    names = described(function)
    found = [f"leaves out {each.name}" for each in parameters[is_method:] if each.name not in names]
    found += [f"describes {name} twice" for name in set(names) if names.count(name) > 1]
    if not is_method and all(each.kind is not each.VAR_KEYWORD for each in parameters):
        hints = {hint for op in OPERATORS.values() for hint in op.hints}
        strangers = set(names) - {each.name for each in parameters} - hints
        found += [f"describes {name}, which it does not take" for name in strangers]
    return found


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_every_function_explains_its_arguments(namespace):
    functions = {
        name: each
        for name, each in public_names(importlib.import_module(f"gluonjax.{namespace}")).items()
        if inspect.isfunction(each) and not ELSEWHERE.match(each.__globals__["__name__"])
    }
    assert len(functions) >= 5
    assert [f"{name} {each}" for name, function in functions.items() for each in problems(function)] == []


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_every_method_explains_its_arguments(cls):
    members = {name: inspect.getattr_static(cls, name) for name in dir(cls) if not name.startswith("_")}
    functions = {name: getattr(each, "fget", getattr(each, "func", each)) for name, each in members.items()}
    assert len(functions) >= 5
    assert [f"{name} {each}" for name, method in functions.items() for each in problems(method, True)] == []


def test_a_poor_docstring_is_noticed():
    def bare(x):
        pass

    def careless(x, axis=0):
        """Does something along `axis`.

        Args:
            x: an array.
            along: the axis.
        """

    assert problems(bare) == ["has no summary"]
    assert problems(careless) == ["leaves out axis", "describes along, which it does not take"]


@pytest.mark.parametrize(
    ("function", "own"), [(nd.Convolution, "out"), (sym.Convolution, "attr"), (npx.convolution, "out")]
)
def test_a_front_end_shows_the_whole_text_of_the_operator_and_its_own_keywords(function, own):
    lines = inspect.getdoc(OPERATORS["Convolution"].function).splitlines()
    assert [line for line in lines if line not in function.__doc__.splitlines()] == []
    assert {own, "name", "workspace"} <= set(described(function))


def test_a_method_has_the_text_and_the_parameters_of_its_operator():
    assert list(inspect.signature(nd.ones(1).sum).parameters) == ["axis", "keepdims", "exclude", "kwargs"]
    assert "exclude: whether `axis` names the axes to keep" in nd.NDArray.sum.__doc__


@pytest.mark.parametrize(("models", "real"), [(_described, numpy), (_described_linalg, numpy.linalg)])
def test_what_is_left_to_numpy_is_described_with_numpys_parameters(models, real):
    def positional(parameters):
        return [name for name, each in parameters.items() if each.kind <= each.POSITIONAL_OR_KEYWORD]

    compared = 0
    for name, model in inspect.getmembers(models, inspect.isfunction):
        try:
            theirs = inspect.signature(getattr(real, name)).parameters
        except ValueError:  # an older NumPy has no signatures for what it wrote in C
            continue
        if next(iter(theirs)) == "args" and name != "ix_":
            continue
        ours = inspect.signature(model).parameters
        assert set(ours) <= set(theirs), name
        assert positional(ours) == positional(theirs)[: len(positional(ours))], name
        compared += 1
    assert compared >= 10
