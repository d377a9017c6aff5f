"""MXNet's `multi_*` operators, which apply one update to several weights, and what they work with.

`Trainer` has no need of them: it updates all weights in one program anyway.
"""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import FLOAT32
from gluonjax._core.public import with_arguments
from gluonjax._core.sparse import Sparse
from gluonjax._ops.attributes import Real, Reals
from gluonjax._ops.facts import Attrs, Facts, dtypes_in_pairs, same_shape
from gluonjax._ops.table import OPERATORS, Operator, enter, operator
from gluonjax._ops.updates import adaptive, momentum  # noqa: F401  (they declare the single updates)
from gluonjax._ops.updates.common import mixed_dtypes
from gluonjax._ops.updates.layerwise import lamb_update, sum_of_squares


@dataclass(frozen=True, eq=False, repr=False)
class GroupedUpdate(Operator):
    """Its inputs are the arrays of one weight after those of another, and then a few for all weights."""

    group: Sequence[str] = ()
    common: Sequence[str] = ()
    count: str = "num_weights"

    def input_names(self, attrs: Attrs, count: int = 0) -> tuple[str, ...]:
        return (*tuple(self.group) * attrs[self.count], *self.common)


def _declare(
    name: str,
    single: Operator,
    lists: Mapping[str, str],
    common: Sequence[str] = (),
    count: str = "num_weights",
) -> None:
    """`lists` maps what has a value for each weight, an attribute or a common input, to `single`'s name."""
    shared_inputs = [each for each in common if each not in lists]
    size = len(single.inputs) - len(shared_inputs)

    def groups(items: Sequence[Any]) -> list[list[Any]]:
        end = len(items) - len(common)
        return [[*items[at : at + size], *items[end:][: len(shared_inputs)]] for at in range(0, end, size)]

    def update(*arrays: Any, **attrs: Any) -> list[Any]:
        weights = attrs.pop(count)
        rates = {each: attrs.pop(each, None) for each in lists}
        rates |= {
            each: array for each, array in zip(common[::-1], arrays[::-1], strict=False) if each in lists
        }
        if wrong := [each for each, values in rates.items() if len(values) != weights]:
            raise ValueError(f"{wrong[0]} needs a value for each of {weights} weights")
        results = []
        for at, own in enumerate(groups(arrays)):
            settings = single.with_defaults(attrs | {lists[each]: rates[each][at] for each in lists})
            sparse = callable(single.sparse) and any(isinstance(each, Sparse) for each in own)
            results.append(single.apply(own, settings, single.sparse if sparse else None))  # type: ignore[arg-type]
        return [*(each[0] for each in results), *(state for each in results for state in each[1:])]

    def shapes(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
        for own, output in zip(groups(inputs), outputs, strict=True):
            (single.shape or same_shape)(attrs, own, [output])

    def dtypes(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
        for own, output in zip(groups(inputs), outputs, strict=True):
            single.infer_dtypes(attrs, own, [output])

    Parameter = inspect.Parameter
    own = inspect.signature(single.function).parameters.values()
    update.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            Parameter("arrays", Parameter.VAR_POSITIONAL),
            *(
                Parameter(each, Parameter.KEYWORD_ONLY, annotation=Reals)
                for each in lists
                if each not in common
            ),
            *(each for each in own if each.kind is each.KEYWORD_ONLY and each.name not in lists.values()),
            Parameter(count, Parameter.KEYWORD_ONLY, default=1, annotation=int),
        ]
    )
    last = f", and then {' and '.join(f'`{each}`' for each in common)}" if common else ""
    listed = {each: lists[each] for each in lists if each not in common}
    shared = [each.name for each in own if each.kind is each.KEYWORD_ONLY and each.name not in lists.values()]
    vectors = "\nThose are vectors, with a value for each weight." if common and not listed else ""
    update.__doc__ = with_arguments(
        f"`{single.name}` for each of `{count}` weights. Gives the new weights, which `out` can take.",
        f"*arrays: {', '.join(single.inputs[:size])} of one weight after another{last}.{vectors}",
        *(f"{each}: a list with the `{theirs}` of each weight." for each, theirs in listed.items()),
        f"{', '.join(shared)}: as `{single.name}` takes them, for all weights.",
        f"{count}: the number of weights.",
    )
    grouped = GroupedUpdate(
        name,
        update,
        outputs=lambda attrs: attrs[count],
        state=single.state,
        shape=shapes,
        dtype=dtypes,
        differentiable=False,
        sparse=callable(single.sparse),
        group=single.inputs[:size],
        common=common,
        count=count,
    )
    enter(grouped, name)


