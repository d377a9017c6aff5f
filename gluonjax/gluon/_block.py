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
from gluonjax._core.text import printable
from gluonjax._formats.files import Path, path_of
from gluonjax._graph.naming import NameManager, Prefix, scoped_name
from gluonjax.device import _takes_device
from gluonjax.gluon._attributes import assign, attribute_paths, holders, selected
from gluonjax.gluon._calls import noted, run_in_trace
from gluonjax.gluon._hlo import BatchAxes, export_hlo
from gluonjax.gluon._hooks import Hook, HookHandle
from gluonjax.gluon._loading import load_into, saved_values, unfuse_recurrent_layers
from gluonjax.gluon._parameter import Contexts, Parameter
from gluonjax.gluon._parameter_dict import ParameterDict
from gluonjax.gluon._summary import summarize
from gluonjax.ndarray._files import load_named, save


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


class Block(Displayed):
    """The base class of layers and models. Define `forward`; blocks set as attributes are children.

    `prefix` starts the names of its parameters. `params` is a ParameterDict to share them with.
    """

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
        from gluonjax.gluon._overview import block_html

        return block_html(self)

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
        """Use these parameters in place of those at the same attribute paths. Returns the block."""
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
        """Set an attribute of every parameter, as in `setattr("grad_req", "null")`."""
        self.collect_params().setattr(name, value)

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """The parameters by attribute path, such as `body.0.weight`."""
        prefix = prefix and prefix + "."
        found = {prefix + key: param for key, param in self._reg_params.items()}
        for name, child in self._children.items():
            found.update(child._collect_params_with_prefix(prefix + name))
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
        """Make `block` a child. Setting it as an attribute does this too."""
        if not isinstance(block, Block):
            raise TypeError(f"A child must be a Block, not a {type(block).__name__}.")
        self._children[str(len(self._children)) if name is None else name] = block
        self._clear_cached_op()

    def register_forward_pre_hook(self, hook: Hook) -> HookHandle:
        """Call `hook(block, inputs)` before each call. Within a traced block it runs once."""
        return HookHandle(self._forward_pre_hooks, hook)

    def register_forward_hook(self, hook: Hook) -> HookHandle:
        """Call `hook(block, inputs, output)` after each call. Within a traced block it runs once."""
        return HookHandle(self._forward_hooks, hook)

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
        """Initialize every parameter. `init`, by default `Uniform()`, is for those that have none."""
        self.collect_params().initialize(init, ctx, verbose, force_reinit)

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """Hybridize the HybridBlocks among the children."""
        for child in self._children.values():
            child.hybridize(active, **kwargs)

    def cast(self, dtype: Any) -> None:
        """Convert the parameters to another dtype."""
        for child in self._children.values():
            child.cast(dtype)
        for param in self.params.values():
            param.cast(dtype)
        self._clear_cached_op()

    def zero_grad(self) -> None:
        """Set every gradient to zero."""
        self.collect_params().zero_grad()

    def reset_ctx(self, ctx: Contexts) -> None:
        """Move every parameter to other contexts."""
        self.collect_params().reset_ctx(ctx)

    def reset_device(self, device: Contexts) -> None:
        """MXNet 2's name for `reset_ctx`."""
        self.reset_ctx(device)

    def save_parameters(self, filename: Path, deduplicate: bool = False) -> None:
        """Write the parameters by attribute path. With `deduplicate`, a shared one is written once."""
        params = self._collect_params_with_prefix()
        if deduplicate:
            params = {name: param for param, name in {p: n for n, p in params.items()}.items()}
        save(filename, saved_values(params))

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

        With `cast_dtype`, dtypes may differ, and `dtype_source`, "current" or "saved", says which wins.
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
        """Like `load_parameters`, from a dict of NDArrays, or of JAX or NumPy arrays."""
        options = (ctx, allow_missing, ignore_extra, cast_dtype, dtype_source)
        self._load(dict(param_dict), "the dict", options)

    def _load(self, arrays: dict[str, Any], source: str, options: tuple[Any, ...]) -> None:
        """The keys may be attribute paths, or names without or with this block's prefix."""
        unfuse_recurrent_layers(self, arrays, source)
        full = {name: param for block in self._descendants() for name, param in block.params.items()}
        short = {name.removeprefix(self.prefix): param for name, param in full.items()}
        resizable = {param: param.shape for param in full.values() if param._loads_multiples}
        load_into([self._collect_params_with_prefix(), short, full], arrays, source, *options)
        if any(param.shape != shape for param, shape in resizable.items()):
            self.apply(Block._clear_cached_op)

    def save_params(self, filename: Path) -> None:
        """The older `save_parameters`, which writes names without this block's prefix."""
        self.collect_params().save(filename, strip_prefix=self.prefix)

    def load_params(
        self, filename: Path, ctx: Contexts = None, allow_missing: bool = False, ignore_extra: bool = False
    ) -> None:
        """The older name of `load_parameters`."""
        self.load_parameters(filename, ctx, allow_missing, ignore_extra)

    def export_hlo(
        self,
        path: Path,
        *args: Any,
        dynamic_batch: BatchAxes = False,
        platforms: str | Sequence[str] | None = None,
        **kwargs: Any,
    ) -> tuple[str, str]:
        """Write the prediction for inputs like `args`, weights included, and return both file names.

        `path.mlir` is StableHLO text, and `path.jaxexport` is for `jax.export.deserialize`.
        `dynamic_batch` leaves the size of axis 0 open, or of the axis it gives, for all inputs or in
        a list for each. `platforms` are among cpu, cuda, rocm and tpu, and need not be present.
        """
        return export_hlo(self, path, (args, kwargs), dynamic_batch, platforms)

    def summary(self, *inputs: Any) -> None:
        """Run the block on `inputs`, and print each layer's output shape and parameter count."""
        print(summarize(self, inputs))

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """The computation. Define it in a subclass."""
        raise NotImplementedError(f"{type(self).__name__} must define forward.")

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return noted(self, args, self.forward(*args, **kwargs))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._forward_pre_hooks:
            for hook in list(self._forward_pre_hooks.values()):
                hook(self, args)
        outer, modes.block = modes.block, self
        try:
            output = self._run(args, kwargs) if modes.trace is None else run_in_trace(self, args, kwargs)
        finally:
            modes.block = outer
        if self._forward_hooks:
            for hook in list(self._forward_hooks.values()):
                hook(self, args, output)
        return output
