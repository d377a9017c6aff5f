"""Writes the `.pyi` files of the namespaces that are filled in at run time: `make stubs`.

A function that a checker can read in its own file is imported from there. Any other is spelled out, with its
signature and the first line of its docstring.
"""

import importlib
import inspect
import re
import sys
import typing
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import gluonjax
from gluonjax._frontend.functions import public_attributes
from gluonjax._ops import Operator
from gluonjax._ops import attributes as kinds

ROOT = Path(gluonjax.__file__).parent.parent

NAMESPACES = {
    **{
        f"{front}{name}": base and f"{front}{base}"
        for front in ("ndarray", "symbol")
        for name, base in {
            "": ".op",
            ".sparse": ".op",
            **dict.fromkeys([".contrib", ".image", ".linalg", ".op", ".random"], ""),
        }.items()
    },
    **dict.fromkeys(["numpy", "numpy.linalg", "numpy.random"], ""),
    **dict.fromkeys(["numpy_extension", "numpy_extension.image", "numpy_extension.random"], ""),
    "random": "ndarray.random",
}
"""Each module that gets a stub, and the one from which it takes over what is the same in both."""
MIRRORS = {
    "contrib.ndarray": "ndarray.contrib",
    "contrib.symbol": "symbol.contrib",
    **{f"{front}.{name}": name for front in ("ndarray", "symbol") for name in ("numpy", "numpy_extension")},
}
"""Modules that only show another."""
CLASSES = {"_frontend.methods": "ArrayMethods", "numpy._methods": "NumPyMethods"}
"""The base classes whose methods are added at run time."""

_HEADER = """\
# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
"""
_IMPORTS = """\
from collections.abc import Iterator, Sequence
from typing import Any, Self, SupportsFloat, SupportsIndex
from gluonjax.ndarray.ndarray import NDArray
from gluonjax.symbol.symbol import Symbol
"""
_PLAIN_TYPES = {"Any", "None", "Self", "Sequence", "Iterator", "bool", "float", "int", "list", "str", "tuple"}
_ATTRIBUTE_TYPES = {
    bool: "bool",
    str: "str",
    int: "SupportsIndex",
    float: "SupportsFloat",
    kinds.Real: "SupportsFloat",
    kinds.Scalar: "SupportsFloat",
    kinds.Ints: "SupportsIndex | Sequence[SupportsIndex]",
}
_ARITHMETIC = re.compile(r"__[ri]?(add|sub|mul|truediv|floordiv|mod|pow|matmul|neg|abs|[gl][te])__")


def _module(name: str) -> ModuleType:
    return importlib.import_module(f"gluonjax.{name}")


def _path(name: str) -> Path:
    stem = ROOT.joinpath("gluonjax", *name.split("."))
    return stem / "__init__.pyi" if stem.is_dir() else stem.with_suffix(".pyi")


def _annotation(annotation: Any) -> str:
    """The annotation if it needs no import, and else Any."""
    if annotation is inspect.Parameter.empty:
        return "Any"
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    text = re.sub(r"typing\.|collections\.abc\.", "", text)
    return text if set(re.findall(r"\w+", text)) <= _PLAIN_TYPES else "Any"


def _attribute_type(op: Operator, name: str) -> str:
    annotation = inspect.signature(op.function).parameters[name].annotation
    members = typing.get_args(annotation)
    core = members[0] if type(None) in members else annotation
    text = "str" if typing.get_origin(core) is typing.Literal else _ATTRIBUTE_TYPES.get(core, "Any")
    attribute = op.attributes[name]
    takes_none = attribute.optional or isinstance(attribute.default, tuple)
    return f"{text} | None" if takes_none and text != "Any" else text


def _operator_of(function: Any) -> Operator | None:
    """The operator from which a front end made this function."""
    if not hasattr(function, "__signature__"):
        return None
    found = inspect.getclosurevars(inspect.unwrap(function)).nonlocals.get("op")
    return found if isinstance(found, Operator) else None


class _Text(str):
    """A signature shows it without quotes."""

    def __repr__(self) -> str:
        return str(self)


def _default(value: Any) -> Any:
    if value is inspect.Parameter.empty:
        return value
    is_literal = value is None or type(value) in (bool, int, float, str)
    return value if is_literal else _Text("...")


def _definition(name: str, function: Any, array: str = "Any", result: str | None = None) -> str:
    """`array` is the class of the namespace's arrays, or Any if its functions serve both."""
    signature, op = inspect.signature(function), _operator_of(function)
    types = {key: _annotation(each.annotation) for key, each in signature.parameters.items()}
    keywords: list[str] = []
    if op is not None and array != "Any":
        types |= dict.fromkeys(op.inputs, f"{array} | None") | {"arrays": array}
        types |= {key: _attribute_type(op, key) for key in public_attributes(op)}
        result = array if op.outputs is None else "Any"
        keywords = [*op.hints, *["num_args"] * op.variadic]
    if function.__code__.co_name == "with_device":
        keywords = ["device"]

    Parameter = inspect.Parameter
    parameters = list(signature.parameters.values())
    parameters += [
        Parameter(key, Parameter.KEYWORD_ONLY, default=None) for key in keywords if key not in types
    ]
    # Symbols take the user's attributes as keywords, `npx` the names of both releases, and Custom any.
    if (op is not None and array != "NDArray") or name == "Custom":
        parameters.append(Parameter("kwargs", Parameter.VAR_KEYWORD))
    typed = [
        each.replace(
            annotation=each.empty if each.name == "self" else _Text(types.get(each.name, "Any")),
            default=_default(each.default),
        )
        for each in sorted(parameters, key=lambda each: each.kind)
    ]
    head = f"def {name}{inspect.Signature(typed)} -> {result or _annotation(signature.return_annotation)}:"
    summary = "" if name.startswith("_") else (inspect.getdoc(function) or "").partition("\n")[0]
    return f'{head}\n    """{summary}"""' if summary else f"{head} ..."