def _mp_lamb_update(
    weight: Array, grad: Array, mean: Array, var: Array, weight32: Array, **attrs: Any
) -> Any:
    new = lamb_update(weight32, grad.astype(FLOAT32), mean, var, **attrs)
    return [*new, new[0]]


_mp_lamb_update.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [
        *list(inspect.signature(_mp_lamb_update).parameters.values())[:-1],
        *list(inspect.signature(lamb_update).parameters.values())[4:],
    ]
)

_RATES = {"lrs": "lr", "wds": "wd"}
for _name in ("sgd_update", "sgd_mom_update", "mp_sgd_update", "mp_sgd_mom_update"):
    _declare(f"multi_{_name}", OPERATORS[_name], _RATES)
    _declare(f"preloaded_multi_{_name}", OPERATORS[_name], _RATES, common=("lrs", "wds"))
for _name in ("_adamw_update", "_mp_adamw_update"):
    _declare(f"_multi{_name}", OPERATORS[_name], _RATES | {"etas": "eta"}, common=("rescale_grad",))
for _single in (
    OPERATORS["_lamb_update"],
    Operator("_mp_lamb_update", _mp_lamb_update, state=("mean", "var", "weight32"), dtype=mixed_dtypes),
):
    _declare(
        f"_multi{_single.name}",
        _single,
        {"learning_rates": "lr", "wds": "wd", "step_count": "t"},
        (),
        "num_tensors",
    )


def _check_count(arrays: Sequence[Any], num_arrays: int) -> None:
    if len(arrays) != num_arrays:
        raise ValueError(f"num_arrays is {num_arrays}, but {len(arrays)} arrays were given")


@operator(
    "multi_sum_sq",
    dtype=lambda attrs, inputs, outputs: outputs[0].has_dtype(FLOAT32),
    differentiable=False,
    sparse=True,
)
def multi_sum_sq(*arrays: Any, num_arrays: int) -> Array:
    """The sum of the squares of each array, as float32.

    Args:
        *arrays: arrays of any shapes, given one by one.
        num_arrays: how many there are.

    Returns:
        A vector with an element for each array.
    """
    _check_count(arrays, num_arrays)
    return jnp.stack([sum_of_squares(each) for each in arrays])


@operator("multi_lars", shape=same_shape, differentiable=False)
def multi_lars(
    lrs: Array,
    weights_sum_sq: Array,
    grads_sum_sq: Array,
    wds: Array,
    *,
    eta: Real,
    eps: Real,
    rescale_grad: Real = 1.0,
) -> Array:
    """Learning rates scaled as LARS does, from the squared norms of weights and gradients.

        lrs * eta * |weight| / (rescale_grad * |grad| + wds * |weight| + eps)

    Args:
        lrs, wds: vectors with the learning rate and the weight decay of each weight.
        weights_sum_sq, grads_sum_sq: vectors of squared norms, as `multi_sum_sq` gives them. Where either is
            0, the rate stays as it is.
        eta: the trust coefficient, a factor of every scaled rate.
        eps: a small number that keeps the divisor from being 0.
        rescale_grad: the factor by which the gradient is multiplied first, such as 1 / batch size.
    """
    size, slope = jnp.sqrt(weights_sum_sq), jnp.sqrt(grads_sum_sq) * rescale_grad
    return jnp.where((size > 0) & (grads_sum_sq > 0), lrs * eta * size / (slope + wds * size + eps), lrs)


@operator(
    "reset_arrays", outputs=lambda attrs: attrs["num_arrays"], dtype=dtypes_in_pairs, differentiable=False
)
def reset_arrays(*arrays: Array, num_arrays: int) -> list[Array]:
    """Zeros like each array. The `nd` function writes them into the arrays.

    Args:
        *arrays: arrays of any shapes, given one by one.
        num_arrays: how many there are.
    """
    _check_count(arrays, num_arrays)
    return [jnp.zeros_like(each) for each in arrays]
