"""MXNet's `multi_*` operators, which apply one update to several weights.

`Trainer` has no need of them: it updates all weights in one program anyway.
"""

from collections.abc import Callable, Sequence
from typing import Any

from gluonjax._core.errors import MXNetError, located
from gluonjax._ops import OPERATORS
from gluonjax.ndarray._generated import FUNCTIONS

_op, _internal = FUNCTIONS["op"], FUNCTIONS["_internal"]


def _groups(name: str, arrays: Sequence[Any], size: int, count: int, *lists: Any) -> Any:
    if len(arrays) != size * count or any(len(each) != count for each in lists):
        needed = f"{size} arrays, and one of each rate, for each of {count} weights"
        raise MXNetError(located(f"{name} needs {needed}."))
    return zip((arrays[at : at + size] for at in range(0, len(arrays), size)), *lists, strict=True)


def _targets(out: Any, count: int) -> Any:
    return [None] * count if out is None else out if isinstance(out, list | tuple) else [out]


def _one_or_all(results: list[Any]) -> Any:
    return results[0] if len(results) == 1 else results


def _multi_sgd(single: str) -> dict[str, Callable[..., Any]]:
    size = len(OPERATORS[single].inputs)

    def multi(*arrays: Any, lrs: Any, wds: Any, num_weights: int = 1, out: Any = None, **attrs: Any) -> Any:
        rates = [each if hasattr(each, "__len__") else [each] for each in (lrs, wds)]
        groups = _groups(f"multi_{single}", arrays, size, num_weights, *rates, _targets(out, num_weights))
        return _one_or_all([_op[single](*own, lr=lr, wd=wd, out=to, **attrs) for own, lr, wd, to in groups])

    def preloaded(*arrays: Any, **attrs: Any) -> Any:
        return multi(*arrays[:-2], lrs=arrays[-2].asnumpy(), wds=arrays[-1].asnumpy(), **attrs)

    multi.__doc__ = f"`{single}` for each of `num_weights` weights, whose arrays follow one another."
    preloaded.__doc__ = f"`multi_{single}`, with the rates and the decays as two last arrays."
    return {f"multi_{single}": multi, f"preloaded_multi_{single}": preloaded}


def multi_sum_sq(*arrays: Any, num_arrays: int, out: Any = None) -> Any:
    """The sum of the squares of each array, as float32."""
    groups = _groups("multi_sum_sq", arrays, 1, num_arrays)
    return _op["concat"](
        *(_internal["_square_sum"](a.astype("float32")) for ((a,),) in groups), dim=0, out=out
    )


def multi_lars(
    lrs: Any,
    weights_sum_sq: Any,
    grads_sum_sq: Any,
    wds: Any,
    eta: float,
    eps: float,
    rescale_grad: float = 1,
    out: Any = None,
) -> Any:
    """Learning rates scaled as LARS does, from the squared norms of weights and gradients."""
    size, slope = weights_sum_sq.sqrt(), grads_sum_sq.sqrt() * rescale_grad
    scaled = lrs * eta * size / (slope + wds * size + eps)
    return _op["where"]((size > 0) * (grads_sum_sq > 0), scaled, lrs, out=out)


def _adamw(single: str) -> dict[str, Callable[..., Any]]:
    def update(*arrays: Any, **attrs: Any) -> Any:
        size = len(OPERATORS[f"_{single}"].inputs) - 1
        attrs |= zip(
            ("rescale_grad", "lr", "eta", "beta1", "beta2", "epsilon", "wd"), arrays[size:], strict=False
        )
        scale, weight = attrs.pop("rescale_grad"), arrays[0]
        if not hasattr(scale, "asnumpy"):
            scale = _internal["_full"](shape=1, value=scale, ctx=weight.context)
        return _internal[f"_{single}"](*arrays[:size], scale.as_in_context(weight.context), **attrs)

    def multi(*lists: Any, out: Any = None, size: int = 0, **attrs: Any) -> Any:
        count = len(OPERATORS[f"_{single}"].inputs) - 1
        attrs |= zip(("rescale_grad", "lrs", "wds", "etas"), lists[count:], strict=False)
        rates = [attrs.pop(name) for name in ("lrs", "wds", "etas")]
        groups = zip(
            zip(*lists[:count], strict=True), *rates, _targets(out, size or len(lists[0])), strict=True
        )
        return _one_or_all(
            [update(*own, lr=lr, wd=wd, eta=eta, out=to, **attrs) for own, lr, wd, eta, to in groups]
        )

    update.__doc__ = f"The `_{single}` operator, where `rescale_grad` may be a number."
    multi.__doc__ = f"`{single}` for lists of arrays and of rates."
    return {single: update, f"multi_{single}": multi}


def _multi_lamb(prefix: str) -> Callable[..., Any]:
    count = 5 if prefix else 4

    def multi(*lists: Any, out: Any = None, num_tensors: int = 0, **attrs: Any) -> Any:
        """Both phases of LAMB, for lists of arrays, of `step_count`, of `lrs` and of `wds`."""
        attrs |= zip(("step_count", "lrs", "wds"), lists[count:], strict=False)
        rates = [attrs.pop(name) for name in ("step_count", "lrs", "wds")]
        bounds = {name: attrs.pop(name) for name in ("lower_bound", "upper_bound") if name in attrs}
        targets, results = _targets(out, num_tensors or len(lists[0])), []
        for own, t, lr, wd, to in zip(zip(*lists[:count], strict=True), *rates, targets, strict=True):
            g = _op[f"{prefix}lamb_update_phase1"](*own, t=t, wd=wd, **attrs)
            norms = own[4 if prefix else 0].norm(), g.norm()
            results.append(
                _op[f"{prefix}lamb_update_phase2"](own[0], g, *norms, *own[4:], lr=lr, out=to, **bounds)
            )
        return _one_or_all(results)

    return multi


PUBLIC: dict[str, Callable[..., Any]] = {"multi_sum_sq": multi_sum_sq, "multi_lars": multi_lars}
for _single in ("sgd_update", "sgd_mom_update", "mp_sgd_update", "mp_sgd_mom_update"):
    PUBLIC |= _multi_sgd(_single)
CONTRIB = _adamw("adamw_update") | _adamw("mp_adamw_update")
CONTRIB |= {f"multi_{prefix}lamb_update": _multi_lamb(prefix) for prefix in ("", "mp_")}
