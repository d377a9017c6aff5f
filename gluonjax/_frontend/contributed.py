"""The functions of `nd.contrib` and `sym.contrib` that are more than one operator's call."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

from gluonjax._core.errors import MXNetError, located
from gluonjax._core.public import with_arguments
from gluonjax._ops import OPERATORS
from gluonjax._runtime.handle import Handle

Function = Callable[..., Any]

_ADAMW = """A step of Adam with decoupled weight decay.

    g = clip(rescale_grad * grad)
    mean = beta1 * mean + (1 - beta1) * g
    var = beta2 * var + (1 - beta2) * g**2
    weight -= eta * (lr * mean / (sqrt(var) + epsilon) + wd * weight)"""
_SCALE = (
    "rescale_grad: the factor of the gradient, as a number or an array of shape (1,). If it is 0 or not\n"
    "finite, nothing changes."
)
_OF_LISTS = (
    "weights, grads: lists of the arrays to update, and of their gradients.",
    "mean, var: lists of the moving averages of each gradient and its square. They are updated in place.",
)
_OF_UPDATES = (
    "beta1, beta2: the shares of the two averages that are kept at each step, by default 0.9 and 0.999.",
    "epsilon: a small number that keeps the divisor from being 0.",
    "clip_gradient: limits each element of the scaled gradient to this size. By default there is no limit.",
    "out: where the new weights are written. Pass the weights themselves to change them in place.",
)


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

    def document(function: Function, summary: str, order: Sequence[str], *entries: str) -> None:
        copies = [f"{order[4]}: the float32 copy of each 16-bit weight. It is updated in place."]
        call = f"*args, **kwargs: the arguments below. By position they begin\n{', '.join(order)}."
        function.__doc__ = with_arguments(summary, call, *entries, *(copies if prefix else []), *_OF_UPDATES)

    document(
        adamw,
        _ADAMW,
        (*OPERATORS[f"_{single}"].inputs, "lr", "eta"),
        "weight, grad: the array to update, and its gradient.",
        "mean, var: the moving averages of g and of its square. They are updated in place.",
        _SCALE,
        "lr, eta: the learning rate, and the factor of the whole step, as a schedule gives it.",
        "wd: the weight decay, by default 0.",
    )
    document(
        multi_adamw,
        f"`{single}` for several weights.",
        (*lists, "rescale_grad", "lrs", "wds", "etas"),
        *_OF_LISTS,
        _SCALE,
        "lrs, wds, etas: lists with the `lr`, the `wd` and the `eta` of each weight.",
    )
    document(
        multi_lamb,
        "`lamb_update_phase1` and then `lamb_update_phase2`, for several weights.",
        (*lists, "step_count", "lrs", "wds"),
        *_OF_LISTS,
        "step_count, lrs, wds: lists with the step's number, the learning rate and the decay of each weight.",
        "rescale_grad, bias_correction, lower_bound, upper_bound: as the two phases take them.",
    )
    return {single: adamw, multi: multi_adamw, lamb: multi_lamb}


def contributed(internal: Mapping[str, Function]) -> dict[str, Function]:
    """The functions, over one front end's operators."""

    def isnan(data: Any) -> Any:
        """1 where an element is NaN, else 0.

        Args:
            data: an array of any shape. The result has its shape and dtype.
        """
        return data != data

    def isinf(data: Any) -> Any:
        """1 where an element is infinite, else 0.

        Args:
            data: an array of any shape. The result has its shape and dtype.
        """
        return data.abs() == math.inf

    def isfinite(data: Any) -> Any:
        """1 where an element is neither infinite nor NaN, else 0.

        Args:
            data: an array of any shape. The result has its shape and dtype.
        """
        return data.abs() < math.inf

    def rand_zipfian(true_classes: Any, num_sampled: int, range_max: int, ctx: Any = None) -> tuple[Any, ...]:
        """Log-uniform classes below `range_max`, and the expected counts of the true and the drawn ones.

        Class k is drawn with the probability `log((k + 2) / (k + 1)) / log(range_max + 1)`, with replacement.

        Args:
            true_classes: a vector of the classes whose expected counts are wanted.
            num_sampled: how many classes to draw.
            range_max: the number of classes, which should be ordered by falling frequency.
            ctx: the context of the result. By default the current one.

        Returns:
            The drawn classes as int64, the expected counts of `true_classes`, and those of the drawn classes.
        """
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

    def attention(
        query: Any, key: Any, value: Any, mask: Any = None, causal: bool = False, scale: float | None = None
    ) -> Any:
        """Scaled dot-product attention: `softmax(query @ key.T * scale) @ value`, for each head.

        Args:
            query: (batch, length, heads, size).
            key, value: (batch, source length, heads, size). With fewer heads, groups of queries share them.
            mask: 1 or True where a query may look, and else 0. It broadcasts to (batch, heads, length,
                source length). A query that may look nowhere gives zeros.
            causal: if true, position i sees only positions up to i.
            scale: by default 1 / sqrt(size).

        Returns:
            An array of the shape of `query`.
        """
        return internal["_attention"](
            query, key, value, mask, use_mask=mask is not None, causal=causal, scale=scale
        )

    functions: list[Function] = [attention, isnan, isinf, isfinite, rand_zipfian]
    return {each.__name__: each for each in functions} | _updates(internal, "") | _updates(internal, "mp_")
