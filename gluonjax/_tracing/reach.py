"""Finding the Python variables and attributes that a function may read or write.

The search reads code and runs none. It starts at a function, and follows its closure, the globals that it
names, and of each object that it meets the attributes and methods whose names some code so far has used.
So it may find more than a call uses, which costs a trace and never a result.
"""

import builtins
import datetime
import dis
import enum
import functools
import os
import random
import re
import sys
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from types import BuiltinMethodType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from gluonjax._core.errors import Origin
from gluonjax._runtime.handle import Handle, leaf_of
from gluonjax._tracing.containers import MISSING, SEQUENCES, Field, Path, attributes, entries, put

SCALARS = (type(None), bool, int, float, complex, str, bytes, np.generic)
GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
LONG = 1024
"""The items of a longer container are told apart by their identity, and not looked into."""

_LIBRARIES = {*sys.stdlib_module_names, "gluonjax", "jax", "jaxlib", "numpy", "optax"} - {"__main__"}
_MODULES_WITH_STATE = {"numpy", "numpy.random", "random", "time", "datetime", "os", "secrets"}
_CLOCKS = (time.time, time.time_ns, time.monotonic, time.perf_counter, time.process_time, datetime.datetime)
_UNREPEATABLE = (*_CLOCKS, os.urandom, np.random.default_rng, random.SystemRandom, *GENERATORS)
_BOOKKEEPING_OF_A_CELL = {"_counter", "_init_counter", "_active"}
"""A recurrent cell changes these itself, to name its nodes and to say who compiles it."""
_NOT_RUN_BY_A_CALL = {"__init__", "__repr__", "__str__", "__getstate__", "__setstate__", "__del__"}
_NOT_RUN_BY_A_CALL |= {"__annotate__", "__annotate_func__"}  # from Python 3.14, annotations are functions
_BY_STRING = {"getattr", "hasattr", "setattr", "vars"}
_LITERAL_NAME = re.compile(r"LOAD_CONST (LOAD_\w*(CONST|_INT)\w* )?(PRE)?CALL\b")
"""The instructions for a name that is written out, perhaps a constant default, and the call."""
_IMMUTABLE_TYPE = 1 << 8
_HOOKS = ("_forward_pre_hooks", "_forward_hooks")


class BlockEdits:
    """Blocks report each assignment and each hook, so that a call need not look at every layer's settings."""

    latest = object()

    @staticmethod
    def note() -> None:
        BlockEdits.latest = object()


class Reported(enum.Enum):
    """Which changes of a place come with a new `BlockEdits.latest`."""

    NOTHING = enum.auto()
    ASSIGNMENTS = enum.auto()
    ALL = enum.auto()


class Place(NamedTuple):
    """A variable of a closure, a global or an attribute."""

    name: str
    read: Callable[[], Any]
    write: Callable[[Any], None]
    is_users: bool = True
    """If not, it is inside a library's object, and only that library's code uses it."""
    reported: Reported = Reported.NOTHING

    @property
    def is_of_a_layer(self) -> bool:
        """A built-in layer knows of tracing, and minds its own counts and masks."""
        return self.reported is Reported.ASSIGNMENTS


class _Names(NamedTuple):
    """What a function's code mentions, that of its inner functions too."""

    globals: frozenset[str]
    attributes: frozenset[str]
    imports: frozenset[str]
    asked: frozenset[str]
    """The strings that `getattr` and its relatives may be given."""
    picked: frozenset[str]
    """The variables from which those functions take an attribute whose name is computed."""
    lines: Mapping[str, Origin]


def _picked(following: Sequence[dis.Instruction]) -> list[str]:
    """The variable whose attribute is asked for, given what follows `getattr`, unless a literal names it."""
    holder, *rest = following
    if isinstance(holder.argval, tuple) and holder.argval:  # from Python 3.13, one loads two variables
        return [str(holder.argval[0])]
    is_literal = _LITERAL_NAME.match(" ".join(each.opname for each in rest))
    return [] if is_literal else [str(holder.argval)]


