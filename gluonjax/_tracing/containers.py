"""Reading, rebuilding and changing the containers that arrays travel in: sequences, dicts and records."""

import contextlib
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

Path = tuple[Any, ...]
MISSING: Any = type("Missing", (), {"__repr__": lambda _: "absent"})()
"""The value of a variable, an attribute or an entry that is not there."""
WHOLE = slice(None)
"""The key of all the items of a list."""
SEQUENCES = (tuple, list, deque)


class Field(str):
    """A key that names an attribute, and not an item."""

    __slots__ = ()


def attributes(value: Any) -> dict[str, Any]:
    """An object's own attributes, those in slots too. No `__getattr__` of its class is asked."""
    names = ["__dict__"]
    for kind in type(value).__mro__:
        slots = vars(kind).get("__slots__", ())
        names += [slots] if isinstance(slots, str) else slots
    found = {}
    for name in names:
        with contextlib.suppress(AttributeError):
            found[name] = object.__getattribute__(value, name)
    found.pop("__weakref__", None)
    own = found.pop("__dict__", {})
    return found if own is value else {**own, **found}


def entries(value: Any) -> dict[Any, Any]:
    """What a sequence, a dict or a record holds, by position, key or `Field`."""
    if isinstance(value, SEQUENCES):
        return dict(enumerate(value))
    if isinstance(value, dict):
        return dict(value.items())
    return {Field(name): each for name, each in attributes(value).items()}


def keys_and_items(value: Any) -> tuple[tuple[Any, ...], list[Any]]:
    """All that `rebuilt` needs of a record or of a dict's subclass."""
    pairs = list(entries(value).items())
    if isinstance(value, dict):
        pairs += [(Field(name), each) for name, each in attributes(value).items()]
    if isinstance(value, defaultdict):
        pairs.append((Field("default_factory"), value.default_factory))
    if getattr(type(value), "__dictoffset__", 0) and vars(value) is value:  # its items are its attributes
        pairs.append((Field("__dict__"), None))
    return tuple(key for key, _ in pairs), [item for _, item in pairs]


def rebuilt(kind: Any, keys: Sequence[Any], items: Iterable[Any]) -> Any:
    """An object of this class. Its constructor does not run, since that may take other arguments."""
    made = kind.__new__(kind)
    for key, item in zip(keys, items, strict=True):
        if type(key) is Field:
            object.__setattr__(made, key, made if key == "__dict__" else item)
        else:
            (OrderedDict if isinstance(made, OrderedDict) else dict).__setitem__(made, key, item)
    return made


def follow(value: Any, path: Path) -> Any:
    for key in path:
        value = getattr(value, key) if type(key) is Field else value[key]
    return value


def put(holder: Any, key: Any, value: Any) -> None:
    """Set an item or an attribute, or with `MISSING` remove it."""
    if key is WHOLE:
        holder.clear()
        holder.extend(value)
    elif type(key) is not Field:
        holder.pop(key, None) if value is MISSING else holder.__setitem__(key, value)
    elif value is not MISSING:
        setattr(holder, key, value)
    elif hasattr(holder, key):
        delattr(holder, key)


def differences(holder: Any, before: dict[Any, Any]) -> Iterator[tuple[Any, Any, Any]]:
    """The key, the old value and the new value of each entry that is another object than `before`."""
    now = entries(holder)
    if isinstance(holder, SEQUENCES) and len(now) != len(before):
        yield WHOLE, list(before.values()), list(now.values())
        return
    for key in before | now:
        if (old := before.get(key, MISSING)) is not (new := now.get(key, MISSING)):
            yield key, old, new
