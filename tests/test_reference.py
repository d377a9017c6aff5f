"""The generated reference shows what a user can call, and each docstring is enough to make the call."""

import dataclasses
import doctest
import functools
import inspect
import re
import sys
import typing

import pytest

import gluonjax as mx
from gluonjax import gluon, nd
from gluonjax._alias.names import recorded
from gluonjax._ops import OPERATORS
from gluonjax.io import _detection_records as boxes
from gluonjax.io import _image_records as images
from manual import reference

# These files hold the operators and the arrays' methods.
OPERATOR_FILES = re.compile(
    r"gluonjax/(_ops/|_frontend/|ndarray/|symbol/|numpy/|numpy_extension/|contrib/(ndarray|symbol)\.py|random\.py)"
)
# A class's docstring says how it is called, so these need none where a base class has explained them.
CALLS = ("forward", "hybrid_forward")


@pytest.fixture(scope="module")
def pages():
    return reference.api_pages()


def is_ours(target):
    return (getattr(target, "__module__", None) or "").startswith("gluonjax") and (
        inspect.isclass(target) or inspect.isroutine(inspect.unwrap(target))
    )


def reachable(module=mx, seen=None):
    """Each (module, name, object) that a user finds by typing dots, which is not how the reference looks."""
    seen = seen if seen is not None else {module}
    for name in (each for each in dir(module) if not each.startswith("_")):
        target = getattr(module, name)
        if not inspect.ismodule(target):
            if is_ours(target) and not is_only_imported(module, name, target):
                yield module, name, target
        elif target.__name__.startswith("gluonjax") and "._" not in target.__name__ and target not in seen:
            seen.add(target)
            yield from reachable(target, seen)


def is_only_imported(module, name, target):
    """A module with code of its own also imports helpers, which it does not offer."""
    if name in vars(module).get("_HANDED_ON", ()):
        return True
    if hasattr(module, "__all__"):
        return name not in module.__all__
    has_code = re.search(r"^(def|class) [a-zA-Z]", inspect.getsource(module), re.MULTILINE)
    return bool(has_code) and target.__module__ != module.__name__


def defined_by_mxnet():
    """Each (module, name, object) that stands for something which that module of MXNet defines."""
    for path, names in (pair for release in (1, 2) for pair in recorded(release).items()):
        module = sys.modules.get(path.replace("mxnet", "gluonjax", 1))
        if module is not None and module.__name__.startswith("gluonjax") and "._" not in path:
            for name in (name for name, entry in names.items() if not isinstance(entry, str)):
                if not name.startswith("_") and is_ours(vars(module).get(name)):
                    yield module, name, vars(module)[name]


def test_every_public_operator_is_listed_with_its_signature():
    text = "\n".join(reference.operator_pages().values())
    assert {name for name in OPERATORS if not name.startswith("_")} <= set(re.findall(r"`(\w+)`", text))
    assert "smooth_l1(data=None, scalar=1.0, *, out=None, name=None)" in text


def test_the_api_has_layers_and_inherited_methods_but_nothing_private(pages):
    entries = set(re.findall(r"^## `(\w+)`", "\n".join(pages.values()), re.MULTILINE))
    assert {"Dense", "KeyValueCache", "Identity"} <= set(re.findall(r"## `(\w+)`", pages["gluon.nn"]))
    assert not [name for name in entries if name.startswith("_")]
    assert "**`compile(" in pages["gluon"]
    assert all(f"**`{name}" in pages["ndarray"] for name in ("asnumpy", "sum", "shape"))
    assert nd.smooth_l1.__name__ not in re.findall(r"^## `(\w+)`", pages["ndarray"], re.MULTILINE)
    for name in ("row_sparse_array", "csr_matrix", "RowSparseNDArray", "CSRNDArray"):
        assert f"## `{name}`" in pages["ndarray.sparse"]


