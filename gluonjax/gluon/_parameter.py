"""Parameter and Constant."""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gluonjax import initializer, ndarray, symbol
from gluonjax._core.context import Context, cpu, current_context, usable_context
from gluonjax._core.dtypes import as_dtype
from gluonjax._core.errors import BadShape, MXNetError, located, user_stacklevel
from gluonjax._core.interrupts import held
from gluonjax._core.modes import modes, off_the_record
from gluonjax._core.numpy_mode import switches
from gluonjax._core.text import printable
from gluonjax._graph.ir import Entry, Node
from gluonjax._runtime.cell import is_large_on_cpu
from gluonjax._runtime.dispatch import is_traced
from gluonjax._runtime.flavours import mode_flavour
from gluonjax._runtime.handle import Leaf, in_flavour
from gluonjax._runtime.recovery import LostCell
from gluonjax._runtime.tracing import Tracing, entry_of, symbolic
from gluonjax.device import _takes_device
from gluonjax.gluon._client_surface import ParameterSurface
from gluonjax.ndarray import NDArray
from gluonjax.ndarray._sparse_array import every_row
from gluonjax.ndarray.ndarray import _from_numpy
from gluonjax.symbol import Symbol

Contexts = Context | Sequence[Context] | None


class DeferredInitializationError(MXNetError):
    """A parameter has no value yet, because its shape waits for the first input."""


class _Deferred(NamedTuple):
    init: Any
    contexts: list[Context]
    default_init: Any


def shape_is_known(shape: Sequence[int] | None) -> bool:
    return shape is not None and (len(shape) > 0 or switches.shape) and all(size > 0 for size in shape)


def merge_shapes(old: Sequence[int] | None, new: Sequence[int]) -> tuple[int, ...] | None:
    """The sizes that either shape knows, or None if they disagree."""
    if old is None:
        return tuple(map(int, new))
    pairs = list(zip(old, new, strict=False))
    if len(old) != len(new) or any(a > 0 and b > 0 and a != b for a, b in pairs):
        return None
    return tuple(int(a if a > 0 else b) for a, b in pairs)


def converted(value: NDArray, dtype: Any) -> NDArray:
    """A dense copy on the CPU in another dtype. It goes through the host, which compiles nothing."""
    return _from_numpy(value.asnumpy().astype(as_dtype(dtype)), cpu())


def context_list(ctx: Contexts) -> list[Context]:
    return [usable_context(each) for each in (ctx if isinstance(ctx, Sequence) else [ctx])]


def _retained(table: NDArray, row_id: NDArray) -> NDArray:
    with off_the_record():
        rows = ndarray.sparse.retain(table, row_id)
    rows._source = table._source
    return rows


