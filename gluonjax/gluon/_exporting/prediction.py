"""A block's prediction as a JAX function of its weights and inputs, for the formats that others run."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import jax
import numpy as np

from gluonjax._compiler.pure import PureFunction
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import off_the_record
from gluonjax._core.sparse import dense
from gluonjax._core.spec import Spec
from gluonjax._graph.passes.prints import without_prints
from gluonjax._ops.facts import axis_of
from gluonjax._runtime.handle import Handle, spec_of
from gluonjax._tracing.arguments import flatten
from gluonjax.gluon._exporting.functional import Network, home_of, placeholder, structural_names, trace_block
from gluonjax.ndarray._exchange import with_own_arrays
from gluonjax.ndarray._host import peek

BatchAxes = bool | int | Sequence[int | None]
Shapes = Sequence[Any] | str | None
_OPEN_SIZE = re.compile(r"(?:([1-9]\d*) *\* *)?([A-Za-z]\w*)")


def shapes_for_batch(dynamic_batch: BatchAxes, specs: Sequence[Spec]) -> list[str]:
    """`dynamic_batch` as `input_shapes`."""
    axes: Any = 0 if dynamic_batch is True else None if dynamic_batch is False else dynamic_batch
    axes = list(axes) if isinstance(axes, Sequence) else [axes] * len(specs)
    if len(axes) != len(specs):
        raise ValueError(f"dynamic_batch lists {len(axes)} axes, but there are {len(specs)} inputs.")
    if not all(axis is None or isinstance(axis, int | np.integer) for axis in axes):
        raise ValueError('dynamic_batch takes one axis of each input. For more, use input_shapes=["b, t"].')
    axes = [
        None if axis is None else axis_of(axis, len(s.shape)) for axis, s in zip(axes, specs, strict=True)
    ]
    if len(sizes := {s.shape[axis] for s, axis in zip(specs, axes, strict=True) if axis is not None}) > 1:
        advice = "Give dynamic_batch a list with each input's batch axis, or None for an input that has none"
        raise ValueError(f"The inputs have the batch sizes {sorted(sizes)}. {advice}.")
    return ["..." if axis is None else "_, " * axis + "b, ..." for axis in axes]


def _listed(shapes: Any) -> Iterator[str]:
    """The shapes in nested lists, each as text."""
    if isinstance(shapes, list) or (isinstance(shapes, tuple) and hasattr(shapes, "_fields")):
        for each in shapes:
            yield from _listed(each)
    elif isinstance(shapes, tuple):
        yield ", ".join(map(str, shapes))
    else:
        yield "..." if shapes is None else str(shapes)


def _open_inputs(
    input_shapes: Shapes, specs: Sequence[Spec], least: Mapping[str, int]
) -> tuple[list[Any], dict[str, int]]:
    """The inputs' shapes and dtypes, whose symbols have these lower bounds, and each one's sample size."""
    texts = ["..."] * len(specs) if input_shapes is None else list(_listed(input_shapes))
    if len(texts) != len(specs):
        raise ValueError(
            f"input_shapes needs a list with a shape for each of {len(specs)} arrays, not {len(texts)}."
        )
    scope = jax.export.SymbolicScope([f"{name} >= {size}" for name, size in least.items() if size > 1])
    samples, shapes = dict[str, int](), []
    for text, spec in zip(texts, specs, strict=True):
        parts = [part.strip() for part in text.strip("()[] ").split(",") if part.strip()]
        if parts[-1:] == ["..."]:
            parts[-1:] = ["_"] * (len(spec.shape) + 1 - len(parts))
        misfit = f"{text!r} in input_shapes does not fit the sample of shape {spec.shape}"
        if len(parts) != len(spec.shape):
            raise ValueError(f"{misfit}: it needs a size for each axis.")
        shape: list[Any] = []
        for part, size in zip(parts, spec.shape, strict=True):
            if (named := _OPEN_SIZE.fullmatch(part)) is None or part == "None":
                if part not in ("_", str(size)):
                    raise ValueError(f"{misfit}: write {size}, _ or a name such as b in place of {part}.")
                shape.append(size)
                continue
            factor = int(named[1] or 1)
            if size != factor * samples.setdefault(named[2], size // factor):
                raise ValueError(f"{misfit}: {part} is {size} here, and {named[2]} is {samples[named[2]]}.")
            shape.append(jax.export.symbolic_shape(part, scope=scope)[0])
        shapes.append(jax.ShapeDtypeStruct(tuple(shape), spec.dtype))
    return shapes, samples


class Prediction:
    """`self(weights, *inputs)` gives the block's arrays, and then the new values of the `written` inputs."""

    def __init__(
        self, block: Network, arguments: Any, input_shapes: Shapes, dynamic_batch: BatchAxes = False
    ) -> None:
        arrays: list[Handle] = []
        nest = flatten(with_own_arrays(arguments, home_of(block)), arrays)
        if not arrays:
            raise ValueError(located("An export needs sample inputs, as NDArrays after the path."))
        specs = [spec_of(each) for each in arrays]
        if dynamic_batch is not False:
            if input_shapes is not None:
                raise ValueError("Give dynamic_batch or input_shapes, and not both.")
            input_shapes = shapes_for_batch(dynamic_batch, specs)
        self.inputs, self._open = _open_inputs(input_shapes, specs, {})
        self.least: dict[str, int] = {}
        """The lower bounds that open sizes have had to be given."""
        traced = trace_block(block, nest, arrays, training=False, may_write=True)
        if self._open and "shape" in traced.guards:  # the code may have built a size in, or branched on it
            samples = [placeholder(each.shape, each.dtype, home_of(block)) for each in self.inputs]
            with self.blaming_open_sizes():
                traced = trace_block(block, nest, samples, training=False, may_write=True)
        self.structure = traced.structure
        self.function = PureFunction(without_prints(traced.graph), traced.written, False)
        self._sources, self.weights = _weights(traced.graph.inputs, traced.bindings, block)
        if kept := [self._sources[at] for at in self.function.written if isinstance(self._sources[at], str)]:
            problem = f"Cannot export a block that writes to {kept[0]!r} when it predicts"
            raise MXNetError(located(f"{problem}. gluonjax.functional(net) returns such state."))
        outputs, count = traced.graph.outputs, len(traced.structure.paths())
        stored = zip(traced.written, outputs[count:], strict=True)
        self.written = sorted(self._sources[at] for at, value in stored if value not in outputs[:count])
        """The positions of the inputs that the block writes to, and does not return."""
        self.is_wide = self.function.is_wide(
            [self._value(each, self.weights, specs) for each in self._sources]
        )

        if self._open and "shape" not in traced.guards:  # or a bound would decide the code's own branches
            self.least = self._bounds(lambda least: _open_inputs(input_shapes, specs, least)[0])
            self.inputs = _open_inputs(input_shapes, specs, self.least)[0]

    def _bounds(self, inputs_for: Callable[[dict[str, int]], list[Any]]) -> dict[str, int]:
        """Low bounds with which JAX can decide what operators ask of sizes, such as that a window fits."""

        def suffices(least: dict[str, int]) -> bool:
            try:
                with jax.enable_x64(self.is_wide):
                    jax.eval_shape(partial(self, key=jax.random.key(0)), self.weights, *inputs_for(least))
            except (MXNetError, jax.errors.InconclusiveDimensionOperation):
                return False
            return True

        levels = (1 << power for power in range(max(self._open.values()).bit_length() + 1))
        batches = {str(each.shape[0]) for each in self.inputs if each.shape}  # these may always be 1
        sizes = {name: size for name, size in self._open.items() if name not in batches}
        tried = ({name: min(level, size) for name, size in sizes.items()} for level in levels)
        least = next(filter(suffices, tried), {})
        for name in [name for name, size in least.items() if size > 1]:
            least = least | {name: 1} if suffices(least | {name: 1}) else least
        return least

    @staticmethod
    def _value(source: Any, weights: Any, inputs: Sequence[Any]) -> Any:
        return inputs[source] if isinstance(source, int) else weights[source]

    def __call__(self, weights: Any, *inputs: Any, key: Any = None, platform: str = "cpu") -> list[Any]:
        outputs, written = self.function(
            [self._value(each, weights, inputs) for each in self._sources], key, platform
        )
        return list(map(dense, [*outputs, *(written[self._sources.index(at)] for at in self.written)]))

    @contextmanager
    def blaming_open_sizes(self) -> Iterator[None]:
        try:
            yield
        except (MXNetError, jax.errors.InconclusiveDimensionOperation) as error:
            if not self._open:
                raise
            what = (
                "a dynamic batch, b"
                if list(self._open) == ["b"]
                else f"the open sizes {', '.join(self._open)}"
            )
            raise MXNetError(f"Cannot export with {what}. {error}") from error


def _weights(
    nodes: Sequence[Any], bindings: Sequence[Any], block: Network
) -> tuple[list[Any], dict[str, Any]]:
    """For each input of a graph, its position among the arguments or its name; and the values by name."""
    names = {} if hasattr(block, "_input_names") else structural_names(block)  # a graph's own names stay
    sources, weights = list[Any](), dict[str, Any]()
    with off_the_record():
        for node, (_, source, owner, _) in zip(nodes, bindings, strict=True):
            if not isinstance(source, int):
                value = source(home_of(block)) if owner is None else owner._mean()
                source = names.get(owner, node.name)
                source += f"_{len(weights)}" * (source in weights)
                weights[source] = peek(value)
            sources.append(source)
    return sources, weights
