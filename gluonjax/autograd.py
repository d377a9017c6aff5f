"""Automatic differentiation: record operations, then send gradients back through them."""

from collections.abc import Callable, Sequence
from typing import Any

from gluonjax._core.errors import BadArgument, located
from gluonjax._core.modes import ModeScope, modes
from gluonjax._graph.ir import Entry, cut, next_serial, variable
from gluonjax._ops import OPERATORS
from gluonjax._runtime import tape
from gluonjax._runtime.dispatch import CallOptions, copy_to, invoke, is_traced
from gluonjax._runtime.handle import Handle, Leaf, active_trace, cell_of, in_flavour, mark_leaf
from gluonjax._tracing.gradients import gradients as traced_gradients
from gluonjax._tracing.trace import entry_of, symbolic
from gluonjax.ndarray import NDArray
from gluonjax.symbol import Symbol

__all__ = [
    "Function",
    "NDArray",
    "Symbol",
    "backward",
    "get_symbol",
    "grad",
    "is_recording",
    "is_training",
    "mark_variables",
    "pause",
    "predict_mode",
    "record",
    "set_recording",
    "set_training",
    "train_mode",
]
_HANDED_ON = ("NDArray", "Symbol")
"""MXNet's module imports these, and programs count on `import *` to hand them on."""


def _read(mode: str) -> bool:
    """A mode. Traced code that reads one is traced again when it differs."""
    if modes.trace is not None and getattr(modes.trace, mode) is None:
        modes.trace.guards.add(mode)
    return bool(getattr(modes, mode))


def _set(mode: str, value: bool) -> None:
    setattr(modes, mode, bool(value))
    if modes.trace is not None:
        setattr(modes.trace, mode, bool(value))


def is_recording() -> bool:
    """Whether this thread is recording operations for `backward`."""
    return _read("recording")


def is_training() -> bool:
    """Whether Dropout, BatchNorm and the like act as in training, on this thread."""
    return _read("training")


def set_recording(is_recording: bool) -> bool:
    """Turn recording on or off, as `is_recording` says, and return what it was."""
    before = _read("recording")
    _set("recording", is_recording)
    return before


def set_training(train_mode: bool) -> bool:
    """Turn training mode on or off, as `train_mode` says, and return what it was."""
    before = _read("training")
    _set("training", train_mode)
    return before


class _Scope(ModeScope):
    """The user's own scope, of which a trace in progress takes note."""

    def _way_back(self, restore: Callable[[], None]) -> Callable[[], None]:
        if (trace := modes.trace) is None:
            return restore
        outer = trace.recording, trace.training
        trace.recording = outer[0] if self._recording is None else self._recording
        trace.training = self._training

        def restore_both() -> None:
            restore()
            trace.recording, trace.training = outer

        return restore_both


def record(train_mode: bool = True) -> _Scope:
    """A `with` block whose operations can be differentiated.

    Args:
        train_mode: whether Dropout, BatchNorm and the like act as in training inside it.

    >>> from gluonjax import autograd, nd
    >>> x = nd.array([1, 2, 3])
    >>> x.attach_grad()
    >>> with autograd.record():
    ...     y = x * x
    >>> y.backward()
    >>> x.grad.asnumpy().tolist()
    [2.0, 4.0, 6.0]
    """
    return _Scope(True, bool(train_mode))


def pause(train_mode: bool = False) -> _Scope:
    """A `with` block whose operations are not recorded.

    Args:
        train_mode: whether Dropout, BatchNorm and the like act as in training inside it.
    """
    return _Scope(False, bool(train_mode))


def train_mode() -> _Scope:
    """A `with` block in training mode, whether recording or not."""
    return _Scope(None, True)


def predict_mode() -> _Scope:
    """A `with` block in prediction mode, whether recording or not."""
    return _Scope(None, False)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _like(array: Handle, model: Handle) -> Any:
    """`array` as an NDArray, or as an array of `mx.np` if `model` is one."""
    return in_flavour(NDArray._alias(array), model._flavour)


def mark_variables(variables: Any, gradients: Any, grad_reqs: str | Sequence[str] = "write") -> None:
    """Like `attach_grad`, with buffers that the caller supplies.

    Args:
        variables: an array, or a list of them, whose gradients `backward` is to compute.
        gradients: for each, an array of its shape that receives the gradient.
        grad_reqs: "write" to replace a buffer's values, "add" to add to them, or "null" for no gradient. It
            is one for all, or a list.
    """
    arrays = _listed(variables)
    requests = [grad_reqs] * len(arrays) if isinstance(grad_reqs, str) else grad_reqs
    for array, buffer, request in zip(arrays, _listed(gradients), requests, strict=True):
        cell_of(array)  # a view takes its value now, before it stops following its base's history
        mark_leaf(array, Leaf(buffer, request))


def _heads(heads: Any, head_grads: Any) -> tuple[list[Any], list[Any]]:
    arrays = _listed(heads)
    given = [None] * len(arrays) if head_grads is None else _listed(head_grads)
    if len(given) != len(arrays):
        raise AssertionError(f"There are {len(arrays)} heads, but {len(given)} head gradients.")
    if not all(isinstance(each, Handle) for each in (*arrays, *(g for g in given if g is not None))):
        raise TypeError(located("Heads and their gradients must be NDArrays."))
    return arrays, given


