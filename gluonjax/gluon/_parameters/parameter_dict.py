"""ParameterDict."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, ItemsView, Iterator, KeysView, Mapping, ValuesView
from functools import partial
from textwrap import indent
from typing import Any

import numpy as np

from gluonjax import initializer
from gluonjax._core.context import Context
from gluonjax._core.dtypes import as_dtype
from gluonjax._core.errors import located
from gluonjax._core.notebook import Displayed
from gluonjax._formats.files import Path, path_of
from gluonjax.device import _takes_device
from gluonjax.gluon._parameters.loading import load_into, saved_values, without_kinds
from gluonjax.gluon._parameters.parameter import Constant, Contexts, Parameter, merge_shapes
from gluonjax.ndarray._files import load_named, save_named


class ParameterDict(Displayed):
    """Parameters by name, as `collect_params` gives them.

    A block's dict also finds them by attribute path, such as `body.0.weight`, with `[]` and `in`.

    Args:
        prefix: what `get` puts before a name.
        shared: another ParameterDict, in which `get` looks before it makes a parameter.
    """

    _paths: Callable[[], Mapping[str, Parameter]] = dict

    def __init__(self, prefix: str = "", shared: ParameterDict | None = None) -> None:
        self._prefix, self._shared = prefix, shared
        self._params: OrderedDict[str, Parameter] = OrderedDict()

    def __repr__(self) -> str:
        lines = indent("\n".join(map(repr, self.values())), "  ")
        return f"{self._prefix + ' ' if self._prefix else ''}(\n{lines}\n)"

    def _html(self) -> str:
        from gluonjax.gluon._parameters.table import parameters_html

        return parameters_html(f"ParameterDict {self._prefix}", list(self.values()))

    def __getitem__(self, key: str) -> Parameter:
        return self._params[key] if key in self._params else self._by_path()[key]

    def _by_path(self) -> dict[str, Parameter]:
        members = set(self.values())
        return {path: param for path, param in self._paths().items() if param in members}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_paths": partial(dict, self._paths())}  # without the block

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def __len__(self) -> int:
        return len(self._params)

    def __bool__(self) -> bool:
        return True  # old code writes `params or ...` to mean "is not None"

    def __contains__(self, key: object) -> bool:
        return key in self._params or key in self._by_path()

    def keys(self) -> KeysView[str]:
        """The parameters' full names."""
        return self._params.keys()

    def values(self) -> ValuesView[Parameter]:
        """The Parameters, in the order in which they were added."""
        return self._params.values()

    def items(self) -> ItemsView[str, Parameter]:
        """Pairs of a full name and its Parameter."""
        return self._params.items()

    @property
    def prefix(self) -> str:
        """What `get` puts before a name."""
        return self._prefix

    def _existing(self, name: str) -> Parameter | None:
        if name not in self._params and self._shared is not None and name in self._shared._params:
            self._params[name] = self._shared._params[name]
        return self._params.get(name)

    def get(self, name: str, **kwargs: Any) -> Parameter:
        """The parameter `prefix + name`, made with the arguments `kwargs` or checked against them."""
        if "." in name and not kwargs and self._prefix + name not in self._params and name in self:
            return self[name]  # Gluon 2's dict looks a path up
        name = self._prefix + name
        param = self._existing(name)
        if param is None:
            param = self._params[name] = Parameter(name, **kwargs)
            param._in_a_dict = True
            return param
        for key, wanted in kwargs.items():
            stored = getattr(param, key, None)
            if wanted is None:
                continue
            if stored is None:
                setattr(param, key, np.atleast_1d(wanted).tolist() if key == "shape" else wanted)
            elif key == "shape" and (merged := merge_shapes(stored, np.atleast_1d(wanted).tolist())):
                param.shape = merged
            elif not _same(key, stored, wanted):
                raise AssertionError(
                    located(
                        f"Cannot retrieve Parameter {name!r}: the desired {key}, {wanted}, does not "
                        f"match the stored one, {stored}."
                    )
                )
        return param

    def get_constant(self, name: str, value: Any = None) -> Parameter:
        """The Constant `prefix + name`, made with `value` or checked against it."""
        name = self._prefix + name
        param = self._existing(name)
        if param is None:
            if value is None:
                raise KeyError(f"No constant named {name!r}. Give a value to make one.")
            param = self._params[name] = Constant(name, value)
            param._in_a_dict = True
        elif not isinstance(param, Constant):
            raise AssertionError(f"Parameter {name!r} already exists, and is not a constant.")
        elif value is not None:
            stored = param.value.asnumpy()
            if not np.array_equal(stored, np.asarray(value, stored.dtype)):
                raise AssertionError(f"Constant {name!r} already exists, with another value.")
        return param

    def update(self, other: Any) -> None:
        """Add the parameters of the dict `other`. One name cannot mean two parameters."""
        for name, param in other.items():
            if name == param._given_name and (param.name, param) in self.items():
                del self._params[param.name]  # Gluon 1 code, which collects its attribute itself
                param.name = name
        self._add(other)
        for param in other.values():
            param._in_a_dict = param._in_a_dict or param._given_name in (None, param.name)

    def _add(self, other: Any) -> None:
        for name, param in other.items():
            if self._params.get(name, param) is not param:
                raise AssertionError(
                    f"Cannot update self with other because they have different Parameters with "
                    f"the same name {name!r}. Give the blocks different prefixes."
                )
        self._params.update(other.items())

    @_takes_device
    def initialize(
        self, init: Any = None, ctx: Contexts = None, verbose: bool = False, force_reinit: bool = False
    ) -> None:
        """Give every parameter its first value.

        Args:
            init, ctx, verbose, force_reinit: as for `Block.initialize`.
        """
        init = initializer.Uniform() if init is None else initializer.create(init)
        if verbose:
            init.set_verbosity(verbose=True)
        for param in self.values():
            param.initialize(None, ctx, init, force_reinit=force_reinit)

    def zero_grad(self) -> None:
        """Set every gradient to zero."""
        for param in self.values():
            param.zero_grad()

    def reset_ctx(self, ctx: Contexts) -> None:
        """Move every parameter to `ctx`, a context or a list of them."""
        for param in self.values():
            param.reset_ctx(ctx)

    def list_ctx(self) -> list[Context]:
        """The contexts that any parameter is on."""
        return list(dict.fromkeys(ctx for param in self.values() for ctx in param.list_ctx()))

    def reset_device(self, device: Contexts) -> None:
        """MXNet 2's name for `reset_ctx(device)`."""
        self.reset_ctx(device)

    def list_device(self) -> list[Context]:
        """MXNet 2's name for `list_ctx`."""
        return self.list_ctx()

    def setattr(self, name: str, value: Any) -> None:
        """Set the attribute `name` of every parameter to `value`, as in `setattr("grad_req", "null")`."""
        for param in self.values():
            setattr(param, name, value)

    def save(self, filename: Path, strip_prefix: str = "") -> None:
        """Write the parameters to `filename` by their full names, less `strip_prefix`."""
        if stray := [name for name in self if not name.startswith(strip_prefix)]:
            raise ValueError(
                f"Parameter '{stray[0]}' does not start with the prefix '{strip_prefix}'. Make child "
                "blocks in their parent's name_scope(), or use save_parameters()."
            )
        save_named(
            filename, saved_values({n.removeprefix(strip_prefix): p for n, p in self.items()}, filename)
        )

    @_takes_device
    def load(
        self,
        filename: Path,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Read what `save` or `export` wrote, with `restore_prefix` put before each name.

        Args:
            filename, ctx, allow_missing, ignore_extra, cast_dtype, dtype_source: as for
                `Block.load_parameters`.
        """
        options = (ctx, allow_missing, ignore_extra, restore_prefix, path_of(filename))
        self.load_dict(load_named(filename), *options, cast_dtype, dtype_source)

    @_takes_device
    def load_dict(
        self,
        param_dict: Mapping[str, Any],
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        filename: str | None = None,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Like `load`, from memory.

        Args:
            param_dict: a dict of arrays by name.
            ctx, allow_missing, ignore_extra, restore_prefix, cast_dtype, dtype_source: as for `load`.
            filename: what error messages call the source.
        """
        arrays = {restore_prefix + name: value for name, value in without_kinds(param_dict).items()}
        source = "the dict" if filename is None else f"'{filename}'"
        namings = [self._params, self._by_path()]
        load_into(namings, arrays, source, ctx, allow_missing, ignore_extra, cast_dtype, dtype_source)


def _same(key: str, stored: Any, wanted: Any) -> bool:
    if key == "dtype":
        return bool(as_dtype(stored) == as_dtype(wanted))
    if key == "init":
        return bool(initializer.create(stored) == initializer.create(wanted))
    return bool(stored == wanted)