def _home(value: Any) -> tuple[str, str] | None:
    """The module without a stub in which a checker finds this class or function, and its name there."""
    if inspect.isfunction(value):
        name, names = value.__code__.co_qualname, [value.__globals__["__name__"]]
    else:  # `publish` has given classes their public paths
        own = (each for each in vars(value).values() if inspect.isfunction(each))
        name, names = value.__name__, [*(each.__globals__["__name__"] for each in own), value.__module__]
    for module in names:
        if (
            module.removeprefix("gluonjax.") not in NAMESPACES
            and getattr(sys.modules[module], name, 0) is value
        ):
            return module, name
    return None


def _entry(module: ModuleType, name: str, value: Any, array: str) -> str:
    if inspect.ismodule(value):
        parent, _, own = value.__name__.rpartition(".")
        return (
            f"from . import {name} as {name}" if (parent, own) == (module.__name__, name) else f"{name}: Any"
        )
    if type(value) is float:
        return f"{name}: float"
    # Installing the `mxnet` alias moves some classes there.
    if not (getattr(value, "__module__", None) or "").startswith(("gluonjax", "mxnet")):
        if inspect.isclass(value) and value.__name__ == name:
            return f"from {value.__module__} import {name} as {name}"
        return f"{name}: Any"
    home = _home(value)
    if home is None:
        return _definition(name, value, array)
    if home[1] == name:
        return f"from {home[0]} import {name} as {name}"
    return f"from {home[0]} import {home[1]} as _{name}\n{name} = _{name}"


def public_names(module: ModuleType) -> dict[str, Any]:
    """What a namespace offers: its `__all__`, or else all but the helpers that it imports for itself."""
    if hasattr(module, "__all__"):
        return {name: getattr(module, name) for name in module.__all__}
    helpers = {"TYPE_CHECKING", "Any", "numbers"}
    # These appear in their package only once something has imported them.
    helpers |= {"np", "npx", "numpy", "numpy_extension"}
    return {name: each for name, each in vars(module).items() if name[0] != "_" and name not in helpers}


def _namespace(name: str, base: str) -> Iterator[str]:
    module = _module(name)
    array = {"ndarray": "NDArray", "random": "NDArray", "symbol": "Symbol"}.get(name.split(".")[0], "Any")
    inherited = public_names(_module(base)) if base else {}
    own = {key: each for key, each in public_names(module).items() if inherited.get(key, ...) is not each}
    for key in sorted(own):
        yield _entry(module, key, own[key], array)
    if name in ("ndarray", "symbol"):
        yield "from . import numpy as numpy, numpy_extension as numpy_extension"
        yield "np = numpy\nnpx = numpy_extension\n_internal: Any"
    # Checkers disagree on which of two definitions wins, so a name that is redefined is not imported.
    if own.keys() & inherited.keys():
        yield from (f"from gluonjax.{base} import {key} as {key}" for key in sorted(inherited.keys() - own))
    elif base:
        yield f"from gluonjax.{base} import *"


def _class(name: str, title: str) -> Iterator[str]:
    cls = getattr(_module(name), title)
    (base,) = cls.__bases__
    yield f"from {base.__module__} import {base.__name__}"
    yield f"class {title}({base.__name__}):"
    for key, member in sorted(vars(cls).items()):
        if isinstance(member, property):
            lines = "@property\n" + _definition(
                key, member.fget, result="Self" if key in ("T", "mT") else None
            )
        elif inspect.isfunction(member) and (not key.startswith("_") or key.endswith("__")):
            lines = _definition(key, _as_method(member), result="Self" if _gives_an_array(key) else None)
        else:
            continue
        yield "    " + lines.replace("\n", "\n    ")


def _as_method(function: Any) -> Any:
    """A function of `np` that serves as a method has another name for `self`."""
    first, *rest = (signature := inspect.signature(function)).parameters.values()

    def method() -> None: ...

    renamed = signature.replace(parameters=[first.replace(name="self"), *rest])
    vars(method).update(__signature__=renamed)
    method.__doc__ = function.__doc__
    return method


def _gives_an_array(name: str) -> bool:
    if name.startswith("__"):
        return bool(_ARITHMETIC.fullmatch(name))
    return name not in ("nonzero", "split", "split_v2", "topk")


def _file(lines: list[str]) -> str:
    """The text, with those of the usual imports that it needs and does not have."""
    body = "\n".join(lines) + "\n"
    code = re.sub(r'""".*"""', "", body)
    needed = []
    for line in _IMPORTS.splitlines():
        source, _, names = line.partition(" import ")
        used = [n for n in names.split(", ") if re.search(rf"\b{n}\b", code) and f" {n} as {n}\n" not in code]
        needed += [f"{source} import {', '.join(used)}\n"] if used else []
    return _HEADER + "".join(needed) + body


def stubs() -> dict[Path, str]:
    """The text of every stub, by its path."""
    files = {name: list(_namespace(name, base)) for name, base in NAMESPACES.items()}
    files |= {name: [f"from gluonjax.{shown} import *"] for name, shown in MIRRORS.items()}
    files |= {name: list(_class(name, title)) for name, title in CLASSES.items()}
    return {_path(name): _file(lines) for name, lines in files.items()}


if __name__ == "__main__":
    for path, text in stubs().items():
        path.write_text(text)
