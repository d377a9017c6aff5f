"""Block: naming, children, parameters and hooks."""

from __future__ import annotations

import threading
import warnings
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Self

from gluonjax._core.errors import user_stacklevel
from gluonjax._core.modes import modes
from gluonjax._core.notebook import Displayed
from gluonjax._core.spec import Spec
from gluonjax._core.text import printable
from gluonjax._core.tracebacks import keep_users_frames
from gluonjax._formats.files import Path, path_of
from gluonjax._graph.naming import NameManager, Prefix, scoped_name
from gluonjax._tracing.calls import noted, run_in_trace
from gluonjax._tracing.reach import BlockEdits
from gluonjax.device import _takes_device
from gluonjax.gluon._blocks.attributes import assign, attribute_paths, holders, selected
from gluonjax.gluon._blocks.hooks import Hook, HookHandle
from gluonjax.gluon._blocks.summary import summarize
from gluonjax.gluon._parameters.loading import load_into, saved_values, unfuse_recurrent_layers, without_kinds
from gluonjax.gluon._parameters.parameter import Contexts, Mismatch, Parameter
from gluonjax.gluon._parameters.parameter_dict import ParameterDict
from gluonjax.ndarray._exchange import has_foreign_arrays, with_own_arrays
from gluonjax.ndarray._files import load_named, save_named


class _Open(threading.local):
    blocks: tuple[Block, ...] = ()
    """The blocks whose name scopes this thread is in."""


_open = _Open()


class _NameScope:
    """Puts a block's prefix before the names of new blocks, parameters and symbols."""

    def __init__(self, block: Block) -> None:
        self._block = block
        self._symbols: list[Prefix] = []

    def __enter__(self) -> Self:
        if not self._block._empty_prefix:
            _open.blocks += (self._block,)
            self._symbols.append(Prefix(self._block.prefix).__enter__())
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._block._empty_prefix:
            self._symbols.pop().__exit__()
            _open.blocks = _open.blocks[:-1]

    def __reduce__(self) -> tuple[Any, ...]:
        return self._block.name_scope, ()


