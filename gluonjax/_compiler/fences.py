"""Keeping arithmetic as it was written.

XLA's simplifier treats floats as real numbers. It makes `1 - p + 1e-8` into `1 - p`, `x / 41` into
`x * (1 / 41)` and `log(exp(x))` into `x`, and it drops a NaN that is multiplied by a mask. Each such rule
matches two operations, so a *fence* goes between them: a choice on a condition that never holds. The
simplifier cannot see through it, and LLVM, which runs later, removes it.

Fences are part of the program, so they hold under any compiler options. Unlike optimization barriers,
they do not stop fusion. The same pass puts in the forms of `nan_safe` and `cuda`.
"""

import enum
import functools
import operator
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._compiler import cuda, nan_safe
from gluonjax._compiler.nesting import CALLS, opened, with_equations, with_inner_jaxprs
from gluonjax._core import jaxprs
from gluonjax._core.platforms import for_accelerator, lowering

_SUMS = frozenset({"add", "add_any", "sub"})
_PRODUCTS = frozenset({"mul", "integer_pow", "square"})
_ROOTS = frozenset({"sqrt", "rsqrt"})
_POWERS = _ROOTS | {"div", "exp", "exp2", "pow"}
_CAST = "convert_element_type"
_ARITHMETIC = _SUMS | _PRODUCTS | _POWERS | {"log", _CAST}
_CHOICES = frozenset({"max", "min", "clamp"})
"""Next to a reduction, jaxlib 0.10 gives these to a CPU library that drops NaN. Fences keep them out."""
_OPAQUE = frozenset({"dot_general", "conv_general_dilated"})


class Seen(enum.IntFlag):
    """What the simplifier may see in a value. To assume too much costs only a fence."""

    CONSTANT = enum.auto()
    REPEATED = enum.auto()
    """It is broadcast from fewer elements."""
    SHIFTED = enum.auto()
    """It is a sum with a constant."""
    SCALED = enum.auto()
    """It is a product with a constant."""
    PRODUCT = enum.auto()
    POWER = enum.auto()
    """It is a quotient, a root or an exponential."""
    CAST = enum.auto()
    """It is a mask, or a rounding that an accelerator would skip."""


_NOTHING, _KNOWN = Seen(0), Seen.CONSTANT | Seen.REPEATED
Sources = tuple[Seen, ...]
_rewrites: weakref.WeakKeyDictionary[Any, dict[Any, tuple[Any, Sources]]] = weakref.WeakKeyDictionary()
"""JAX lowers a function once for all its calls, provided that they share one jaxpr."""


def _unless(never: Array, value: Array) -> Array:
    return lax.select(never, lax.full_like(value, 0), value)


def _fence(value: Array) -> Array:
    return _unless(value > np.inf, value)


def _quotient(dividend: Array, divisor: Array) -> Array:
    """XLA multiplies by the reciprocal of a divisor that is repeated, so this one seems to vary."""
    dividend, divisor = jnp.broadcast_arrays(dividend, divisor)
    if dividend.size == 1:  # XLA knows the position of a lone element
        pair = (jnp.broadcast_to(each.reshape(()), 2) for each in (dividend, divisor))
        return _quotient(*pair)[0].reshape(dividend.shape)
    positions = sum(lax.broadcasted_iota("int32", divisor.shape, axis) for axis in range(divisor.ndim))
    return lax.div(dividend, _unless(jnp.equal(positions, -1), divisor))


@functools.partial(jax.jit, static_argnums=(0, 1, 2, 3, 4))
def _fenced(
    primitive: Any, params: Any, fences: tuple[bool, ...], repeats: bool, platform: str, *operands: Array
) -> Array:
    safe = [_fence(each) if fence else each for each, fence in zip(operands, fences, strict=True)]
    name, plain = primitive.name, _quotient if repeats else functools.partial(primitive.bind, **dict(params))
    if name in nan_safe.FORMS:
        form = functools.partial(nan_safe.FORMS[name], primitive, dict(params))
        return form(*safe) if platform == "cpu" else lax.platform_dependent(*safe, cuda=plain, default=form)
    if platform != "cpu" and cuda.approximates(primitive, safe[0].dtype):
        return cuda.rounded_correctly(name, plain, platform, *safe)
    return _fence(plain(*safe)) if name in _CHOICES else plain(*safe)


@functools.lru_cache(maxsize=1024)
def _call_of_fenced(static: tuple[Any, ...], avals: tuple[Any, ...], is_wide: bool) -> Any:
    (call,) = jax.make_jaxpr(functools.partial(_fenced, *static))(*avals).eqns
    return call


def _replaced(eqn: Any, fences: Iterable[Any], repeats: bool = False) -> Any:
    """The equation with fences on some operands. `repeats` says that it divides by a repeated value."""
    static = (eqn.primitive, tuple(eqn.params.items()), tuple(map(bool, fences)), repeats, lowering.platform)
    is_wide = jax.config.jax_enable_x64  # type: ignore[attr-defined, unused-ignore]
    call = _call_of_fenced(static, tuple(atom.aval for atom in eqn.invars), is_wide)
    return call.replace(invars=eqn.invars, outvars=eqn.outvars, source_info=eqn.source_info)


def _is_float(atom: Any) -> bool:
    return jnp.issubdtype(atom.aval.dtype, jnp.floating)


def _at_risk(name: str, given: Sources) -> Seen:
    """What an operation must not see in an operand."""
    if name in _SUMS:  # constants are added up, and a common factor is taken out
        shifts = Seen.SHIFTED if any(Seen.CONSTANT in each for each in given) else _NOTHING
        return shifts | (Seen.SCALED if all(Seen.SCALED in each for each in given) else _NOTHING)
    if name == _CAST:
        return Seen.CAST
    return Seen.SCALED | Seen.POWER | Seen.CAST | (Seen.PRODUCT if name in _ROOTS else _NOTHING)