@pytest.mark.parametrize("public_names", [reachable, defined_by_mxnet])
def test_every_public_name_is_in_the_reference(pages, public_names):
    operators = set(re.findall(r"`(?:\w+\.)?(\w+)`", "\n".join(reference.operator_pages().values())))

    def is_listed(module, name, target):
        """It is on the page of its module, or of a package above that has the same name for it."""
        path = module.__name__
        if re.match(r"gluonjax\.(ndarray|symbol|contrib\.(ndarray|symbol))", path) and name in operators:
            return True
        while path and getattr(sys.modules[path], name, None) is target:
            if re.search(rf"^(## |- )`{name}`", pages.get(path.removeprefix("gluonjax."), ""), re.MULTILINE):
                return True
            path = path.rpartition(".")[0]
        return False

    # The reference leaves out the modules of `sym` that repeat those of `nd`, and `F.np`, which is `mx.np`.
    mirrors = r"gluonjax\.(symbol\.|ndarray\.numpy)"
    found = [each for each in public_names() if not re.match(mirrors, each[0].__name__)]
    assert len(found) > 2000
    assert {f"{each[0].__name__}.{each[1]}" for each in found if not is_listed(*each)} == set()


def test_every_class_that_a_public_call_returns_is_in_the_reference(pages):
    def classes_in(hint):
        yield from [hint] if inspect.isclass(hint) and is_ours(hint) else []
        for each in typing.get_args(hint):
            yield from classes_in(each)

    returned = set()
    for _, _, target in reachable():
        owned = inspect.getmembers_static(target) if inspect.isclass(target) else [("", target)]
        for name, function in owned:
            if inspect.isfunction(function) and not name.startswith("_"):
                returned.update(classes_in(function.__annotations__.get("return")))
    names = {each.__name__ for each in returned if not each.__name__.startswith("_")}
    assert {"CompiledStep", "KeyValueCache"} <= names
    assert names <= set(re.findall(r"^## `(\w+)`", "\n".join(pages.values()), re.MULTILINE))


def test_sections_of_a_docstring_become_lists():
    text = """Adds a < b.

    Args:
        a, b: two arrays,
            where: one line follows another.
        **kwargs: as for `x * y`.

    Returns:
        An array of
        a * b.

    >>> add(1, 2)
    3
    """
    assert reference.prose(text).split("\n\n") == [
        "Adds a &#60; b.",
        "**Args:**",
        "- `a`, `b`: two arrays, where: one line follows another.\n- `**kwargs`: as for `x * y`.",
        "**Returns:** An array of a &#42; b.",
        "```pycon\n>>> add(1, 2)\n3\n```",
    ]


def test_no_section_is_left_as_raw_text(pages):
    text = "\n".join([*pages.values(), *reference.operator_pages().values()])
    assert re.findall(r"^\s*(?:Args|Returns|Yields|Raises|Attributes):.*\n.*", text, re.MULTILINE) == []


def explained(text):
    """The names that head an item of `Args:`, or that stand in the code spans of the text before it."""
    text = inspect.cleandoc(text).partition(">>>")[0]
    before, _, items = text.partition("Args:\n")
    heads = re.findall(r"^    ([\w*, ]+): ", items.partition("\n\n")[0], re.MULTILINE)
    return set(re.findall(r"\w+", " ".join([*heads, *re.findall(r"`([^`]*)`", before)])))


def faults(target, text):
    """What this docstring lacks for a call of `target`."""
    if not (text or "").strip():
        return ["a docstring"]
    try:
        names = inspect.signature(target).parameters
    except (TypeError, ValueError):  # a property, or a class that is built on one of Python's own
        return []
    known = {"self", *explained(text)}
    return [name for name in names if name not in known and not name.startswith("_")]


def is_about_operators(target):
    """`publish` changes a `__module__`, so this goes by the file that holds the code."""
    parts = vars(target).values() if inspect.isclass(target) else [target]
    codes = [inspect.unwrap(each).__code__ for each in parts if inspect.isfunction(each)]
    files = [code.co_filename for code in codes] or [sys.modules[target.__module__].__file__]
    return any(OPERATOR_FILES.search(each.replace("\\", "/")) for each in files)


def methods_of(cls):
    """Each public method and property that gluonjax gives the class, and how it is called."""
    for name, member in inspect.getmembers_static(cls):
        member = getattr(member, "__func__", member)
        is_code = inspect.isfunction(member) or isinstance(member, property | functools.cached_property)
        owner = next(base for base in cls.__mro__ if name in vars(base)) if is_code else None
        if is_code and not name.startswith("_") and is_ours(owner) and not is_about_operators(owner):
            yield name, owner


