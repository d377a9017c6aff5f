"""Making `nd.X` and `sym.X` from the operator table."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

from gluonjax._core.errors import BadArgument, MXNetError, located
from gluonjax._core.public import with_arguments
from gluonjax._ops import OPERATORS, Operator
from gluonjax._ops.absent import ABSENT
from gluonjax._ops.custom import custom_operator
from gluonjax._runtime.handle import Handle

Function = Callable[..., Any]
_SUPPLIED_BY_THE_COMPILER = ("training", "broadcast")
_NAMESPACES = {f"_{space}_": space for space in ("contrib", "image", "linalg", "random", "sparse")}
_NUMPY_MODULES = {
    "np": "numpy",
    "numpy": "numpy",
    "npx": "numpy_extension",
    "numpy_extension": "numpy_extension",
}
"""These are imported on first use."""

# The docstrings' entries for the keywords that front ends add to an operator's own.
OUT = "out: an array to write the result into, which is then returned. For several outputs, a list."
NAME = "name: the name of the node in a graph. On arrays it has no effect."
CTX = "ctx: the context of the result, by default the current one. In a graph it has no effect."
ATTR = "attr: a dict of your own attributes for the node, which `Symbol.attr` reads back as strings."


def public_attributes(op: Operator) -> list[str]:
    return [name for name in op.attributes if name not in _SUPPLIED_BY_THE_COMPILER]


def split_arguments(op: Operator, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
    """The inputs of a call, with None for absent ones. Only attributes are left in `kwargs`."""
    if op.variadic:
        if len(args) == 1 and isinstance(args[0], list | tuple):
            raise BadArgument(located(f"{op.name} takes arrays one by one: write f(*arrays)."))
        return list(args)
    count = len(op.inputs)
    inputs = list(args[:count])
    if len(args) != count:
        inputs += [kwargs.pop(name, None) for name in op.inputs[len(args) :]]
        names = public_attributes(op)
        if len(args) > count + len(names):
            raise TypeError(f"{op.name} takes at most {count + len(names)} positional arguments.")
        for name, value in zip(names, args[count:], strict=False):
            if name in kwargs:
                raise TypeError(f"{op.name} got multiple values for argument {name!r}.")
            kwargs[name] = value
    return inputs


def not_an_array(op: Operator, position: int, value: Any, expected: str) -> str:
    name = op.inputs[position] if position < len(op.inputs) else f"number {position}"
    advice = " Convert it with nd.array()." if hasattr(value, "__array__") else ""
    advice = "" if isinstance(value, Handle) else advice
    found = type(value).__name__
    return located(f"{op.name}: argument {name} must have {expected} type, not {found}.{advice}")


def named(function: Function, name: str, summary: str | None) -> Function:
    """Give a function that another one made its own name and docstring."""
    function.__name__ = function.__qualname__ = name
    function.__doc__ = summary
    return function


class _LateSignature(inspect.Signature):
    """Importing makes over a thousand signatures, and few are ever read. So each is filled in only then."""

    __slots__ = ("extras", "op")
    op: Operator
    extras: Iterable[str]

    def __getattr__(self, name: str) -> Any:
        if name in inspect.Signature.__slots__:
            super().__init__(_parameters(self.op, self.extras))
        return object.__getattribute__(self, name)


def _parameters(op: Operator, extras: Iterable[str] = ()) -> list[inspect.Parameter]:
    Parameter = inspect.Parameter
    kind = Parameter.KEYWORD_ONLY if op.variadic else Parameter.POSITIONAL_OR_KEYWORD
    parameters = [Parameter(n, Parameter.POSITIONAL_OR_KEYWORD, default=None) for n in op.inputs]
    if op.variadic:
        parameters.append(Parameter("arrays", Parameter.VAR_POSITIONAL))
    for attribute in public_attributes(op):
        default = op.attributes[attribute].default
        parameters.append(Parameter(attribute, kind, default=default))
    keywords = [each for each in extras if each not in op.attributes]
    return parameters + [Parameter(each, Parameter.KEYWORD_ONLY, default=None) for each in keywords]


@lru_cache(maxsize=1024)
def _description(op: Operator) -> str:
    """Kept, because each alias in each front end asks on import."""
    hints = ", ".join(each for each in op.hints if each != "ctx" or op.inputs)
    ignored = [f"{hints}: accepted as in MXNet, and without effect."] if hints else []
    return with_arguments(inspect.getdoc(op.function), *ignored)


@lru_cache(maxsize=2048)
def _docstring(op: Operator, common: tuple[str, ...]) -> str:
    return with_arguments(_description(op), *common)


def describe(function: Function, op: Operator, name: str, extras: Mapping[str, str]) -> Function:
    """Give a generated function the name, the docstring and the signature of its operator.

    `extras` has the keywords that the front end adds, each with its entry for the docstring.
    """
    signature = vars(function)["__signature__"] = object.__new__(_LateSignature)
    signature.op, signature.extras = op, extras
    return named(function, name, _docstring(op, tuple(extras.values())))


def as_method(method: Function, op: Operator) -> Function:
    """Give a method the docstring and the signature of an operator whose first input is the array."""
    first, *rest = _parameters(op)
    own = inspect.Parameter("self", first.kind)
    others = inspect.Parameter("kwargs", inspect.Parameter.VAR_KEYWORD)
    method.__signature__ = inspect.Signature([own, *rest, others])  # type: ignore[attr-defined]
    text = _docstring(op, ("**kwargs: `out` and `name`, or on a Symbol `name` and `attr`.",))
    summary, _, details = text.partition("\n\n>>> ")[0].partition("\n\n")
    method.__doc__ = f"{summary}\n\nThe array itself is `{first.name}`.\n\n{details}"
    return method


def _custom(make: Callable[[Operator, str], Function], family: Operator) -> Function:
    """Its keywords choose the operator, which then reads the call as any other does."""

    def is_setting(key: str, value: Any) -> bool:
        return not (isinstance(value, Handle) or key in ("name", "attr", "out") or key.startswith("__"))

    def function(*args: Any, **kwargs: Any) -> Any:
        settings = {key: str(value) for key, value in kwargs.items() if is_setting(key, value)}
        op = custom_operator(settings)
        if len(args) > len(op.inputs):
            raise MXNetError(
                located(f"{op.op_type} takes the inputs {op.inputs}, but was given {len(args)}.")
            )
        return make(op, "Custom")(*args, **kwargs | settings)

    return describe(function, family, "Custom", {"name": NAME})


def generate(make: Callable[[Operator, str], Function]) -> dict[str, dict[str, Function]]:
    """A function for every name in the table, by the submodule that MXNet puts it in."""
    spaces: dict[str, dict[str, Function]] = {"op": {}, "_internal": {}}
    spaces |= {space: {} for space in _NAMESPACES.values()}
    for name, op in OPERATORS.items():
        if name.startswith("_np"):  # `mx.np` and `mx.npx` have functions of their own
            continue
        function = _custom(make, op) if name == "Custom" else make(op, name)
        spaces["_internal" if name.startswith("_") else "op"][name] = function
        for prefix, space in _NAMESPACES.items():
            if name.startswith(prefix):
                short = name.removeprefix(prefix)  # which also names its nodes
                spaces[space][short] = make(op, short)
    return spaces


_ABSENT_BY_PLACE = {("_internal", name): name for name in ABSENT}
_ABSENT_BY_PLACE |= {
    ("contrib", name.removeprefix("_contrib_")): name for name in ABSENT if "_contrib_" in name
}


def _refuse(operator: str, /, *args: Any, **kwargs: Any) -> Any:
    """Stands for an absent operator, so that importing it works and calling it says why."""
    raise MXNetError(located(f"Operator {operator} is not supported: {ABSENT[operator]}."))


def install(
    namespace: dict[str, Any], functions: Mapping[str, Function], load: Callable[[str], Any] | None = None
) -> list[str]:
    """Make `functions` real attributes of a module, under those that it defines itself. Gives their names.

    `nd` and `sym` pass `load`, which imports their submodule for `mx.np` or `mx.npx` on first use.
    """
    for name, function in functions.items():
        namespace.setdefault(name, function)
    module = namespace["__name__"]

    def missing(name: str) -> Any:
        if load is not None and name in _NUMPY_MODULES:
            namespace[name] = load(_NUMPY_MODULES[name])
            return namespace[name]
        if (absent := _ABSENT_BY_PLACE.get((module.rpartition(".")[2], name))) is not None:
            return partial(_refuse, absent)
        raise AttributeError(f"{module}.{name} is not supported: there is no such operator or function.")

    namespace["__getattr__"] = missing
    return sorted(functions)


def share_plain_functions(
    package: dict[str, Any], module: dict[str, Any], generated: Mapping[str, Any]
) -> None:
    """MXNet defines all but the generated functions beside its class, and code imports them from there."""
    for name, value in package.items():
        if inspect.isfunction(value) and not name.startswith("_") and name not in generated:
            module.setdefault(name, value)