def _arithmetic(eqn: Any, given: Sources) -> tuple[Any, Seen]:
    """The equation with fences on its operands, and what is seen in its result."""
    name, has_constant = eqn.primitive.name, any(Seen.CONSTANT in each for each in given)
    risk = _at_risk(name, given)
    fences = [each & risk and _is_float(atom) for atom, each in zip(eqn.invars, given, strict=True)]
    # With a constant of 0 or 1 the operation may vanish, and leave its operand in sight.
    seen = _either(each & ~risk & ~_KNOWN for each in given if has_constant or name == _CAST)
    if name in _SUMS | _PRODUCTS and has_constant:
        seen |= Seen.SHIFTED if name in _SUMS else Seen.SCALED
    if name == _CAST:
        narrows = eqn.params["new_dtype"].itemsize < eqn.invars[0].aval.dtype.itemsize
        seen |= Seen.CAST if narrows or not _is_float(eqn.invars[0]) else _NOTHING
    seen |= Seen.PRODUCT if name in _PRODUCTS else Seen.POWER if name in _POWERS else _NOTHING
    repeats = name == "div" and Seen.REPEATED in given[1]
    if widens := for_accelerator() and cuda.approximates(eqn.primitive, eqn.outvars[0].aval.dtype):
        seen |= Seen.CAST
    return _replaced(eqn, fences, repeats) if any(fences) or repeats or widens else eqn, seen


def _either(sources: Iterable[Seen]) -> Seen:
    return functools.reduce(operator.or_, sources, _NOTHING)


def _equation(eqn: Any, given: Sources) -> tuple[Any, Seen]:
    """The same for any equation but a call."""
    name = eqn.primitive.name
    shared = functools.reduce(operator.and_, given, _KNOWN)
    if name in _ARITHMETIC and _is_float(eqn.outvars[0]):
        shape = eqn.outvars[0].aval.shape
        pairs = zip(eqn.invars, given, strict=True)
        given = tuple(each if atom.aval.shape == shape else each | Seen.REPEATED for atom, each in pairs)
        eqn, seen = _arithmetic(eqn, given)
        return eqn, seen | functools.reduce(operator.and_, given, _KNOWN)
    if (name in _CHOICES or nan_safe.is_needed(eqn)) and _is_float(eqn.outvars[0]):
        return _replaced(eqn, [name in _CHOICES and Seen.CONSTANT not in each for each in given]), shared
    if name in _OPAQUE:
        return eqn, shared
    # It may only move values, or be simplified away.
    spreads = Seen.REPEATED if name == "broadcast_in_dim" else _NOTHING
    return eqn, _either(given) & ~Seen.CONSTANT | shared | spreads


def _call(eqn: Any, given: Sources) -> tuple[Any, Sources]:
    """A call with fences in its jaxprs, whose inputs are its last operands, and its results' sources."""
    if eqn.primitive.name in ("scan", "while"):  # a short loop is unrolled, so that its steps meet
        given = tuple(each | ~_KNOWN for each in given)
    found = [functools.reduce(operator.and_, given, _KNOWN)] * len(eqn.outvars)

    def rewritten(jaxpr: Any) -> Any:
        new, results = _shared(jaxpr, given[len(given) - len(opened(jaxpr).invars) :])
        for at, seen in enumerate(results[: len(found)]):
            found[at] |= seen
        return jaxpr if new is None else new

    return with_inner_jaxprs(eqn, rewritten), tuple(found)


def _shared(jaxpr: Any, inputs: Sources) -> tuple[Any, Sources]:
    """`_rewritten`, once for each jaxpr. No change gives None, or the entry would keep its key alive."""
    variants = _rewrites.setdefault(jaxpr, {})
    if (key := (inputs, lowering.platform)) not in variants:
        new, results = _rewritten(jaxpr, [*[_KNOWN] * len(opened(jaxpr).constvars), *inputs])
        variants[key] = None if new is jaxpr else new, results
    return variants[key]


def _rewritten(jaxpr: Any, inputs: Sequence[Seen]) -> tuple[Any, Sources]:
    """The jaxpr with fences, and its results' sources. `inputs` are for its constants and arguments."""
    inner = opened(jaxpr)
    known = dict(zip([*inner.constvars, *inner.invars], inputs, strict=True))

    def sources(atoms: Sequence[Any]) -> Sources:
        return tuple([_KNOWN if isinstance(atom, jaxprs.Literal) else known[atom] for atom in atoms])

    equations = []
    for eqn in inner.eqns:
        if eqn.primitive.name in CALLS:
            eqn, results = _call(eqn, sources(eqn.invars))
        else:
            eqn, seen = _equation(eqn, sources(eqn.invars))
            results = (seen,) * len(eqn.outvars)
        known.update(zip(eqn.outvars, results, strict=True))
        equations.append(eqn)
    return with_equations(jaxpr, equations), sources(inner.outvars)


def as_written(function: Callable[..., Any], then: Callable[[Any], Any] | None = None) -> Callable[..., Any]:
    """The same JAX function, whose operations each round their own result. `then` is one more pass."""

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        closed, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
        values = jax.tree.leaves(arguments)
        inputs = [
            _NOTHING if isinstance(each, jax.core.Tracer) else _KNOWN for each in (*closed.consts, *values)
        ]
        fenced = _rewritten(closed.jaxpr, inputs)[0]
        results = jax.core.eval_jaxpr(then(fenced) if then else fenced, closed.consts, *values)
        return jax.tree.unflatten(jax.tree.structure(shapes), results)

    return call