def backward(heads: Any, head_grads: Any = None, retain_graph: bool = False, train_mode: bool = True) -> None:
    """Store the gradient of `heads` in the buffers of the arrays that they were computed from.

    It is the derivative of what the forward pass did.

    Args:
        heads: a recorded array, or a list of them.
        head_grads: for each head, an array of its shape that weighs its elements. By default they are ones,
            which gives the gradient of the sum.
        retain_graph: whether the record is kept, so that `backward` can be called on it again.
        train_mode: the mode in which the `backward` of a `Function` runs.
    """
    tape.backward(*_heads(heads, head_grads), retain_graph, train_mode)


def grad(
    heads: Any,
    variables: Any,
    head_grads: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    train_mode: bool = True,
) -> list[NDArray]:
    """The gradients of `heads` for `variables`, as a list of new arrays. No buffer is changed.

    It also works inside a compiled step or a hybridized block.

    Args:
        heads, head_grads, train_mode: as for `backward`.
        variables: an array, or a list of them, that the heads were computed from.
        retain_graph: whether the record is kept for another call. By default it is `create_graph`.
        create_graph: whether the gradients are recorded, so that they can be differentiated in turn, as a
            gradient penalty needs.

    >>> from gluonjax import autograd, nd
    >>> x = nd.array([3])
    >>> x.attach_grad()
    >>> with autograd.record():
    ...     (slope,) = autograd.grad(x * x * x, [x], create_graph=True)
    >>> slope.backward()
    >>> slope.asnumpy().tolist(), x.grad.asnumpy().tolist()
    ([27.0], [18.0])
    """
    if modes.trace is not None:
        found = traced_gradients(*_heads(heads, head_grads), _listed(variables), create_graph)
    else:
        found = tape.gradients(
            *_heads(heads, head_grads),
            _listed(variables),
            retain=create_graph if retain_graph is None else retain_graph,
            create_graph=create_graph,
            training=train_mode,
        )
    pairs = zip(found, _listed(variables), strict=True)
    return [type(model)._alias(each) if model._builds_graphs else _like(each, model) for each, model in pairs]


def get_symbol(x: NDArray) -> Any:
    """The recorded operations that gave `x`, as a Symbol. Its variables are `var0`, `var1` and so on."""
    if not isinstance(x, NDArray):
        raise BadArgument(located(f"get_symbol takes an NDArray, not a {type(x).__name__}."))
    from gluonjax._runtime.history import recorded_graph

    return in_flavour(Symbol._from_entries(recorded_graph(x).outputs), x._flavour)


class Function:
    """An operation with a gradient of your own. Define `forward` and `backward` on NDArrays.

    `backward` takes a gradient for each output, and returns one for each input. An instance serves
    one call.
    """

    _used = False
    saved_tensors: tuple[Any, ...] = ()

    def save_for_backward(self, *args: Any) -> None:
        """Keep the arrays `args` for `backward`, which finds them in `saved_tensors`."""
        self.saved_tensors = args

    def forward(self, *inputs: Any) -> Any:
        """Compute the output, or a tuple of outputs, from the arrays `inputs`. It is not recorded."""
        raise NotImplementedError(f"{type(self).__name__} must define forward.")

    def backward(self, *output_grads: Any) -> Any:
        """Give the gradient of each input, from `output_grads`, which has one for each output."""
        raise NotImplementedError(f"{type(self).__name__} must define backward.")

    def __call__(self, *inputs: Any) -> Any:
        if self._used:
            raise AssertionError("Each Function instance can only be called once. Make another.")
        self._used = True
        if is_traced(*inputs):
            if modes.trace is None:  # a Symbol of the user's, which has no place for the gradient
                return self.forward(*inputs)
            return self._trace(inputs)
        recording = modes.recording
        with _Scope(False, modes.training):
            result = self.forward(*inputs)
            if not recording:
                return result
            # New handles, since `forward` may return one of its inputs.
            outputs = [_like(copy_to(each, None, Handle), each) for each in _listed(result)]
        flavours = [each._flavour for each in outputs]

        def backward(gradients: Sequence[Handle]) -> list[Any]:
            return _listed(self.backward(*map(in_flavour, map(NDArray._alias, gradients), flavours)))

        tape.record_call(inputs, outputs, backward, type(self).__name__)
        return type(result)(outputs) if isinstance(result, list | tuple) else outputs[0]

    def _trace(self, inputs: Sequence[Handle]) -> Any:
        """Trace `backward` too, into the subgraph of a node that overrides the gradient."""
        trace, kind = active_trace(), type(inputs[0])
        with trace.using_symbols(False):
            result = self.forward(*(_like(each, each) for each in inputs))
            outputs = _listed(result)
            since, heads = next_serial(), [variable(f"head{at}") for at in range(len(outputs))]
            for head, output in zip(heads, outputs, strict=True):
                trace.facts.assume(head, trace.fact(output).shape, trace.fact(output).dtype)
            found = _listed(self.backward(*map(_like, (symbolic(Entry(h), Handle) for h in heads), outputs)))
            tape.check_gradient_count(type(self).__name__, found, inputs)
            subgraph, saved = cut([entry_of(each) for each in found], heads, since)
        operands = [*outputs, *inputs, *(symbolic(entry, Handle) for entry in saved)]
        attrs = {"results": len(outputs), "arguments": len(inputs)}
        results = invoke(
            OPERATORS["_custom_gradient"], operands, attrs, kind, options=CallOptions(subgraphs=[subgraph])
        )
        return type(result)(results) if isinstance(result, list | tuple) else results[0]
