"""The operator table. An operator is declared once, by a pure JAX function.

Positional parameters are its inputs and keyword-only ones its attributes, in MXNet's order.
Three keywords are supplied by the compiler: `key` (a PRNG key), `training` and `subgraphs`.
"""

import difflib
import enum
import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gluonjax._core.errors import MXNetError, located, user_stacklevel
from gluonjax._core.spec import Shape
from gluonjax._ops.attributes import REQUIRED, Attribute, declare
from gluonjax._ops.facts import Attrs, Facts, InferenceRule, tie_dtypes

Function = TypeVar("Function", bound=Callable[..., Any])
Condition = Callable[[Attrs], bool]
Laziness = Callable[[Attrs, Any], bool]
"""Whether an update, given its attributes and its weight, changes only a row-sparse gradient's rows."""

OPERATORS: dict[str, "Operator"] = {}
"""Every operator, under its name and each alias. Only `enter` writes to it."""


@lru_cache(maxsize=32)
def _numbered(stem: str, count: int) -> tuple[str, ...]:
    """`stem0`, `stem1`, ... Cached, so that naming n outputs takes linear time."""
    return tuple(f"{stem}{at}" for at in range(count))


class Precision(enum.Enum):
    """The floats that an operator runs in under mixed precision."""

    HALF = "16 bits"
    OF_INPUTS = "16 bits if all its inputs have them"
    FULL = "float32"


class Selection(NamedTuple):
    """The two halves of an operator whose output's shape depends on the values of an input."""

    reads: int
    """The position of the input whose values decide."""
    choose: Callable[..., np.ndarray]
    """Gives the positions, from that input's value."""
    finish: "Operator"
    """Takes the operator's inputs and then the positions, and has its attributes."""
    attributes: Sequence[str] = ()
    """The attributes that `choose` takes as keywords."""

    def given(self, attrs: Attrs) -> "Selection":
        return self._replace(choose=partial(self.choose, **{name: attrs[name] for name in self.attributes}))