def lacks_of_method(cls, name):
    """An override may leave to the docstrings above it whatever they explain."""
    texts = [getattr(base, name).__doc__ for base in cls.__mro__ if name in vars(base) and is_ours(base)]
    found = [faults(getattr(cls, name), text) for text in texts if text] or [["a docstring"]]
    if name in CALLS and not texts[0] and found != [["a docstring"]]:
        return []
    return [each for each in found[0] if all(each in other for other in found)]


def incomplete_docstrings():
    found = {}
    for module, name, target in reference.entries():
        if is_about_operators(target):
            continue
        found[f"{module}.{name}"] = faults(target, target.__doc__)
        for method, owner in methods_of(target) if inspect.isclass(target) else ():
            found[f"{owner.__module__}.{owner.__name__}.{method}"] = lacks_of_method(target, method)
    return {name: lacks for name, lacks in found.items() if lacks}


def test_every_docstring_outside_the_operators_explains_each_argument():
    assert incomplete_docstrings() == {}


def test_a_missing_docstring_and_a_missing_argument_are_found(monkeypatch):
    monkeypatch.setattr(gluon.nn.Dense, "__doc__", gluon.nn.Dense.__doc__.replace("use_bias:", "biased:"))
    monkeypatch.setattr(gluon.Trainer.step, "__doc__", None)
    monkeypatch.setattr(gluon.utils.split_data, "__doc__", "Splits `data`. It has a batch_axis.")
    found = {name.rpartition(".")[2]: lacks for name, lacks in incomplete_docstrings().items()}
    assert found["Dense"] == ["use_bias"]
    assert found["step"] == ["a docstring"]
    assert found["split_data"] == ["num_slice", "batch_axis", "even_split"]


@pytest.mark.parametrize(
    ("iterator", "groups"),
    [
        (mx.io.ImageRecordIter, [images.Reading, images.Geometry, images.Colors, images.Normalization]),
        (
            mx.io.ImageDetRecordIter,
            [boxes.BoxReading, boxes.Framing, boxes.Jitter, boxes.Cropping, boxes.Scaling],
        ),
    ],
)
def test_the_record_iterators_explain_the_keywords_that_their_signatures_hide(iterator, groups):
    keywords = {field.name for group in groups for field in dataclasses.fields(group)}
    assert len(keywords) > 40
    assert keywords - explained(iterator.__doc__) == set()


MOST_USED = """
    autograd.grad autograd.record gluon.Block gluon.HybridBlock gluon.Parameter
    gluon.SymbolBlock gluon.Trainer gluon.Trainer.compile gluon.data.ArrayDataset gluon.data.DataLoader
    gluon.data.vision.transforms.Compose gluon.data.vision.transforms.ToTensor gluon.loss.L2Loss
    gluon.loss.SigmoidBCELoss gluon.loss.SoftmaxCrossEntropyLoss gluon.model_zoo.vision.get_model
    gluon.nn.Activation gluon.nn.BatchNorm gluon.nn.Conv2D gluon.nn.Dense gluon.nn.Dropout gluon.nn.Embedding
    gluon.nn.HybridSequential gluon.nn.LayerNorm gluon.nn.MaxPool2D gluon.nn.Sequential gluon.rnn.GRU
    gluon.rnn.LSTM gluon.rnn.LSTMCell gluon.utils.split_and_load init.Normal init.Xavier io.NDArrayIter
    lr_scheduler.CosineScheduler lr_scheduler.FactorScheduler metric.Accuracy mod.Module optimizer.Adam
    optimizer.SGD
"""


def test_the_most_used_names_have_examples():
    targets = {path: functools.reduce(getattr, path.split("."), mx) for path in MOST_USED.split()}
    assert [path for path, target in targets.items() if ">>>" not in target.__doc__] == []


def test_doctest_finds_every_example():
    """It looks only in the module that `__module__` names, and `publish` changes that of a class alone."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("gluonjax")]
    found = {test.docstring for module in modules for test in doctest.DocTestFinder().find(module)}
    texts = {}
    for _, name, target in reference.entries():
        if not is_about_operators(target):
            texts[name] = target.__doc__
            for method, owner in methods_of(target) if inspect.isclass(target) else ():
                texts[f"{owner.__name__}.{method}"] = getattr(owner, method).__doc__
    assert [name for name, text in texts.items() if ">>>" in (text or "") and text not in found] == []
