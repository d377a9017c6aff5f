"""The functions of `nd.contrib` and `sym.contrib` that are more than one operator's call."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

from gluonjax._core.errors import MXNetError, located
from gluonjax._ops import OPERATORS
from gluonjax._runtime.handle import Handle

Function = Callable[..., Any]


def _by_name(
    name: str, args: Sequence[Any], kwargs: dict[str, Any], names: Sequence[str], needed: int
) -> list[Any]:
    """Take the first `needed` of the parameters `names` out of a call, and leave the rest in `kwargs`."""
    if len(args) > len(names) or not kwargs.keys().isdisjoint(names[: len(args)]):
        raise TypeError(f"{name}() takes each of {', '.join(names)} once.")
    kwargs.update(zip(names, args, strict=False))
    if missing := [each for each in names[:needed] if each not in kwargs]:
        raise TypeError(f"{name}() needs {', '.join(missing)}.")
    return [kwargs.pop(each) for each in names[:needed]]


def _interleaved(name: str, lists: Sequence[Sequence[Any]]) -> list[Any]:
    if len({len(each) for each in lists}) != 1:
        raise MXNetError(located(f"{name}: its lists of arrays must have one length."))
    return list(chain.from_iterable(zip(*lists, strict=True)))


def _updates(internal: Mapping[str, Function], prefix: str) -> dict[str, Function]:
    single, multi, lamb = (
        f"{a}{prefix}{b}_update" for a, b in [("", "adamw"), ("multi_", "adamw"), ("multi_", "lamb")]
    )
    lists = ("weights", "grads", "mean", "var", *(["weights32"] if prefix else []))

    def scale_beside(weight: Any, scale: Any) -> Any:
        if type(weight)._builds_graphs:
            return scale if isinstance(scale, Handle) else internal["_full"](shape=1, value=scale)
        if isinstance(scale, Handle):
            return scale.as_in_context(weight.context)  # type: ignore[attr-defined]
        return internal["_full"](shape=1, value=scale, ctx=weight.context)

    def adamw(*args: Any, **kwargs: Any) -> Any:
        inputs = OPERATORS[f"_{single}"].inputs
        rates = ("lr", "eta", "beta1", "beta2", "epsilon", "wd", "clip_gradient", "out", "name")
        *arrays, scale = _by_name(single, args, kwargs, (*inputs, *rates), len(inputs))
        return internal[f"_{single}"](*arrays, scale_beside(arrays[0], scale), **kwargs)

    def multi_adamw(*args: Any, **kwargs: Any) -> Any:
        names = (*lists, "rescale_grad", "lrs", "wds", "etas", "out", "name", "size")
        *arrays, scale = _by_name(multi, args, kwargs, names, len(lists) + 1)
        kwargs["num_weights"] = kwargs.pop("size", 0) or len(arrays[0])
        return internal[f"_{multi}"](
            *_interleaved(multi, arrays), scale_beside(arrays[0][0], scale), **kwargs
        )

    def multi_lamb(*args: Any, **kwargs: Any) -> Any:
        order = (*lists, "step_count", "lrs", "wds", "out", "num_tensors")
        *arrays, steps, rates = _by_name(lamb, args, kwargs, order, len(lists) + 2)
        kwargs["num_tensors"] = kwargs.get("num_tensors") or len(arrays[0])
        return internal[f"_{lamb}"](
            *_interleaved(lamb, arrays), step_count=steps, learning_rates=rates, **kwargs
        )

    adamw.__doc__ = f"The `_{single}` operator, where `rescale_grad` may be a number."
    multi_adamw.__doc__ = f"`{single}` for lists of arrays and of rates."
    multi_lamb.__doc__ = "Both phases of LAMB, for lists of arrays, of `step_count`, of `lrs` and of `wds`."
    return {single: adamw, multi: multi_adamw, lamb: multi_lamb}


def contributed(internal: Mapping[str, Function]) -> dict[str, Function]:
    """The functions, over one front end's operators."""

    def isnan(data: Any) -> Any:
        """1 where an element is NaN, else 0."""
        return data != data

    def isinf(data: Any) -> Any:
        """1 where an element is infinite, else 0."""
        return data.abs() == math.inf

    def isfinite(data: Any) -> Any:
        """1 where an element is neither infinite nor NaN, else 0."""
        return data.abs() < math.inf

    def rand_zipfian(true_classes: Any, num_sampled: int, range_max: int, ctx: Any = None) -> tuple[Any, ...]:
        """Log-uniform classes below `range_max`, and the expected counts of the true and the drawn ones."""
        span = math.log(range_max + 1)
        draws = internal["_random_uniform"](0, span, (num_sampled,), ctx=ctx, dtype="float64")
        sampled = (draws.exp() - 1).astype("int64") % range_max

        def expected(classes: Any) -> Any:
            return (1 / (classes.astype("float64") + 1)).log1p() * (num_sampled / span)

        return (
            sampled,
            expected(true_classes if ctx is None else true_classes.as_in_context(ctx)),
            expected(sampled),
        )

    functions: list[Function] = [isnan, isinf, isfinite, rand_zipfian]
    return {each.__name__: each for each in functions} | _updates(internal, "") | _updates(internal, "mp_")
