"""A sequence is one array with a time axis, or a list with an array for each step."""

from collections.abc import Callable
from typing import Any

from gluonjax import ndarray, symbol
from gluonjax._core.errors import located
from gluonjax._runtime.dispatch import is_traced
from gluonjax._runtime.flavours import for_mode
from gluonjax._runtime.handle import Handle


def _takes_a_name(func: Callable[..., Any]) -> bool:
    """All do but the functions of `mx.np`."""
    return not (getattr(func, "__module__", None) or "").startswith("gluonjax.numpy")


def make_state(func: Callable[..., Any], name: str, info: dict[str, Any]) -> Any:
    """Call a function such as `nd.zeros` or `sym.var` with one entry of `state_info`."""
    settings = {
        "ctx" if key == "device" else key: value for key, value in info.items() if key != "__layout__"
    }
    return for_mode(func(name=name, **settings) if _takes_a_name(func) else func(**settings))


class Unrolling:
    """The length and the layout of one call of `unroll`, and the front end of its inputs."""

    def __init__(self, length: int | None, inputs: Any, layout: str) -> None:
        merged = isinstance(inputs, Handle)
        if not merged and not (isinstance(inputs, list | tuple) and inputs and isinstance(inputs[0], Handle)):
            raise AssertionError(located("unroll takes an NDArray or a Symbol, or a list of them."))
        if layout[:2] not in ("NT", "TN"):
            raise ValueError(located(f"The layout must start with NT or TN, as 'NTC' does, not {layout!r}."))
        self.axis = layout.index("T")
        self._sample = inputs if merged else inputs[0]
        self.flavour = self._sample._flavour
        self._batch_axis = 1 - self.axis if merged else 0
        self.F: Any = symbol if isinstance(self._sample, symbol.Symbol) else ndarray
        self.length = length
        if not merged:
            self.length = len(inputs)
        elif length is None or not is_traced(inputs):
            self.length = inputs.shape[self.axis]
        if length not in (None, self.length):
            problem = f"unroll was given length {length}, but the input has {self.length} steps"
            raise AssertionError(located(f"{problem} in layout {layout}."))

    def zero_settings(self) -> dict[str, Any]:
        """What `begin_state` takes to give zeros. In a graph, inference finds the batch size."""
        if is_traced(self._sample):
            return {"batch_size": 0, "func": self.F.zeros}
        batch_size = self._sample.shape[self._batch_axis]
        return {"batch_size": batch_size, "func": self.F.zeros, "ctx": self._sample.context}

    def steps(self, sequence: Any) -> list[Any]:
        if not isinstance(sequence, Handle):
            return list(sequence)
        parts = self.F.split(sequence, num_outputs=self.length, axis=self.axis, squeeze_axis=True)
        return [parts] if self.length == 1 else list(parts)

    def merged(self, sequence: Any) -> Any:
        return sequence if isinstance(sequence, Handle) else self.F.stack(*sequence, axis=self.axis)

    def formed(self, sequence: Any, merge: bool | None) -> Any:
        """One array if `merge`, a list if it is False, and as it is if it is None."""
        return sequence if merge is None else self.merged(sequence) if merge else self.steps(sequence)

    def masked(self, sequence: Any, valid_length: Any) -> Any:
        """One array, with zeros past each sample's length."""
        merged = self.merged(sequence)
        return self.F.SequenceMask(merged, valid_length, use_sequence_length=True, axis=self.axis)

    def reversed(self, sequence: Any, valid_length: Any) -> list[Any]:
        """The steps, with each sample reversed within its length."""
        steps = self.steps(sequence)
        if valid_length is None:
            return steps[::-1]
        # MXNet's own operator reverses only axis 0, and this graph may be exported.
        flipped = self.F.SequenceReverse(self.F.stack(*steps), valid_length, use_sequence_length=True)
        return Unrolling(self.length, flipped, "TN").steps(flipped)