@functools.lru_cache(maxsize=1024)
def _names(code: CodeType) -> _Names:
    """Only the families of instructions matter here, and they are the same in every version of Python."""
    codes, lines, strings, picked = [code], dict[str, Origin](), set[str](), set[str]()
    found: dict[str, set[str]] = {"GLOBAL": set(), "_ATTR": set(), "_METHOD": set(), "IMPORT_": set()}
    for each in codes:
        codes += [constant for constant in each.co_consts if isinstance(constant, CodeType)]
        strings.update(c for c in each.co_consts if isinstance(c, str) and c.isidentifier())
        instructions = list(dis.get_instructions(each))
        for at, instruction in enumerate(instructions):
            line = (instruction.positions and instruction.positions.lineno) or each.co_firstlineno
            for name in instruction.argval if isinstance(instruction.argval, tuple) else [instruction.argval]:
                if isinstance(name, str):
                    lines.setdefault(name, Origin(None, each.co_filename, line, each.co_qualname))
            for family, names in found.items():
                names.update(
                    [instruction.argval] * (family in instruction.opname and bool(instruction.argrepr))
                )
            if "GLOBAL" in instruction.opname and instruction.argval in _BY_STRING:
                picked.update(_picked(instructions[at + 1 : at + 5]))
    asked = frozenset(strings if found["GLOBAL"] & _BY_STRING else ())
    named = asked.union(found["_ATTR"], found["_METHOD"], found["IMPORT_"])
    return _Names(
        frozenset(found["GLOBAL"]), named, frozenset(found["IMPORT_"]), asked, frozenset(picked), lines
    )


def _package(module: Any) -> str:
    return str(module).partition(".")[0]


@functools.lru_cache(maxsize=1024)
def is_users(module_name: Any) -> bool:
    """An installed package counts as the user's code where it is written with gluonjax."""
    module = sys.modules.get(module_name)
    path = str(getattr(module, "__file__", ""))
    if "site-packages" in path or "dist-packages" in path:
        return _package(module_name) not in _LIBRARIES and _uses_gluonjax(module)
    # A file of the user's may have the name of a standard module, such as `test` or `code`.
    is_own_file = path.endswith(".py") and not path.startswith(
        (sys.base_prefix, os.path.dirname(os.__file__))
    )
    return _package(module_name) not in _LIBRARIES or (is_own_file and module_name in sys.stdlib_module_names)


def is_users_class(kind: type) -> bool:
    if kind.__module__ == "builtins":  # so is a class that `exec` made, which unlike Python's own is mutable
        return not kind.__flags__ & _IMMUTABLE_TYPE
    return is_users(kind.__module__)


@functools.lru_cache(maxsize=1024)
def _uses_gluonjax(module: ModuleType) -> bool:
    values = [each for each in vars(module).values() if isinstance(each, ModuleType | type | FunctionType)]
    homes = (each.__name__ if isinstance(each, ModuleType) else each.__module__ for each in values)
    return any(_package(home) == "gluonjax" for home in homes)


def is_block(value: Any) -> bool:
    return hasattr(type(value), "_clear_cached_op")


def is_part_of_a_model(value: Any) -> bool:
    """A block or a parameter. A block that is given another of these clears its traces itself."""
    return is_block(value) or hasattr(type(value), "_finish_deferred_init")


@functools.lru_cache(maxsize=512)
def _read_by_layer(kind: type) -> frozenset[str]:
    """The attributes that a built-in layer's own methods use."""
    methods = [each for name, each in vars(kind).items() if name not in _NOT_RUN_BY_A_CALL]
    own = [m for m in methods if isinstance(m, FunctionType) and "._blocks." not in m.__module__]
    return frozenset().union(*(_names(method.__code__).attributes for method in own)) - {"_children"}


def is_bundle(value: Any) -> bool:
    """A dataclass of nothing but arrays. Like a tuple, it is known by what it holds and not by identity."""
    if not hasattr(type(value), "__dataclass_fields__") or callable(value):
        return False
    return all(
        isinstance(each, Handle) and leaf_of(each) is None for each in attributes(value).values() or [0]
    )