@dataclass(frozen=True, eq=False, repr=False)
class Operator:
    """One entry of the table, with every fact that passes need about it. Most have a default."""

    name: str
    function: Callable[..., Any]
    aliases: Sequence[str] = ()
    outputs: Callable[[Attrs], int | Sequence[str]] | None = None
    """The count or the names of the outputs, if not just one."""
    optional: Mapping[str, Condition] = field(default_factory=dict)
    """For each input that may be absent, when it is present."""
    state: Sequence[str] = ()
    """Inputs that are updated in place. The function returns their new values after its outputs."""
    writes_state: Condition = lambda attrs: True
    initializers: Callable[[Attrs], Mapping[int, str]] = lambda attrs: {}
    """By position, the `__init__` that a variable gets if it feeds that input and declares none."""
    shape: InferenceRule | None = None
    """Needed only to infer backwards or from partial shapes: otherwise the function is traced."""
    guess: InferenceRule | None = None
    """A likely shape, tried only when no rule settles it."""
    dtype: InferenceRule | None = None
    """By default the inputs share a dtype, and outputs have it unless `dtype` is an attribute."""
    any_dtype: Sequence[str] = ()
    """Inputs that the default dtype rule leaves free, such as indices."""
    differentiable: bool = True
    """If not, the gradient of every input is zero."""
    host: Callable[..., Any] | bool = False
    """A twin on NumPy arrays, or True if the function itself takes them."""
    host_overwrites: bool = False
    """Whether the twin writes into its first input, so that it serves in-place calls only."""
    checks: Condition | bool = False
    """Whether it may `require` something of its inputs' values."""
    hints: Sequence[str] = ()
    """Attributes that only tuned MXNet's kernels, and are dropped."""
    sizes: Sequence[str] = ()
    """Attributes that often follow the data's shape. Their numbers may be traced as symbols."""
    runs_users_code: bool = False
    """If so, it is traced for each shape, since `==` with a symbolic size is silently false."""
    elementwise: bool = False
    """Whether each output element depends only on the inputs' elements at its position."""
    flattens: bool = False
    """Whether it is an update of arrays of one shape, which may as well be flat."""
    sparse: Callable[..., Any] | bool = False
    """A twin for sparse inputs, or True if the function takes them. It may return NotImplemented."""
    keeps_zeros: Condition | bool = False
    """Whether 0 gives 0, so that a sparse input's stored values are all there is to compute."""
    widens: bool = False
    """Whether an output can have 64 bits although no input or attribute does."""
    grows: bool = False
    """Whether a sparse result can have far more capacity than it needs, and is worth compacting."""
    reads_rows: Callable[[Attrs, bool], bool] | None = None
    """Whether it only reads rows of its second input, which then gets a row-sparse gradient.
    The second argument says whether the first input is a csr matrix."""
    row_mode: Callable[[Attrs, Shape], str | None] | None = None
    """The mode of `_row_ids`, if it reads rows of a first input of this shape at the ids in its second."""
    writes_part: bool = False
    """Whether it gives its first input with a part replaced, or unchanged if its own check fails."""
    lazy: Laziness | None = None
    """When an update leaves alone the rows that its input `grad` does not store."""
    precision: Precision = Precision.FULL
    draws: Condition = lambda attrs: True
    """Whether a function that takes `key` uses it."""
    keeps_samples_apart: Callable[[Attrs, Sequence[Shape]], bool] | bool = False
    """Whether each sample of the output depends on that sample of the data alone, given the inputs' shapes.
    The data is the first input, or all those of a variadic operator. `elementwise` implies this."""
    selects: Selection | None = None
    """How it runs, if its output's shape depends on data."""
    in_mxnet: bool = True
    """Whether MXNet has it. If not, no symbol file may hold it."""

    # The function's signature gives the rest.
    inputs: tuple[str, ...] = field(init=False)
    variadic: bool = field(init=False)
    random: bool = field(init=False)
    has_subgraphs: bool = field(init=False)
    reads_mode: bool = field(init=False)
    attributes: Mapping[str, Attribute] = field(init=False)
    runtime: tuple[str, ...] = field(init=False)
    _defaults: Attrs = field(init=False)
    _required: Sequence[str] = field(init=False)

    def __post_init__(self) -> None:
        parameters = inspect.signature(self.function).parameters.values()
        keywords = {p.name: p for p in parameters if p.kind is p.KEYWORD_ONLY}
        attributes = {
            name: declare(p.annotation, REQUIRED if p.default is p.empty else p.default)
            for name, p in keywords.items()
            if name not in ("key", "subgraphs")
        }
        vars(self).update(
            inputs=tuple(p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD),
            variadic=any(p.kind is p.VAR_POSITIONAL for p in parameters),
            random="key" in keywords,
            has_subgraphs="subgraphs" in keywords,
            reads_mode="training" in keywords,
            attributes=attributes,
            runtime=tuple(name for name, a in attributes.items() if a.runtime),
            _defaults={name: a.default for name, a in attributes.items()},
            _required=[name for name, a in attributes.items() if a.default is REQUIRED],
        )

    def __repr__(self) -> str:
        return f"<operator {self.name}>"

    def parse(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The attributes in `given`, typed and checked."""
        parsed = {}
        for name, value in given.items():
            if name in self.hints or (name == "num_args" and self.variadic and name not in self.attributes):
                continue
            attribute = self.attributes.get(name)
            if attribute is None and self._overlooks(name):
                message = f"{self.name} has no attributes, so {name}={value!r} does nothing, as in MXNet."
                warnings.warn(message, stacklevel=user_stacklevel())
                continue
            if attribute is None:
                known = ", ".join(self.attributes) or "none"
                problem = f"has no attribute {name!r}. Its attributes are: {known}."
                raise MXNetError(located(f"{self.name} {problem}"))
            if value is None and attribute.default is not REQUIRED and not attribute.optional:
                if name not in ("dtype", "shape") and not isinstance(attribute.default, tuple):
                    raise MXNetError(located(f"{self.name}: {name} cannot be None."))
                continue
            try:
                parsed[name] = attribute.parse(value)
            except (TypeError, ValueError) as error:
                message = f"{self.name}: {name}={value!r} is invalid: {error}."
                raise MXNetError(located(message)) from None
        if missing := [name for name in self._required if name not in parsed]:
            raise MXNetError(located(f"{self.name} needs a value for {', '.join(missing)}."))
        return parsed

    def _overlooks(self, name: str) -> bool:
        """MXNet parses nothing for an operator without attributes, so programs pass it those of others."""
        if self.attributes or self.name.startswith("_np"):
            return False
        return any(name in other.attributes for other in OPERATORS.values())

    def with_defaults(self, attrs: Attrs) -> dict[str, Any]:
        return {**self._defaults, **attrs}

    def input_names(self, attrs: Attrs, count: int = 0) -> tuple[str, ...]:
        """The inputs that are present. `count` is how many a variadic operator was given."""
        if self.variadic:
            return (*self.inputs, *_numbered("arg", count - len(self.inputs)))
        if not self.optional:
            return self.inputs
        return tuple(n for n in self.inputs if n not in self.optional or self.optional[n](attrs))

    def output_names(self, attrs: Attrs) -> tuple[str, ...]:
        outputs = 1 if self.outputs is None else self.outputs(attrs)
        if isinstance(outputs, int):
            return ("output",) if outputs == 1 else _numbered("output", outputs)
        return tuple(outputs)

    def infer_dtypes(self, attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
        if self.dtype is not None:
            self.dtype(attrs, inputs, outputs)
            return
        names = self.input_names(attrs, len(inputs))
        tied = [fact for name, fact in zip(names, inputs, strict=True) if name not in self.any_dtype]
        chosen: np.dtype | None = attrs.get("dtype")
        if chosen is None and tied:
            tie_dtypes([*tied, *outputs])
            return
        tie_dtypes(tied)
        for output in outputs:
            output.has_dtype(np.dtype("float32") if chosen is None else chosen)

    def apply(
        self, values: Sequence[Any], attrs: Attrs, function: Callable[..., Any] | None = None
    ) -> list[Any]:
        """Call the function, or a twin of it. Gives the outputs, then the new states."""
        function = function or self.function
        if self.optional:
            named = dict(zip(self.input_names(attrs), values, strict=True))
            result = function(**named, **attrs)
        else:
            result = function(*values, **attrs)
        return list(result) if type(result) in (tuple, list) else [result]


def enter(op: Operator, *names: str) -> None:
    """Put an operator in the table under these names."""
    for name in names:
        if OPERATORS.setdefault(name, op) is not op:
            raise ValueError(f"operator {name} is declared twice")


def operator(name: str, /, *aliases: str, **traits: Any) -> Callable[[Function], Function]:
    """Enter the decorated function in the table. `traits` are the fields of `Operator`."""

    def register(function: Function) -> Function:
        enter(Operator(name, function, aliases, **traits), name, *aliases)
        return function

    return register


def lookup(name: str) -> Operator:
    """The operator with this name or alias."""
    try:
        return OPERATORS[name]
    except KeyError:
        similar = difflib.get_close_matches(name, OPERATORS, n=1)
        hint = f" Did you mean {similar[0]}?" if similar else ""
        raise MXNetError(f"Operator {name} is not supported.{hint}") from None