class Parameter(ParameterSurface):
    """A weight of a model, with a value and a gradient on each of its contexts.

    A size of 0 or -1 in `shape` is unknown. With `allow_deferred_init`, the first input settles it.
    `grad_req` is "write", "add" (gradients accumulate until `zero_grad`) or "null" (none is made).
    `stype` and `grad_stype` are the storage types of the value and of the gradient.
    """

    _annotations: Mapping[str, str] | None = None
    _flavour: str | None = None
    """That of `mx.np`, if it was made or given its value in NumPy mode."""
    _in_a_dict = False
    """Whether a ParameterDict made it or was given it. If not, it is Gluon 2's, which blocks collect."""
    _given_name: str | None = None
    """Its own name, if a block has named it after an attribute."""
    _loads_multiples = False
    """Whether a saved vector may be several times as long."""

    def __init__(
        self,
        name: str = "weight",
        grad_req: str = "write",
        shape: Any = None,
        dtype: Any = np.float32,
        lr_mult: float = 1.0,
        wd_mult: float = 1.0,
        init: Any = None,
        allow_deferred_init: bool = False,
        differentiable: bool = True,
        stype: str = "default",
        grad_stype: str = "default",
    ) -> None:
        for kind in (stype, grad_stype):
            if kind not in ("default", "row_sparse", "csr"):
                raise AssertionError(f"A storage type is 'default', 'row_sparse' or 'csr', not {kind!r}.")
        self.name, self.lr_mult, self.wd_mult, self.init = name, lr_mult, wd_mult, init
        self._shape = None if shape is None else merge_shapes(None, np.atleast_1d(shape).tolist())
        self._dtype, self._stype, self._grad_stype = dtype, stype, grad_stype
        self._allow_deferred_init, self._differentiable = allow_deferred_init, differentiable
        self._data: list[NDArray] | None = None
        self._grad: list[NDArray] | None = None
        self._ctx_list: list[Context] = []
        self._deferred_init: _Deferred | tuple[()] = ()
        self._flavour = mode_flavour()
        self._variable: Node | None = None
        self._trainer: weakref.ref[Any] | None = None
        self._grad_req = ""
        self.grad_req = grad_req

    def __repr__(self) -> str:
        return f"{type(self).__name__} {printable(self.name)} (shape={self.shape}, dtype={self.dtype})"

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_variable": None, "_grad": None, "_trainer": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if self._data is not None:
            self._set_value(self._data[0], self._ctx_list)

    @property
    def grad_req(self) -> str:
        return self._grad_req

    @grad_req.setter
    def grad_req(self, req: str) -> None:
        if req not in ("write", "add", "null"):
            raise AssertionError(f"grad_req must be 'write', 'add' or 'null', not {req!r}.")
        req = req if self._differentiable else "null"
        if req != self._grad_req:
            self._grad_req = req
            self._grad = self._attach_gradients(self._data or [])

    @property
    def dtype(self) -> Any:
        return self._dtype

    @dtype.setter
    def dtype(self, dtype: Any) -> None:
        self.cast(dtype)

    @property
    def shape(self) -> Any:
        """The shape, with 0 for unknown sizes, or in NumPy mode -1. Setting it may only fill those in."""
        if switches.shape and self._shape is not None:
            return tuple(size or -1 for size in self._shape)
        return self._shape

    @shape.setter
    def shape(self, new_shape: Sequence[int]) -> None:
        merged = merge_shapes(self._shape, new_shape)
        if merged is None:
            raise AssertionError(
                located(
                    f"Parameter {self.name!r} has shape {self._shape}, which is incompatible with "
                    f"the given shape {tuple(new_shape)}."
                )
            )
        self._shape = merged

    @_takes_device
    def initialize(
        self, init: Any = None, ctx: Contexts = None, default_init: Any = None, force_reinit: bool = False
    ) -> None:
        """Give the parameter a value on each context: by `init`, its own initializer or `default_init`."""
        if self._data is not None and not force_reinit:
            message = f"Parameter {self.name!r} is already initialized, ignoring."
            warnings.warn(f"{message} Pass force_reinit=True to redo it.", stacklevel=user_stacklevel())
            return
        default_init = initializer.Uniform() if default_init is None else default_init
        chosen = next(each for each in (init, self.init, default_init) if each is not None)
        plan = _Deferred(initializer.create(chosen), context_list(ctx), initializer.create(default_init))
        if self._knows_shape():
            self._draw(plan)
        elif self._allow_deferred_init:
            self._deferred_init = plan
        else:
            raise ValueError(
                f"Cannot initialize Parameter {self.name!r} because it has invalid shape: "
                f"{self._shape}. Give every size, or pass allow_deferred_init=True."
            )

    def _knows_shape(self) -> bool:
        return shape_is_known(self._shape) or (self._shape == () and self._flavour is not None)

    def _flavoured(self, value: Any) -> Any:
        return in_flavour(value, self._flavour or mode_flavour())

    def _draw(self, plan: _Deferred) -> None:
        with off_the_record():
            # An initializer writes `array[:]`, which needs an axis.
            value = self._flavoured(ndarray.zeros(self._shape or 1, plan.contexts[0], self._dtype))
            runner = plan.default_init if isinstance(plan.default_init, initializer.Initializer) else None
            description = initializer.InitDesc(self.name, {"__init__": plan.init})
            if runner is None and plan.init is not plan.default_init:
                runner = initializer.Initializer()  # the parameter's own initializer wins
            (runner or plan.default_init)(description, value)
            value = value if self._shape else value.reshape(())
            self._set_value(value, plan.contexts, owned=True)
            if is_large_on_cpu(value._cell.spec):
                value._cell.upload()  # now, and not as a pause in the first step

    def _finish_deferred_init(self) -> None:
        if not self._deferred_init:
            return
        if not self._knows_shape():
            raise BadShape(
                located(
                    f"Deferred initialization failed because the shape of {self.name!r} cannot be "
                    f"inferred beyond {self._shape}. Give in_units, in_channels or the whole shape."
                )
            )
        with Tracing.lock:
            if self._deferred_init:  # unless another thread was sooner
                self._draw(self._deferred_init)

    def _set_value(self, value: NDArray, contexts: Sequence[Context], owned: bool = False) -> None:
        """New arrays on `contexts`. An `owned` value is on the first of them, and is kept."""
        with off_the_record():
            if self._stype == "row_sparse" and value.stype == "default":
                value = every_row(value if owned else value.copy())
            elif self._stype != value.stype:
                value = value.tostype(self._stype)
            copies = [value.copyto(ctx) for ctx in contexts[owned:]]
        self._flavour = self._flavour or mode_flavour()
        data = [self._flavoured(each.as_nd_ndarray()) for each in [value] * owned + copies]
        whole = data, self._attach_gradients(data), list(contexts), ()
        self._data, self._grad, self._ctx_list, self._deferred_init = whole  # at once, for other threads

    def _zero_gradient(self, array: NDArray) -> NDArray:
        if not array.ndim:
            return _from_numpy(np.zeros((), array.dtype), array.context)
        return ndarray.zeros(array.shape, array.context, array.dtype, self._grad_stype)

    def _attach_gradients(self, data: Sequence[NDArray]) -> list[NDArray] | None:
        """Give the arrays new gradient buffers, if they take any, and return those."""
        buffers = None
        if data and self._grad_req != "null":
            with off_the_record():
                buffers = [self._flavoured(self._zero_gradient(array)) for array in data]
        for at, array in enumerate(data):
            array._source = None if buffers is None else Leaf(buffers[at], self._grad_req)
        return buffers

    def _check_and_get(self, arrays: Any, ctx: Any) -> Any:
        """The array on `ctx`, or all of them if `ctx` is `list`."""
        if arrays is None:
            if self._deferred_init:
                raise DeferredInitializationError(
                    located(
                        f"Parameter {self.name!r} has not been initialized yet because its "
                        "initialization was deferred until its shape is known. Pass one batch "
                        "through the network first, or give in_units or in_channels."
                    )
                )
            raise RuntimeError(
                located(
                    f"Parameter {self.name!r} has not been initialized. Call initialize() on the "
                    "network, or on its collect_params()."
                )
            )
        if ctx is list:
            return arrays
        contexts = self._ctx_list
        if ctx is contexts[0] or (ctx is None and len(arrays) == 1):
            return arrays[0]
        ctx = ctx or current_context()
        if ctx not in contexts:
            raise RuntimeError(
                located(
                    f"Parameter {self.name!r} was not initialized on context {ctx}, only on "
                    f"{contexts}. Move the input with as_in_context(), or the network with reset_ctx()."
                )
            )
        return arrays[contexts.index(ctx)]

    def data(self, ctx: Context | None = None, *, device: Context | None = None) -> NDArray:
        """The value on `ctx`, which may be left out if there is only one."""
        if self._stype != "default":
            self._refuse_dense_access()
        if self._data is not None and ctx is self._ctx_list[0] and modes.trace is None:
            value = self._data[0]  # a compiled call asks this of every parameter
        else:
            value = self._value(ctx or device)
        if type(value._cell) is LostCell:
            raise value._cell.refuse()
        return value if value._flavour or not switches.array else value.as_np_ndarray()

    def _refuse_dense_access(self) -> None:
        problem = f"Parameter {self.name!r} has storage type {self._stype!r}"
        raise RuntimeError(located(f"{problem}. Use row_sparse_data() or list_row_sparse_data() instead."))

    def _check_row_access(self) -> None:
        if self._stype != "row_sparse":
            problem = f"Parameter {self.name!r} has storage type {self._stype!r}, and not 'row_sparse'"
            raise RuntimeError(located(f"{problem}. Use data() or list_data() instead."))
        if self._trainer is None:
            problem = f"Cannot get row_sparse data for Parameter {self.name!r} when no Trainer"
            raise RuntimeError(located(f"{problem} has been created with it."))

    def row_sparse_data(self, row_id: NDArray) -> NDArray:
        """A row_sparse parameter with only these rows, on their context. Gradients reach the whole."""
        self._check_row_access()
        return self._value() if is_traced(row_id) else _retained(self._value(row_id.context), row_id)

    def list_row_sparse_data(self, row_id: NDArray) -> list[NDArray]:
        """`row_sparse_data` on each context."""
        self._check_row_access()
        return [_retained(each, row_id.as_in_context(each.context)) for each in self._values()]

    def _values(self) -> list[NDArray]:
        return self._check_and_get(self._data, list)

    def _value(self, ctx: Context | None = None) -> NDArray:
        """The stored array or, in a trace of arrays, what stands for it."""
        trace = modes.trace
        if trace is None or not trace.takes_arrays:
            return self._check_and_get(self._data, ctx)
        if self._deferred_init and self._variable in trace.bindings:
            self._settle(trace)
        self._check_and_get(self._data, ctx or trace.ctx)
        return self._flavoured(NDArray._wrap(trace.bind(self._node(), self._value, self)))

    def list_data(self) -> list[NDArray]:
        """The value on each context."""
        if self._stype != "default":
            self._refuse_dense_access()
        return list(map(self._flavoured, self._values()))

    def _gradients(self) -> list[NDArray] | None:
        if self._data is not None and self._grad is None:
            problem = f"Cannot get gradient array for Parameter {self.name!r} because grad_req='null'."
            raise RuntimeError(located(problem))
        return self._grad

    def grad(self, ctx: Context | None = None, *, device: Context | None = None) -> NDArray:
        """The gradient buffer on `ctx`."""
        return self._flavoured(self._check_and_get(self._gradients(), ctx or device))

    def list_grad(self) -> list[NDArray]:
        """The gradient buffer on each context."""
        return self._check_and_get(self._gradients(), list)

    def list_ctx(self) -> list[Context]:
        """The contexts that the parameter is, or will be, initialized on."""
        if self._data is None and self._deferred_init:
            return self._deferred_init.contexts
        self._values()
        return self._ctx_list

    def list_device(self) -> list[Context]:
        """MXNet 2's name for `list_ctx`."""
        return self.list_ctx()

    def set_data(self, data: Any) -> None:
        """Copy a value to every context. This settles a deferred shape."""
        if self._data is None and not self._deferred_init:
            raise AssertionError(located(f"Parameter {self.name!r} has not been initialized."))
        if not isinstance(data, NDArray):
            data = ndarray.array(data, dtype=self._dtype)
            data = data.as_np_ndarray().reshape(()) if self._shape == () else data
        if is_traced(data):
            self._value().as_nd_ndarray()[:] = data.detach()
            return
        self.shape = data.shape
        with held, off_the_record():
            if self._data is None:
                self._set_value(data.astype(self._dtype, copy=False), self.list_ctx())
            else:
                for array in self._data:
                    array.as_nd_ndarray()[:] = data

    def reset_ctx(self, ctx: Contexts) -> None:
        """Move the parameter to other contexts."""
        if self._data is not None:
            self._set_value(self._data[0], context_list(ctx))
        elif self._deferred_init:
            self._deferred_init = self._deferred_init._replace(contexts=context_list(ctx))
        else:
            raise ValueError(f"Cannot reset context for Parameter {self.name!r}: it is not initialized.")

    def reset_device(self, device: Contexts) -> None:
        """MXNet 2's name for `reset_ctx`."""
        self.reset_ctx(device)

    def zero_grad(self) -> None:
        """Set the gradient to zero on every context."""
        with off_the_record():
            for buffer in self._grad or ():
                buffer[... if buffer._flavour else slice(None)] = 0

    def cast(self, dtype: Any) -> None:
        """Convert the value and the gradient to another dtype."""
        target = as_dtype(dtype)
        self._dtype = dtype
        if self._data is None or target == self._data[0].dtype:
            return
        with off_the_record():
            old_gradients = self._grad or ()
            self._set_value(converted(self._data[0], target), self._ctx_list)
            for new, old in zip(self._grad or (), old_gradients, strict=True):
                new.as_nd_ndarray()[:] = converted(old, target) if old.stype == "default" else old

    def _node(self) -> Node:
        """The variable, which is made anew if the parameter has changed outside a trace."""
        node, trace = self._variable, modes.trace
        if node is not None and trace is not None and node in trace.bindings:
            return node
        declared = {key: getattr(self, key) for key in ("shape", "dtype", "lr_mult", "wd_mult", "init")}
        if not isinstance(self.init, str | initializer.Initializer):
            del declared["init"]
        fresh = entry_of(symbol.var(self.name, self._annotations, stype=self._stype, **declared)).node
        if node is None or (node.name, node.annotations) != (fresh.name, fresh.annotations):
            self._variable = node = fresh
        return node

    def var(self) -> Symbol:
        """The Symbol that stands for the parameter in graphs."""
        if modes.trace is None:
            return self._flavoured(symbolic(Entry(self._node()), Symbol))
        return self._flavoured(Symbol._wrap(modes.trace.bind(self._node(), self.data, self)))

    def _settle(self, trace: Any, node: Node | None = None) -> None:
        """Take what a trace has inferred of the shape, and finish a deferred initialization."""
        shape = trace.fact(symbolic(Entry(node or self._node()), Symbol)).shape
        if shape is not None:
            self.shape = [size or 0 for size in shape]
        self._finish_deferred_init()


class Constant(Parameter):
    """A parameter that keeps the value it was made with, and takes no gradient."""

    def __init__(self, name: Any, value: Any = None) -> None:
        if value is None and not isinstance(name, str):  # Gluon 2 gives no name
            name, value = "const", name
        with off_the_record():
            self.value = value if isinstance(value, NDArray) else ndarray.array(value)
            if switches.array and not isinstance(value, NDArray):
                self.value = self.value.as_np_ndarray().reshape(np.shape(value))
        super().__init__(
            name, "null", self.value.shape, self.value.dtype, init=_OwnValue(self.value), differentiable=False
        )
        self._flavour = self._flavour or self.value._flavour


class _OwnValue:
    """A Constant's initializer. It is no `Initializer`, whose arguments would be put in graphs."""

    def __init__(self, value: NDArray) -> None:
        self._value = value

    def __call__(self, name: str, array: NDArray) -> None:
        array[:] = self._value
