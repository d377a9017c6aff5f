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
from gluonjax._core.spec import Spec
from gluonjax._core.text import printable
from gluonjax._graph.ir import Entry, Node
from gluonjax._runtime import planned
from gluonjax._runtime.dispatch import is_traced
from gluonjax._runtime.flavours import mode_flavour
from gluonjax._runtime.handle import (
    Leaf,
    cell_of,
    check_intact,
    in_flavour,
    mark_leaf,
    share_history,
    spec_of,
)
from gluonjax._tracing.trace import Trace, Tracing, entry_of, symbolic
from gluonjax.device import _takes_device
from gluonjax.gluon._parameters.client_surface import ParameterSurface
from gluonjax.gluon._parameters.copies import mean_of_copies
from gluonjax.ndarray import NDArray
from gluonjax.ndarray._sparse_array import every_row
from gluonjax.ndarray.ndarray import _from_numpy
from gluonjax.symbol import Symbol

Contexts = Context | Sequence[Context] | None


class DeferredInitializationError(MXNetError):
    """A parameter has no value yet, because its shape waits for the first input."""


class Mismatch(MXNetError, AssertionError, ValueError):
    """Saved parameters do not fit a model. MXNet raises either of the last two, by how it found out."""


class _Deferred(NamedTuple):
    init: Any
    contexts: list[Context]
    default_init: Any


def shape_is_known(shape: Sequence[int] | None) -> bool:
    """Whether `shape` is given, and every size in it is positive. `()` counts only in NumPy mode."""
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


def takes_saved_dtype(cast_dtype: bool, dtype_source: str) -> bool:
    if dtype_source not in ("current", "saved"):
        raise Mismatch(f"dtype_source must be 'current' or 'saved', not {dtype_source!r}.")
    return cast_dtype and dtype_source == "saved"


def _retained(table: NDArray, row_id: NDArray) -> NDArray:
    with off_the_record():
        rows = ndarray.sparse.retain(table, row_id)
    share_history(rows, table)
    return rows


