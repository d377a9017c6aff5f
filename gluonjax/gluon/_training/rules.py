"""Rules that choose parameters by a pattern or by themselves, for partitions and for optimizers."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from gluonjax import optimizer as optimizers
from gluonjax._core.errors import located
from gluonjax.gluon._parameters.parameter import Parameter
from gluonjax.gluon._parameters.parameter_dict import ParameterDict
from gluonjax.optimizer._groups import Grouped
from gluonjax.optimizer._optax import OptaxOptimizer, is_transformation


def paths_in(given: Any) -> dict[Parameter, list[str]]:
    """What else the parameters go by: their attribute paths, or their keys in a plain dict."""
    found: dict[Parameter, list[str]] = {}
    for path, param in (given._by_path() if isinstance(given, ParameterDict) else given).items():
        if isinstance(path, str):
            found.setdefault(param, []).append(path)
    return found


def first_matches(keys: Iterable[Any], params: Sequence[Parameter], given: Any, what: str) -> dict[int, int]:
    """For the index of each parameter that a key matches, the position of the first that does."""
    paths, found = paths_in(given), dict[int, int]()
    for position, key in enumerate(keys):
        if not isinstance(key, str | Parameter):
            raise TypeError(located(f"The key of a {what} is a pattern or a Parameter, not {key!r}."))
        try:
            matched = [at for at, param in enumerate(params) if _matches(key, param, paths.get(param, ()))]
        except re.error as error:
            raise ValueError(located(f"The {what} {key!r} is no regular expression: {error}.")) from None
        if not matched:
            names = ", ".join(param.name for param in params[:8]) + ", ..." * (len(params) > 8)
            problem = f"The {what} {key!r} matches the whole name of none of the trainer's parameters"
            raise ValueError(located(f"{problem}: {names}."))
        found = dict.fromkeys(matched, position) | found
    return found


def _matches(key: str | Parameter, param: Parameter, paths: Sequence[str]) -> bool:
    if isinstance(key, Parameter):
        return key is param
    return any(re.fullmatch(key, name) for name in (param.name, *paths))


def _single(optimizer: Any, settings: Any) -> optimizers.Optimizer:
    if isinstance(optimizer, OptaxOptimizer):  # another trainer's, which holds that one's state
        optimizer = optimizer.transformation
    if is_transformation(optimizer):
        return OptaxOptimizer(optimizer)
    return (
        optimizer if isinstance(optimizer, optimizers.Optimizer) else optimizers.create(optimizer, **settings)
    )


def optimizer_for(
    wanted: Any, settings: Any, params: Sequence[Parameter], given: Any
) -> optimizers.Optimizer:
    """From an optimizer, its name, an optax transformation, or a dict of those. `settings` are for names."""
    choices = list(wanted.values()) if isinstance(wanted, dict) else [wanted]
    made = [_single(each, settings or {}) for each in choices]
    if settings and not any(isinstance(each, str) for each in choices):
        raise AssertionError("optimizer_params must be None if optimizer is not a name.")
    if not isinstance(wanted, dict):
        return made[0]
    groups = first_matches(wanted, params, given, "group")
    if left := [p.name for at, p in enumerate(params) if at not in groups and p.grad_req != "null"]:
        problem = f"Parameter {left[0]!r} is in none of the optimizers' groups"
        raise ValueError(located(f"{problem}. Give the pattern '.*' an optimizer, or set grad_req='null'."))
    # What serves two keys is one group, as a transformation that clips by a global norm needs.
    firsts = [next(at for at, other in enumerate(choices) if other is each) for each in choices]
    kept = sorted(set(firsts))
    return Grouped([made[at] for at in kept], {at: kept.index(firsts[rule]) for at, rule in groups.items()})