def parts(value: Any, path: Path = (), outer: tuple[int, ...] = ()) -> Iterator[tuple[Path, Any]]:
    """A value and all that is within its lists, tuples and dicts, each with the keys that lead to it."""
    yield path, value
    is_short = isinstance(value, (*SEQUENCES, dict)) and len(value) <= LONG
    if (is_short and id(value) not in outer) or is_bundle(value):
        for key, item in entries(value).items():
            yield from parts(item, (*path, key), (*outer, id(value)))


def _contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def _property(holder: Any, name: str) -> Any:
    try:
        return getattr(holder, name)
    except Exception:  # the traced code may never ask for it
        return MISSING


class Reach:
    """The places that calling `root` on arguments with these `constants` may use."""

    def __init__(self, root: Any, constants: Iterable[Any]) -> None:
        self.places: list[Place] = []
        self.sources: dict[int, tuple[Any, str]] = {}
        """The generators of random numbers and the iterators, each with the name that it was found by."""
        self.is_repeatable = True
        """Whether the code keeps away from clocks, and from whatever else no guard can see."""
        self.lines: dict[str, Origin] = {}
        """Where the code first uses each name."""
        self._root, self._named = root, set[str]()
        self._seen: dict[Any, Any] = {}
        self._waiting: list[dict[str, Callable[[], object]]] = []
        """For each object, what to do about an attribute once some code names it."""
        self._objects: list[tuple[Any, frozenset[str]]] = []
        """The objects that were met, with the attributes that they had."""
        self._picked: set[int] = set()
        """The ids of those from which the code picks attributes by computed names."""
        self._asked, self._strings = set[str](), set[str]()
        self._computes_names = False
        self._queue: list[tuple[Any, str]] = [(root, "self"), *((each, "an argument") for each in constants)]
        while self._queue:
            while self._queue:
                self._visit(*self._queue.pop())
            self._named |= self._strings if self._computes_names else set()
            for actions in self._waiting:
                for name in sorted(actions.keys() & self._named):
                    actions.pop(name)()
        self._watch_absent_attributes()
        self._waiting.clear()  # they refer back to this, and would keep a block until a collection

    def _watch_absent_attributes(self) -> None:
        """Those that `getattr` or `hasattr` may look for, and that the user may set later."""
        for holder, known in self._objects if self._asked else ():
            kind = type(holder)
            if not hasattr(kind, "__getattr__") and _package(kind.__module__) != "gluonjax":
                for name in sorted(self._asked - known):
                    if not hasattr(kind, name):
                        self._watch(holder, name)

    def new_places(self) -> list[Place]:
        """The attributes that the code has added to objects since the search."""
        return [
            self._attribute(holder, name)
            for holder, known in self._objects
            for name in attributes(holder).keys() - known
            if name in self._named or (id(holder) in self._picked and not name.startswith("_"))
            if (id(holder), name) not in self._seen
        ]

    def _is_new(self, key: Any, value: Any) -> bool:
        is_new = key not in self._seen
        self._seen[key] = value  # kept, so that no other object gets its id
        return is_new

    def _add(self, place: Place) -> None:
        self.places.append(place)
        self._queue.append((place.read(), place.name.rpartition(".")[2]))

    def _add_constant(self, name: str, value: Any) -> None:
        """A value that cannot be replaced, though what it holds can."""
        if not isinstance(value, SCALARS):
            self._add(Place(name, lambda: value, lambda _: None))

    def _attribute(self, holder: Any, name: str, is_users: bool = True, get: Any = getattr) -> Place:
        label = holder.__name__ if isinstance(holder, type | ModuleType) else type(holder).__name__
        reported = Reported.NOTHING
        if is_block(holder) and get is getattr and (name in _HOOKS or not is_users):
            reported = Reported.ALL if name in _HOOKS else Reported.ASSIGNMENTS
        if holder is self._root and is_block(holder):  # a block holds its traces, which must not hold it
            holder = weakref.proxy(holder)
        read = partial(getattr, holder, name, MISSING) if get is getattr else partial(get, holder, name)
        return Place(f"{label}.{name}", read, partial(put, holder, Field(name)), is_users, reported)

    def _watch(self, holder: Any, name: str, is_users: bool = True, get: Any = getattr) -> None:
        if name in _BOOKKEEPING_OF_A_CELL and hasattr(type(holder), "state_info"):
            return
        if self._is_new((id(holder), name), holder):
            place = self._attribute(holder, name, is_users, get)
            if is_block(holder) and is_part_of_a_model(value := place.read()) and name in vars(holder):
                self._queue += [(value, name)] * is_block(value)
            else:
                self._add(place)

    def _visit(self, value: Any, name: str) -> None:
        if isinstance(value, str):
            self._strings.add(value)
        if isinstance(value, (*SCALARS, Handle, np.ndarray)) or not self._is_new(id(value), value):
            return
        if any(value is each for each in _UNREPEATABLE) or isinstance(value, random.SystemRandom):
            self.is_repeatable = False
        elif value is os.getenv:
            self._queue.append((os.environ, name))
        elif isinstance(value, FunctionType):
            self._function(value)
        elif isinstance(value, MethodType | BuiltinMethodType):
            self._method(value, name)
        elif isinstance(value, ModuleType):
            self._module(value)
        elif isinstance(value, type):
            self._class(value, value)
        elif is_bundle(value):
            self._class(type(value), value)
        elif isinstance(value, partial):
            self._watch(value, "args")
            for keyword, given in value.keywords.items():
                self._add_constant(keyword, given)
            self._queue.append((value.func, name))
        else:
            if isinstance(value, (*SEQUENCES, dict)) and len(value) <= LONG:
                self._queue += [(item, name) for item in entries(value).values()]
            if isinstance(value, (*GENERATORS, Iterator)):
                self.sources[id(value)] = value, name
            if type(value).__module__ != "builtins" or is_users_class(type(value)):
                self._object(value)

    def _method(self, method: Any, name: str) -> None:
        owner = method.__self__
        self._queue.append((getattr(method, "__func__", None), name))
        if isinstance(owner, (*SEQUENCES, dict)) or is_bundle(owner):
            self._add_constant(name, owner)
        if not isinstance(owner, ModuleType):
            self._named.add(method.__name__)
            self._queue.append((owner, name))

    def _function(self, function: FunctionType) -> None:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        if not is_users(function.__globals__.get("__name__")):  # it may still wrap the user's code
            self._queue += [(each, "") for each in map(_contents, cells.values()) if callable(each)]
            return
        names, scope = _names(function.__code__), function.__globals__
        self._named |= names.attributes
        self._asked |= names.asked
        self._computes_names |= bool(names.picked)
        for name in sorted(names.picked):
            self._watch_all(_contents(cells[name]) if name in cells else scope.get(name))
        self.lines = {**names.lines, **self.lines}
        self._queue += [(sys.modules.get(name), name) for name in names.imports]
        for name, cell in cells.items():
            if name != "__class__" and self._is_new(id(cell), cell):
                self._add(Place(name, partial(_contents, cell), partial(put, cell, Field("cell_contents"))))
        for name in sorted(names.globals):
            is_built_in = name not in scope and hasattr(builtins, name)
            if not is_built_in and self._is_new((id(scope), name), scope):
                self._add(Place(name, partial(scope.get, name, MISSING), partial(put, scope, name)))
        positional = function.__code__.co_varnames[: function.__code__.co_argcount]
        defaults = zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False)
        for name, default in [*defaults, *(function.__kwdefaults__ or {}).items()]:
            self._add_constant(name, default)
        self._await_names(vars(function), partial(self._watch, function))

    def _await_names(self, names: Iterable[str], act: Callable[[str], object]) -> None:
        self._waiting.append({name: partial(act, name) for name in list(names)})

    def _module(self, module: ModuleType) -> None:
        scope = vars(module)
        if is_users(module.__name__):
            self._await_names(scope, partial(self._watch, module))
        elif module.__name__ in _MODULES_WITH_STATE:
            self._await_names(scope, lambda name: self._queue.append((scope[name], name)))

    def _class(self, kind: type, holder: Any) -> None:
        """Follow the user's methods, for a class or for an instance of it."""
        own = [each for each in kind.__mro__ if is_users_class(each)]
        inherited = {name for each in kind.__mro__ if own and each not in own for name in vars(each)}
        skipped = _NOT_RUN_BY_A_CALL - (
            {"__init__"} if holder is kind and not hasattr(kind, "_clear_cached_op") else set()
        )
        for base in own:
            members = {name: each for name, each in vars(base).items() if name not in skipped}
            for name, member in members.items():
                if isinstance(member, FunctionType) and (name.startswith("__") or name in inherited):
                    self._member(base, holder, name)  # Python or a library calls it
            plain = [name for name in members if not name.startswith("__")]
            self._await_names(plain, partial(self._member, base, holder))

    def _watch_all(self, holder: Any) -> None:
        """The public attributes and their number, where the code picks among them by computed names."""
        if id(holder) in self._picked or isinstance(holder, (*SCALARS, Handle, type, ModuleType)):
            return
        self._picked.add(id(holder))
        for name in [name for name in attributes(holder) if not name.startswith("_")]:
            self._watch(holder, name)
        self.places.append(self._attribute(holder, "__dict__", False, lambda it, _: len(getattr(it, _, ()))))

    def _member(self, base: type, holder: Any, name: str) -> None:
        member = vars(base)[name]
        if isinstance(member, FunctionType):
            self._watch(base, name)
            picks = _names(member.__code__).picked.intersection(member.__code__.co_varnames[:1])
            if picks and member.__module__ != "dataclasses":  # whose `__replace__` only copies the fields
                self._watch_all(holder)
        elif isinstance(member, property):
            self._queue += [(member.fget, name), (member.fset, name)]
        elif isinstance(member, staticmethod | classmethod):
            self._queue += [(member.__func__, name), (base, name)][: 1 + isinstance(member, classmethod)]
        elif isinstance(member, functools.cached_property):
            self._queue.append((member.func, name))
        elif not hasattr(type(member), "__get__"):
            self._watch(holder, name)

    def _object(self, value: Any) -> None:
        kind, own = type(value), attributes(value)
        self._queue.append((own.get("__wrapped__"), ""))
        self._await_names(own, partial(self._watch, value))
        self._class(kind, value)
        self._objects.append((value, frozenset(own)))
        if is_block(value):
            self._block(value, own)
        elif not is_users_class(kind) and not is_part_of_a_model(value):
            self._foreign(value, own)

    def _block(self, block: Any, own: Mapping[str, Any]) -> None:
        self._queue += [(child, name) for name, child in block._children.items()]
        for base in type(block).__mro__:
            if _package(base.__module__) == "gluonjax":
                for name in sorted(_read_by_layer(base) & own.keys()):
                    self._watch(block, name, is_users=name in self._named)
        for name in own:  # a method that was replaced on this one block
            if isinstance(getattr(type(block), name, None), FunctionType):
                self._watch(block, name)
        for name in _HOOKS * (block is not self._root):
            self._watch(block, name)

    def _foreign(self, value: Any, own: Mapping[str, Any]) -> None:
        """A library's code is not read, so a call of its method counts as reading all of the object."""

        def watch_all(_: str = "") -> None:
            for name in own:
                if self._is_new((id(value), name), value):
                    self.places.append(self._attribute(value, name, is_users=False))

        is_ours = _package(type(value).__module__) == "gluonjax"
        members = {name: each for base in type(value).__mro__[::-1] for name, each in vars(base).items()}
        properties = [name for name, each in members.items() if isinstance(each, property)]
        self._await_names(properties * is_ours, partial(self._watch, value, is_users=False, get=_property))
        if callable(value) or isinstance(value, Mapping | Sequence):
            watch_all()
        used = [name for name, each in members.items() if isinstance(each, FunctionType | property)]
        self._await_names(set(used) - set(properties * is_ours), watch_all)