class Parameter(ParameterSurface):
    """A weight of a model, with a value and a gradient on each of its contexts.

    Args:
        name: what graphs and a ParameterDict call it.
        grad_req: "write" if each `backward` replaces the gradient, "add" if gradients accumulate until
            `zero_grad`, or "null" if none is made.
        shape: its shape, in which a size of 0 or -1 is unknown.
        dtype: that of the value and the gradient.
        lr_mult, wd_mult: multiply the optimizer's learning rate and weight decay for this parameter.
        init: its own Initializer, or the name of one, which goes before the model's.
        allow_deferred_init: whether `initialize` may wait for the first input to settle unknown sizes.
        differentiable: if false, `grad_req` is always "null".
        stype, grad_stype: the storage types of the value and of the gradient: "default", "row_sparse" or
            "csr".

    >>> from gluonjax import autograd, gluon
    >>> weight = gluon.Parameter("weight", shape=(2,), init="ones")
    >>> weight.initialize()
    >>> with autograd.record():
    ...     loss = 3 * weight.data()
    >>> loss.backward()
    >>> weight.grad().asnumpy().tolist()
    [3.0, 3.0]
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
    _zero_row: int | None = None
    """A row that starts as zeros, whatever the initializer is."""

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
        plan = tuple(self._deferred_init)
        return {**self.__dict__, "_variable": None, "_grad": None, "_trainer": None, "_deferred_init": plan}

    def __setstate__(self, state: dict[str, Any]) -> None:
        plan = state["_deferred_init"]
        self.__dict__.update(state, _deferred_init=plan and _Deferred(*plan))
        if self._data is not None:
            self._set_each(self._data)

    @property
    def grad_req(self) -> str:
        """ "write", "add" or "null". Setting it to "null" freezes the parameter."""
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
        """That of the value and the gradient. Setting it calls `cast`."""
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
        """Give the parameter its first value.

        Args:
            init: an Initializer or its name, which goes before the parameter's own.
            ctx: the context of the value, or a list for a copy on each. By default it is the current one.
            default_init: is used if there is neither `init` nor one of its own. By default it is `Uniform()`.
            force_reinit: whether a value that it has is replaced. If not, it is left, with a warning.
        """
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
            blank = Spec(self._shape or (1,), as_dtype(self._dtype), plan.contexts[0])
            value = self._flavoured(planned.full(blank, 0, NDArray))
            runner = plan.default_init if isinstance(plan.default_init, initializer.Initializer) else None
            description = initializer.InitDesc(self.name, {"__init__": plan.init})
            if runner is None and plan.init is not plan.default_init:
                runner = initializer.Initializer()  # the parameter's own initializer wins
            (runner or plan.default_init)(description, value)
            if self._zero_row is not None:
                drawn = planned.plan_of(cell_of(value))
                if not (drawn and planned.fill(value, drawn._replace(zero_row=self._zero_row))):
                    value[self._zero_row] = 0
            value = value if self._shape else value.reshape(())
            self._set_value(value, plan.contexts, owned=True)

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
        if modes.trace is not None:
            modes.trace.has_initialized = True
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
        whole = data, self._attach_gradients(data), [spec_of(each).ctx for each in data], ()
        self._data, self._grad, self._ctx_list, self._deferred_init = whole  # at once, for other threads

    def _set_each(self, values: Sequence[NDArray]) -> None:
        """New arrays on the same contexts, each with its own value."""
        with held, off_the_record():
            self._set_value(values[0], self._ctx_list)
            for value, array in zip(values[1:], self._values()[1:], strict=True):
                value.copyto(array)

    def _zero_gradient(self, array: NDArray) -> NDArray:
        if self._grad_stype == "default":
            return planned.full(spec_of(array), 0, NDArray)
        return ndarray.zeros(array.shape, array.context, array.dtype, self._grad_stype)

    def _attach_gradients(self, data: Sequence[NDArray]) -> list[NDArray] | None:
        """Give the arrays new gradient buffers, if they take any, and return those."""
        buffers = None
        if data and self._grad_req != "null":
            with off_the_record():
                buffers = [self._flavoured(self._zero_gradient(array)) for array in data]
        for at, array in enumerate(data):
            mark_leaf(array, None if buffers is None else Leaf(buffers[at], self._grad_req))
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
        """The value on `ctx`, which may be left out if there is only one. `device` is another name for it."""
        if self._stype != "default":
            self._refuse_dense_access()
        if self._data is not None and ctx is self._ctx_list[0] and modes.trace is None:
            value = self._data[0]  # a compiled call asks this of every parameter
        else:
            value = self._value(ctx or device)
        check_intact(value)
        return value if value._flavour or not switches.array else value.as_np_ndarray()

    def _gives_own_array(self, source: object) -> bool:
        method = getattr(source, "__func__", None)
        return method is Parameter._value or (method is Parameter.data and self._stype == "default")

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
        """A row_sparse parameter with only the rows `row_id`, on their context.

        Gradients reach the whole parameter. It needs a Trainer that was made with it.
        """
        self._check_row_access()
        return self._value() if is_traced(row_id) else _retained(self._value(row_id.context), row_id)

    def list_row_sparse_data(self, row_id: NDArray) -> list[NDArray]:
        """`row_sparse_data(row_id)` on each context."""
        self._check_row_access()
        return [_retained(each, row_id.as_in_context(each.context)) for each in self._values()]

    def _values(self) -> list[NDArray]:
        return self._check_and_get(self._data, list)

    def _mean(self) -> NDArray:
        """The one value that stands for all contexts in a file. It may be a stored array, and no copy."""
        with off_the_record():
            return mean_of_copies(self._values())

    def _value(self, ctx: Context | None = None) -> NDArray:
        """The stored array or, in a trace of arrays, what stands for it."""
        trace = modes.trace
        if trace is None:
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
        """The gradient buffer on `ctx`, or `device`, which may be left out if there is only one."""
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
        """Copy the array `data` to every context. This settles a deferred shape."""
        if self._data is None and not self._deferred_init:
            raise AssertionError(located(f"Parameter {self.name!r} has not been initialized."))
        if isinstance(data, Symbol) and modes.trace is not None:
            data = NDArray._alias(data)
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

    def _grows_to(self, shape: tuple[int, ...]) -> bool:
        return (
            self._loads_multiples
            and len(shape) == 1
            and shape[0] > self.shape[0]
            and not shape[0] % self.shape[0]
        )

    def _misfit(self, value: NDArray, ctx: Contexts, cast_dtype: bool) -> str | None:
        spec = spec_of(value)
        shape = self.shape if self._data is None else spec_of(self._data[0]).shape
        if merge_shapes(shape, spec.shape) is None and not self._grows_to(spec.shape):
            return f"shape incompatible: the model has {shape}, and {spec.shape} was saved"
        if not cast_dtype and spec.dtype != as_dtype(self.dtype):
            dtypes = f"the model has {as_dtype(self.dtype)}, and {spec.dtype} was saved"
            return f"dtype incompatible: {dtypes}. Pass cast_dtype=True to convert"
        contexts = None if ctx is None else context_list(ctx)
        placed = self._data is not None or self._deferred_init
        if contexts is not None and placed and set(contexts) != set(self.list_ctx()):
            return f"it was initialized on {self.list_ctx()}, not on {contexts}. Move it with reset_ctx()"
        return None

    def _check_saved(self, saved: Any, name: str, source: str, ctx: Contexts, cast_dtype: bool) -> NDArray:
        """What `source` has under `name`, as an array. It raises if that does not fit."""
        value = saved
        if not isinstance(saved, NDArray):
            value = ndarray.array(saved, dtype=np.asarray(saved).dtype if hasattr(saved, "dtype") else None)
            value = value.as_np_ndarray().reshape(()) if self.shape == () == np.shape(saved) else value
        if problem := self._misfit(value, ctx, cast_dtype):
            raise Mismatch(f"Cannot load Parameter {name!r} from {source}: {problem}.")
        return value

    def _take_saved(self, value: NDArray, ctx: Contexts, keeps_dtype: bool) -> None:
        """No value is copied: the parameter shares it until either is written."""
        if keeps_dtype:
            self.cast(value.dtype)
        if spec_of(value).dtype != as_dtype(self.dtype):
            value = converted(value, self.dtype)
        if self._grows_to(value.shape):
            self._shape = value.shape
            if self._data is not None:
                self._set_value(value, self.list_ctx())
        if self._data is not None:
            Parameter.set_data(self, value)
            return
        if self.shape is not None:
            self.shape = value.shape
        default = self.list_ctx() if self._deferred_init else [current_context()]
        self._set_value(value, default if ctx is None else context_list(ctx))

    def _load_init(
        self, data: Any, ctx: Contexts, cast_dtype: bool = False, dtype_source: str = "current"
    ) -> None:
        """Take a value as if from a file, whether or not the parameter is initialized."""
        keeps_dtype = takes_saved_dtype(cast_dtype, dtype_source)
        with off_the_record():
            value = self._check_saved(data, "value", f"the array given for '{self.name}'", ctx, cast_dtype)
            with held:
                held.committed = True
                self._take_saved(value, ctx, keeps_dtype)

    def reset_ctx(self, ctx: Contexts) -> None:
        """Move the parameter to `ctx`, a context or a list. Each gets the mean over the present ones."""
        if self._data is not None:
            self._set_value(self._mean(), context_list(ctx))
        elif self._deferred_init:
            self._deferred_init = self._deferred_init._replace(contexts=context_list(ctx))
        else:
            raise ValueError(f"Cannot reset context for Parameter {self.name!r}: it is not initialized.")

    def reset_device(self, device: Contexts) -> None:
        """MXNet 2's name for `reset_ctx(device)`."""
        self.reset_ctx(device)

    def zero_grad(self) -> None:
        """Set the gradient to zero on every context."""
        with off_the_record():
            for buffer in self._grad or ():
                buffer[... if buffer._flavour else slice(None)] = 0

    def cast(self, dtype: Any) -> None:
        """Convert the value and the gradient to `dtype`."""
        target = as_dtype(dtype)
        self._dtype = dtype
        if self._data is None or target == self._data[0].dtype:
            return
        with off_the_record():
            old_gradients = self._grad or ()
            self._set_each([converted(each, target) for each in self._data])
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
        if node is not None and "__init__" in node.annotations:  # it may be an operator's default
            fresh.annotations = {"__init__": node.annotations["__init__"], **fresh.annotations}
        if node is None or (node.name, node.annotations) != (fresh.name, fresh.annotations):
            self._variable = node = fresh
        return node

    def var(self) -> Symbol:
        """The Symbol that stands for the parameter in graphs."""
        if modes.trace is None:
            return self._flavoured(symbolic(Entry(self._node()), Symbol))
        return self._flavoured(Symbol._wrap(modes.trace.bind(self._node(), self.data, self)))

    def _settle(self, trace: Trace, node: Node | None = None) -> None:
        """Take what a trace has inferred of the shape, and finish a deferred initialization."""
        shape = trace.fact(symbolic(Entry(node or self._node()), Symbol)).shape
        if shape is not None:
            self.shape = [size or 0 for size in shape]
        self._finish_deferred_init()


class Constant(Parameter):
    """A parameter that keeps the value it was made with, and takes no gradient.

    Args:
        name: as for Parameter. As in Gluon 2, it may be left out: `Constant(value)`.
        value: an NDArray, or anything that `nd.array` takes.
    """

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

    __module__ = "gluonjax.gluon.parameter"  # where pickles find it

    def __init__(self, value: NDArray) -> None:
        self._value = value

    def __call__(self, name: str, array: NDArray) -> None:
        array[:] = self._value