class Block(Displayed):
    """The base class of layers and models. Define `forward`, and call the block to run it.

    Blocks and Parameters that are set as attributes become its children and its parameters.

    Args:
        prefix: starts the names of its parameters. By default it is the class's name and a number, such as
            "dense0_".
        params: a ParameterDict, such as another block's `params`, whose parameters it then shares.

    >>> from gluonjax import gluon, nd
    >>> class Residual(gluon.Block):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.dense = gluon.nn.Dense(2)
    ...
    ...     def forward(self, x):
    ...         return x + self.dense(x)
    >>> net = Residual()
    >>> net.initialize("ones")
    >>> net(nd.array([[1, 2]])).asnumpy().tolist()
    [[4.0, 5.0]]

    >>> import tempfile
    >>> copy = Residual()
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     net.save_parameters(f"{folder}/net.params")
    ...     copy.load_parameters(f"{folder}/net.params")
    >>> copy(nd.array([[1, 2]])).asnumpy().tolist()
    [[4.0, 5.0]]
    """

    _is_see_through = False
    """Whether it wraps one child, whose parameters keep the attribute paths that they had without it."""

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        self._empty_prefix = prefix == ""
        self._names: NameManager = NameManager()
        parent = _open.blocks[-1] if _open.blocks else None
        if prefix is None:
            hint = self._alias()
            prefix = (scoped_name(None, hint) if parent is None else parent._names.get(None, hint)) + "_"
        if params is not None:
            self._params = ParameterDict(params.prefix, params)
        elif parent is None:
            self._params = ParameterDict(prefix)
        else:
            self._params = ParameterDict(parent.params.prefix + prefix, parent.params._shared)
        self._prefix: str = prefix if parent is None else parent.prefix + prefix
        self._name = self._prefix.removesuffix("_")
        self._children: OrderedDict[str, Block] = OrderedDict()
        self._reg_params: dict[str, Parameter] = {}
        self._params._paths = partial(dict, self._reg_params)
        self._forward_hooks: OrderedDict[int, Hook] = OrderedDict()
        self._forward_pre_hooks: OrderedDict[int, Hook] = OrderedDict()
        self._traced_by: weakref.WeakSet[Any] = weakref.WeakSet()
        """The caches whose traces ran this block."""
        self._latest_specs: Any = None
        """Those of the latest imperative call's first input and first output, for the display."""

    def _alias(self) -> str:
        return type(self).__name__.lower()

    def __repr__(self) -> str:
        children = [(key, value) for key, value in vars(self).items() if isinstance(value, Block)]
        return self._listing(children)

    def _html(self) -> str:
        from gluonjax.gluon._blocks.overview import block_html

        return block_html(self)

    def _uses_of_weights(self, data: Spec, output: Spec) -> int | None:
        """How often a call with this input and output multiplies by each weight, if the layer knows."""
        return None

    def _listing(self, children: Any) -> str:
        lines = (f"  ({key}): " + repr(child).replace("\n", "\n  ") for key, child in children)
        return "{}(\n{}\n)".format(type(self).__name__, "\n".join(lines))

    def __setattr__(self, name: str, value: Any) -> None:
        old = self.__dict__.get(name)
        for kind in (Block, Parameter):
            if isinstance(old, kind) and not isinstance(value, kind):
                raise TypeError(
                    f"Changing attribute type for {name} from {type(old).__name__} to "
                    f"{type(value).__name__} is not allowed."
                )
        if isinstance(value, Block | Parameter):
            if "_children" not in self.__dict__:
                raise AttributeError(f"Call super().__init__() before setting {name} on a block.")
            if isinstance(value, Block):
                self.register_child(value, name)
            else:
                assign(self, name, value)
                self._clear_cached_op()
        elif callable(getattr(type(self), name, None)) and "_traced_by" in self.__dict__:
            self._clear_cached_op()
        super().__setattr__(name, value)
        BlockEdits.note()

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("_traced_by", "_latest_specs")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _traced_by=weakref.WeakSet(), _latest_specs=None)

    def _clear_cached_op(self) -> None:
        """Forget every trace that this block took part in."""
        for cache in list(self._traced_by):
            cache.clear()

    def _backend_chain(self) -> Any:
        """The backends that the block's graph goes through, if any."""
        return None

    @property
    def prefix(self) -> str:
        """What the names of this block's parameters start with."""
        return self._prefix

    @property
    def name(self) -> str:
        """The prefix, without its last underscore."""
        return self._name

    @property
    def params(self) -> ParameterDict:
        """This block's own parameters, without its children's."""
        return self._params

    def name_scope(self) -> _NameScope:
        """A `with` block in which new children get this block's prefix."""
        return _NameScope(self)

    def _descendants(self) -> Iterator[Block]:
        """This block and those within it, parents first."""
        yield self
        for child in self._children.values():
            yield from child._descendants()

    def collect_params(self, select: str | None = None) -> ParameterDict:
        """The parameters of this block and its children, or those whose names match `select`.

        Iteration gives their names. `[]`, `in` and `select` take attribute paths as well.
        """
        self._warn_of_unregistered_blocks()
        found = ParameterDict(self._params.prefix)
        found._paths = partial(attribute_paths, self)
        found._add(self.params)
        for child in self._children.values():
            found._add(child.collect_params())
        if (chain := self._backend_chain()) is not None:
            found._params.update(chain.added)
        if select:
            found._params = OrderedDict((name, found[name]) for name in selected(self, found._params, select))
        return found

    def share_parameters(self, shared: ParameterDict | Mapping[str, Parameter] | None) -> Self:
        """Use the parameters in `shared` in place of those at the same attribute paths.

        `shared` is what another block's `collect_params()` gives, or a dict by path. This block is returned.
        """
        if shared is None:
            return self
        given = shared._by_path() if isinstance(shared, ParameterDict) else shared
        if not isinstance(given, Mapping) or not all(isinstance(p, Parameter) for p in given.values()):
            raise ValueError("share_parameters takes a dict of Parameters, as collect_params() gives.")
        own = attribute_paths(self)
        swaps = {own[path]: param for path, param in given.items() if path in own}
        for _, holder, attribute in list(holders(self)):
            if (param := swaps.get(holder._reg_params[attribute])) is not None:
                setattr(holder, attribute, param)
        used = set(swaps.values())
        if unused := [name for name, param in shared.items() if param not in used]:
            names = printable(", ".join(unused))
            message = f"Parameter {names} is not shared: this block has none at the same path."
            warnings.warn(message, stacklevel=user_stacklevel())
        return self

    def setattr(self, name: str, value: Any) -> None:
        """Set the attribute `name` of every parameter to `value`, as in `setattr("grad_req", "null")`."""
        self.collect_params().setattr(name, value)

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """The parameters by attribute path, such as `body.0.weight`."""
        prefix = prefix and prefix + "."
        found = {prefix + key: param for key, param in self._reg_params.items()}
        for name, child in self._children.items():
            found.update(
                child._collect_params_with_prefix(prefix[:-1] if self._is_see_through else prefix + name)
            )
        return found

    def _warn_of_unregistered_blocks(self) -> None:
        children = set(map(id, self._children.values()))

        def holds_stray(value: Any) -> bool:
            if isinstance(value, dict | list | tuple):
                return any(map(holds_stray, value.values() if isinstance(value, dict) else value))
            return isinstance(value, Block) and id(value) not in children

        for key, value in vars(self).items():
            if key != "_children" and not isinstance(value, Block) and holds_stray(value):
                warnings.warn(
                    f'"{type(self).__name__}.{key}" is an unregistered container with Blocks, whose '
                    "parameters will not be trained. Use register_child(), or nn.Sequential.",
                    stacklevel=user_stacklevel(),
                )

    def register_child(self, block: Block, name: str | None = None) -> None:
        """Make `block` a child, called `name` or else by its position. Setting an attribute does this too."""
        if not isinstance(block, Block):
            raise TypeError(f"A child must be a Block, not a {type(block).__name__}.")
        self._children[str(len(self._children)) if name is None else name] = block
        self._clear_cached_op()

    def register_forward_pre_hook(self, hook: Hook) -> HookHandle:
        """Call `hook(block, inputs)` before each call, or in a hybridized parent while it is traced."""
        return HookHandle(self._forward_pre_hooks, hook)

    def register_forward_hook(self, hook: Hook) -> HookHandle:
        """Call `hook(block, inputs, output)` after each call, or while a hybridized parent is traced."""
        return HookHandle(self._forward_hooks, hook)

    def register_op_hook(self, callback: Hook, monitor_all: bool = False) -> None:
        """Call `callback(name, operator, array)` for each operator's outputs in every hybridized block here.

        With `monitor_all` it gets their inputs too. All those values are then kept, which is slower.
        """
        for child in self._children.values():
            child.register_op_hook(callback, monitor_all)

    def apply(self, fn: Callable[[Block], Any]) -> Self:
        """Call `fn` on every block within this one, and then on this one."""
        for child in self._children.values():
            child.apply(fn)
        fn(self)
        return self

    @_takes_device
    def initialize(
        self, init: Any = None, ctx: Contexts = None, verbose: bool = False, force_reinit: bool = False
    ) -> None:
        """Give every parameter its first value. One whose shape is not known yet gets it at the first call.

        Args:
            init: an Initializer or its name, for the parameters that have none of their own. By default it is
                `Uniform()`.
            ctx: the context of the values, or a list for a copy on each. By default it is the current one.
                `device` is another name for it.
            verbose: whether each initialization is logged.
            force_reinit: whether parameters that have values get new ones. If not, they are left, with a
                warning.
        """
        self.collect_params().initialize(init, ctx, verbose, force_reinit)

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """Call `hybridize(active, **kwargs)` on the children, which compiles those that are HybridBlocks."""
        for child in self._children.values():
            child.hybridize(active, **kwargs)

    def cast(self, dtype: Any) -> None:
        """Convert the parameters, and those of the children, to `dtype`."""
        for child in self._children.values():
            child.cast(dtype)
        for param in self.params.values():
            param.cast(dtype)
        self._clear_cached_op()

    def zero_grad(self) -> None:
        """Set every gradient to zero."""
        self.collect_params().zero_grad()

    def reset_ctx(self, ctx: Contexts) -> None:
        """Move every parameter to `ctx`, a context or a list of them."""
        self.collect_params().reset_ctx(ctx)

    def reset_device(self, device: Contexts) -> None:
        """MXNet 2's name for `reset_ctx(device)`."""
        self.reset_ctx(device)

    def _chains(self, path: str = "") -> Iterator[tuple[str, Any]]:
        """Each chain of backends within the block, after what starts the keys of its parameters in files."""
        if (chain := self._backend_chain()) is not None:
            yield f"{path}_backends.", chain
        for name, child in self._children.items():
            yield from child._chains(f"{path}{name}.")

    def save_parameters(self, filename: Path, deduplicate: bool = False) -> None:
        """Write the parameters to a file, by attribute path. The model's structure is not saved.

        Args:
            filename: the file. A name that ends in `.safetensors` gives that format, which `load_parameters`
                reads too.
            deduplicate: whether a parameter that several blocks share is written only once.
        """
        params = self._collect_params_with_prefix()
        for path, chain in self._chains():
            params |= {path + name: param for name, param in chain.to_save().items()}
        if deduplicate:
            params = {name: param for param, name in {p: n for n, p in params.items()}.items()}
        save_named(filename, saved_values(params, filename))

    @_takes_device
    def load_parameters(
        self,
        filename: Path,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Read what `save_parameters` or `export` wrote. A load that fails changes nothing.

        Args:
            filename: the file. The block need not be initialized.
            ctx: the context, or list of them, for parameters that have none yet. By default it is the current
                one. `device` is another name for it.
            allow_missing: whether parameters that the file lacks are left as they are, and are no error.
            ignore_extra: whether arrays that the block has no parameter for are skipped, and are no error.
            cast_dtype: whether a saved dtype may differ from the parameter's.
            dtype_source: which of the two then wins: "current" or "saved".
        """
        options = (ctx, allow_missing, ignore_extra, cast_dtype, dtype_source)
        self._load(load_named(filename), f"'{path_of(filename)}'", options)

    @_takes_device
    def load_dict(
        self,
        param_dict: Mapping[str, Any],
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Like `load_parameters`, from memory.

        Args:
            param_dict: a dict by name or attribute path of NDArrays, or of JAX or NumPy arrays.
            ctx, allow_missing, ignore_extra, cast_dtype, dtype_source: as for `load_parameters`.
        """
        options = (ctx, allow_missing, ignore_extra, cast_dtype, dtype_source)
        self._load(dict(param_dict), "the dict", options)

    def _load(self, arrays: dict[str, Any], source: str, options: tuple[Any, ...]) -> None:
        """The keys may be attribute paths, or names without or with this block's prefix."""
        unfuse_recurrent_layers(self, arrays, source)
        full = {name: param for block in self._descendants() for name, param in block.params.items()}
        short = {name.removeprefix(self.prefix): param for name, param in full.items()}
        resizable = {param: param.shape for param in full.values() if param._loads_multiples}
        chains, given = list(self._chains()), without_kinds(arrays)
        added = [(path, name, param) for path, chain in chains for name, param in chain.added.items()]
        by_path = {path + name: param for path, name, param in added if path + name in given}
        by_name = {name: param for _, name, param in added if name in given}
        if (
            stray := next((key for key in given if "_backends." in key and key not in by_path), None)
        ) and not options[2]:
            problem = f"Parameter {stray!r} from {source} was added by a backend, and this model lacks it"
            raise Mismatch(f"{problem}. Call optimize_for first, or pass ignore_extra=True to do without it.")
        namings = [self._collect_params_with_prefix() | by_path, short | by_name, full | by_name]
        load_into(namings, arrays, source, *options)
        for _, chain in chains:
            chain.keep({*by_path.values(), *by_name.values()})
        if any(param.shape != shape for param, shape in resizable.items()):
            self.apply(Block._clear_cached_op)

    def save(self, prefix: Path) -> None:
        """Write the tree of blocks to `prefix-model.json`, and the parameters to `prefix-model.params`."""
        from gluonjax.gluon._blocks.structure_files import save_structure

        save_structure(self, prefix)

    def load(self, prefix: Path) -> None:
        """Read what `save(prefix)` wrote of a block that the same code built. What was hybridized is so
        again.
        """
        from gluonjax.gluon._blocks.structure_files import load_structure

        load_structure(self, prefix)

    def save_params(self, filename: Path) -> None:
        """The older `save_parameters`, which writes names without this block's prefix to `filename`."""
        self.collect_params().save(filename, strip_prefix=self.prefix)

    def load_params(
        self, filename: Path, ctx: Contexts = None, allow_missing: bool = False, ignore_extra: bool = False
    ) -> None:
        """The older name of `load_parameters(filename, ctx, allow_missing, ignore_extra)`."""
        self.load_parameters(filename, ctx, allow_missing, ignore_extra)

    def export_hlo(
        self,
        path: Path,
        *args: Any,
        input_shapes: Any = None,
        dynamic_batch: bool | int | Sequence[int | None] = False,
        platforms: str | Sequence[str] | None = None,
        external_weights: bool = False,
        **kwargs: Any,
    ) -> tuple[str, ...]:
        """Write the block's prediction as StableHLO, and return the names of the files.

        `path.mlir` is text, and `path.jaxexport` is for `jax.export.deserialize`. If the block writes to
        inputs that it does not return, the model gives `(result, *their new values)`.

        Args:
            path: the files' name, without the suffix.
            args, kwargs: sample arguments of the block.
            input_shapes: a shape for each array among them, such as `["b, t", "b"]`. A name leaves a size
                open, `_` is the sample's size, and `...` stands for the rest.
            dynamic_batch: short for leaving axis 0 open, or the axis that it gives, or those in a list.
            platforms: any of cpu, cuda, rocm and tpu, which need not be present.
            external_weights: whether the weights go into `path.safetensors`. The model then takes them first.
        """
        from gluonjax.gluon._exporting.hlo import export_hlo
        from gluonjax.gluon._exporting.prediction import Prediction

        prediction = Prediction(self, (args, kwargs), input_shapes, dynamic_batch)
        return export_hlo(path, prediction, platforms, external_weights)

    def export_onnx(self, path: Path, *args: Any, input_shapes: Any = None, **kwargs: Any) -> str:
        """Write the block's prediction as an ONNX model, and return the file's path.

        Args:
            path: the file's name. It gets the suffix `.onnx` if it lacks that.
            args, kwargs: sample arguments of the block.
            input_shapes: as for `export_hlo`, such as `["b, 3, 224, 224"]`.
        """
        from gluonjax.gluon._exporting.onnx_files import export_onnx

        name = path_of(path)
        return export_onnx(
            self, name if name.lower().endswith(".onnx") else f"{name}.onnx", (args, kwargs), input_shapes
        )

    def summary(self, *inputs: Any) -> None:
        """Run the block on `inputs`, and print each layer's output shape and parameter count."""
        print(summarize(self, inputs))

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """The computation, which gets the `args` and `kwargs` of a call. Define it in a subclass."""
        raise NotImplementedError(f"{type(self).__name__} must define forward.")

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return noted(self, args, self.forward(*args, **kwargs))

    def _takes_numpy_as_data(self, arguments: Any) -> bool:
        """Whether NumPy's arrays become ours. MXNet hands them to a plain block as they are."""
        return False

    def _with_own_arrays(self, arguments: Any) -> Any:
        params = (param for block in self._descendants() for param in block.params.values())
        first = next((param for param in params if param._data or param._deferred_init), None)
        home = None if first is None else first.list_ctx()[0]
        return with_own_arrays(arguments, home, first, self._takes_numpy_as_data(arguments))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if has_foreign_arrays((args, kwargs) if kwargs else args):
            args, kwargs = self._with_own_arrays((args, kwargs))
        if self._forward_pre_hooks:
            for hook in list(self._forward_pre_hooks.values()):
                hook(self, args)
        outer, modes.block = modes.block, self
        try:
            output = self._run(args, kwargs) if modes.trace is None else run_in_trace(self, args, kwargs)
        except Exception as error:
            if outer is None and modes.trace is None:
                keep_users_frames(error)
            raise
        finally:
            modes.block = outer
        if self._forward_hooks:
            for hook in list(self._forward_hooks.values()):
                hook(self, args, output)
        return output
