"""The Symbol class."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gluonjax._core.context import Context, usable_context
from gluonjax._core.errors import MXNetError, NotImplementedForSymbol, located
from gluonjax._core.modes import modes
from gluonjax._core.notebook import Displayed
from gluonjax._core.text import printable
from gluonjax._execution.program import Program
from gluonjax._formats.files import Path, path_of, write_files
from gluonjax._formats.graph_writer import write_graph
from gluonjax._formats.portable import remove_amp_casts
from gluonjax._formats.symbol_json import USER_KEYS, dunder, marked
from gluonjax._frontend.indexing import get_item, parse_key, set_item
from gluonjax._frontend.methods import NUMBER_TYPES, ArrayMethods
from gluonjax._frontend.shared import unsupported_operand
from gluonjax._graph.ir import Entry, Graph, Node, output_name
from gluonjax._graph.naming import scoped_name
from gluonjax._graph.partition import inlined
from gluonjax._ops import OPERATORS
from gluonjax._ops.attributes import to_text
from gluonjax._ops.binary import BINARY
from gluonjax._runtime.cell import SYMBOLIC, Cell
from gluonjax._runtime.dispatch import CallOptions, invoke
from gluonjax._runtime.handle import Handle
from gluonjax._runtime.views import detached
from gluonjax._tracing.trace import GraphMode, entry_of, symbolic
from gluonjax.ndarray import NDArray
from gluonjax.symbol import _inference
from gluonjax.symbol._executor import Executor, refuse_options, simple_bind

_NAMED_WITH_UNDERSCORES = ("equal", "not_equal", "greater", "greater_equal", "lesser", "lesser_equal")


class Symbol(ArrayMethods, Displayed):
    """One or more outputs of a graph.

    While a block is traced, a Symbol of one output acts as the array that it stands for: it has a
    shape, and indexes, broadcasts and takes `+=`. Otherwise `[i]` picks an output.
    """

    __slots__ = ("_is_pieces", "_parts")
    _is_pieces: bool
    """Whether `split` returned it. Even one piece is then counted and picked as a list's would be."""
    _parts: tuple[Symbol, ...] | None
    """The outputs, if there is not exactly one."""
    _mode, _builds_graphs = GraphMode(), True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise TypeError("A Symbol is made by sym.var(), sym.Group() or an operator.")

    @classmethod
    def _wrap(cls, cell: Cell, source: Any = None) -> Any:
        symbol = super()._wrap(cell, source)
        symbol._parts, symbol._is_pieces = None, False
        return symbol

    @classmethod
    def _group(cls, parts: Sequence[Symbol]) -> Symbol:
        if len(parts) == 1:
            return parts[0]
        group: Symbol = cls._wrap(Cell(None, SYMBOLIC))
        group._parts = tuple(parts)
        return group

    @classmethod
    def _from_entries(cls, entries: Sequence[Entry]) -> Symbol:
        return cls._group([symbolic(entry, cls) for entry in entries])

    def _as_kind(self, kind: Any) -> Any:
        if self._parts is None:
            converted = kind._alias(self)
        else:
            converted = kind._group([kind._alias(part) for part in self._parts])
        converted._is_pieces = self._is_pieces
        return converted

    def _entries(self) -> list[Entry]:
        return [entry_of(part) for part in ((self,) if self._parts is None else self._parts)]

    def _graph(self) -> Graph:
        return Graph(self._entries())

    def _acts_as_array(self) -> bool:
        return modes.trace is not None and self._parts is None

    def _binary(self, name: str, other: Any, reflected: bool = False, in_place: bool = False) -> Any:
        entry, attrs = BINARY[name], dict[str, Any]()
        if isinstance(other, Handle):
            inputs, names = [self, other], entry.elemwise
            if modes.trace is not None:
                attrs["broadcast"] = True
        elif isinstance(other, NUMBER_TYPES):
            inputs, names = [self], (reflected and entry.reflected) or entry.scalar
            attrs["scalar"] = other
        else:
            raise unsupported_operand(other)
        if in_place and modes.trace is None:
            raise NotImplementedForSymbol(located("A Symbol cannot be changed: write `a = a + b`."))
        plain = name in _NAMED_WITH_UNDERSCORES or names[0] == "_rpower_scalar"
        hint = names[not plain].lower()
        op, label = OPERATORS[names[0]], scoped_name(None, hint)
        results = invoke(op, inputs, attrs, Symbol, options=CallOptions(in_place, name=label))
        return self if in_place else results[0]

    def __bool__(self) -> bool:
        raise NotImplementedForSymbol(
            located("A Symbol has no truth value. Choose between values with F.where instead.")
        )

    def __len__(self) -> int:
        return self.shape[0] if self._acts_as_array() and not self._is_pieces else len(self._entries())

    def __iter__(self) -> Iterator[Symbol]:
        return (self[position] for position in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        picks_output = isinstance(key, str) or (self._is_pieces and isinstance(key, int))
        if self._acts_as_array() and not picks_output:
            return get_item(self, key)
        parts = (self._alias(self) if self._is_pieces else self,) if self._parts is None else self._parts
        if isinstance(key, slice):
            return self._group(parts[key])
        if isinstance(key, str):
            found = [at for at, name in enumerate(self.list_outputs()) if name == key]
            if len(found) != 1:
                problem = "There are multiple outputs with" if found else "Cannot find output that has"
                raise ValueError(f"{problem} the name {key!r}. See list_outputs().")
            key = found[0]
        if not hasattr(key, "__index__"):
            raise TypeError("A Symbol's outputs are picked by position, slice or name.")
        if not -len(parts) <= key < len(parts):
            raise IndexError(f"This Symbol has {len(parts)} output(s), so there is no output {key}.")
        return parts[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        if not self._acts_as_array():
            raise NotImplementedForSymbol(located("A Symbol cannot be assigned to."))
        if not isinstance(value, (Handle, *NUMBER_TYPES)):
            raise unsupported_operand(value)
        set_item(self, parse_key(key), value)

    def __repr__(self) -> str:
        if self.name is not None:
            return printable(f"<Symbol {self.name}>")
        return printable(f"<Symbol group [{', '.join(entry.node.name for entry in self._entries())}]>")

    def _html(self) -> str:
        from gluonjax._display.operators import symbol_html

        return symbol_html(f"Symbol {self.name or 'group'}", self._graph())

    def __copy__(self) -> Symbol:
        return self._from_entries(self._entries())

    def __deepcopy__(self, memo: Any) -> Symbol:
        return self.__copy__()  # nodes are immutable

    def _node(self) -> Node | None:
        """The node that all outputs belong to, if there is one."""
        nodes = {entry.node for entry in self._entries()}
        return nodes.pop() if len(nodes) == 1 else None

    @property
    def name(self) -> str | None:
        """The name of the node, or None for a group of several."""
        node = self._node()
        return None if node is None else node.name

    def attr(self, key: str) -> str | None:
        """One attribute of the node, as a string.

        Args:
            key: the attribute's name. If the node has no such attribute, the result is None.
        """
        node = self._node()
        found = {} if node is None else _attributes(node)
        return found.get(key, found.get(f"__{key}__"))

    def _set_attr(self, **attributes: str) -> None:
        """Add to the user's attributes of the node. It is private in MXNet too, but model files call it."""
        node = self._node()
        if node is None or not all(isinstance(each, str) for each in attributes.values()):
            raise ValueError("_set_attr needs a Symbol of one node, and strings as values.")
        node.annotations = {**node.annotations, **marked(attributes)}

    def list_attr(self, recursive: bool = False) -> dict[str, str]:
        """The attributes of the node, as strings.

        Args:
            recursive: must be false. `attr_dict` lists the attributes of all nodes.
        """
        if recursive:
            raise DeprecationWarning("list_attr(recursive=True) is gone: use attr_dict().")
        return _attributes(self._entries()[0].node)

    def attr_dict(self) -> dict[str, dict[str, str]]:
        """The attributes of every node that has any, by the node's name."""
        return {node.name: found for node in self._graph().nodes if (found := _attributes(node))}

    def list_inputs(self) -> list[str]:
        """The names of all variables, depth first."""
        return [node.name for node in self._graph().variables]

    def list_arguments(self) -> list[str]:
        """The names of the variables that no operator updates."""
        return [node.name for node in _inference.arguments_and_states(self._graph())[0]]

    def list_auxiliary_states(self) -> list[str]:
        """The names of the variables that an operator updates, such as moving averages."""
        return [node.name for node in _inference.arguments_and_states(self._graph())[1]]

    def list_outputs(self) -> list[str]:
        """The names of the outputs."""
        return [output_name(entry) for entry in self._entries()]

    def get_internals(self) -> Symbol:
        """A group of every value in the graph."""
        return self._from_entries([entry for node in self._graph().nodes for entry in node.outputs])

    def get_children(self) -> Symbol | None:
        """A group of the inputs of the output nodes, or None for a variable."""
        nodes = dict.fromkeys(entry.node for entry in self._entries())
        children = [entry for node in nodes for entry in node.inputs]
        return self._from_entries(children) if children else None

    def debug_str(self) -> str:
        """The graph as text, one operator a line."""
        return str(self._graph())

    def __call__(self, *args: Symbol, name: str | None = None, **kwargs: Symbol) -> Symbol:
        """A copy of the graph with symbols in place of variables, given in order or by name."""
        if args and kwargs:
            raise TypeError("A Symbol is composed by position or by keyword, not both.")
        graph = self._graph()
        given = _inference.by_variable(graph, args, kwargs)
        if not all(isinstance(each, Symbol) for each in given.values()):
            raise TypeError("A Symbol can be composed only with Symbols.")
        outputs = graph.substitute({node: entry_of(each) for node, each in given.items()})
        if name is not None and self._node() is not None:
            renamed = outputs[0].node.replace(name=name)
            outputs = [Entry(renamed, entry.output) for entry in outputs]
        return self._from_entries(outputs)

    def infer_shape(self, *args: Any, **kwargs: Any) -> Any:
        """The shapes of arguments, outputs and auxiliary states, given some. 0 is an unknown size.

        If any is left unknown, there is a warning and the result is `(None, None, None)`.

        Args:
            *args: shapes in the order of `list_arguments()`, with None for one that is not known.
            **kwargs: or shapes by the names of variables.

        >>> from gluonjax import sym
        >>> sym.FullyConnected(sym.var("x"), num_hidden=2).infer_shape(x=(5, 3))
        ([(5, 3), (2, 3), (2,)], [(5, 2)], [])
        """
        return _inference.shapes(self._graph(), args, kwargs, partial=False)

    def infer_shape_partial(self, *args: Any, **kwargs: Any) -> Any:
        """Like `infer_shape`, but an unknown shape is `()` and an unknown size 0.

        Args:
            *args: shapes in the order of `list_arguments()`, with None for one that is not known.
            **kwargs: or shapes by the names of variables.
        """
        return _inference.shapes(self._graph(), args, kwargs, partial=True)

    def infer_type(self, *args: Any, **kwargs: Any) -> Any:
        """The dtypes of arguments, outputs and auxiliary states, or `(None, None, None)`.

        Args:
            *args: dtypes in the order of `list_arguments()`, with None for one that is not known.
            **kwargs: or dtypes by the names of variables.
        """
        return _inference.dtypes(self._graph(), args, kwargs, partial=False)

    def infer_type_partial(self, *args: Any, **kwargs: Any) -> Any:
        """Like `infer_type`, but an unknown dtype is None.

        Args:
            *args: dtypes in the order of `list_arguments()`, with None for one that is not known.
            **kwargs: or dtypes by the names of variables.
        """
        return _inference.dtypes(self._graph(), args, kwargs, partial=True)

    def eval(self, ctx: Context | None = None, **kwargs: NDArray) -> list[NDArray]:
        """The outputs, given an array for each variable by its name.

        Args:
            ctx: the context to run on, to which the arrays are copied. By default the current one.
            **kwargs: an NDArray for each variable.
        """
        graph, ctx = self._graph(), usable_context(ctx)
        for node in graph.inputs:
            if not isinstance(kwargs.get(node.name), NDArray):
                raise ValueError(located(f"eval needs an NDArray for the variable {node.name!r}."))
        inputs = [kwargs[node.name].as_in_context(ctx) for node in graph.inputs]
        return invoke(Program(graph), inputs, (), NDArray, ctx=None if inputs else ctx)

    def bind(
        self,
        ctx: Context,
        args: Any,
        args_grad: Any = None,
        grad_req: Any = "write",
        aux_states: Any = None,
        group2ctx: Any = None,
        shared_exec: Any = None,
    ) -> Executor:
        """An executor on these arrays, each set a list or a dict by name. `shared_exec` is a hint.

        Args:
            ctx: the context to run on, where all the arrays must be.
            args: an array for each of `list_arguments()`.
            args_grad: the buffers for their gradients. An argument without one gets no gradient.
            grad_req: "write", "add" or "null": what `backward` does with a gradient's buffer. One for all
                arguments, or a list or a dict by name.
            aux_states: an array for each of `list_auxiliary_states()`.
            group2ctx: not supported. One graph runs on one context.
            shared_exec: accepted as in MXNet, and without effect.
        """
        refuse_options("bind", group2ctx=group2ctx)
        return Executor(self._graph(), ctx, args, args_grad, grad_req, aux_states)

    def simple_bind(
        self,
        ctx: Context,
        grad_req: Any = "write",
        type_dict: Mapping[str, Any] | None = None,
        stype_dict: Any = None,
        group2ctx: Any = None,
        shared_arg_names: Any = None,
        shared_exec: Any = None,
        shared_buffer: Any = None,
        **kwargs: Any,
    ) -> Executor:
        """An executor on new arrays of zeros, whose shapes follow from those given by name.

        Args:
            ctx: the context on which the arrays are made.
            grad_req: "write", "add" or "null": what `backward` does with a gradient's buffer. One for all
                arguments, or a list or a dict by name.
            type_dict: dtypes by the names of variables. By default they are float32.
            stype_dict, group2ctx, shared_arg_names, shared_buffer: not supported. Giving one is an error.
            shared_exec: accepted as in MXNet, and without effect.
            **kwargs: shapes by the names of variables, enough to infer all the others.
        """
        sharing = {"shared_arg_names": shared_arg_names, "shared_buffer": shared_buffer}
        refuse_options("simple_bind", stype_dict=stype_dict, group2ctx=group2ctx, **sharing)
        return simple_bind(self._graph(), ctx, grad_req, type_dict or {}, kwargs)

    def optimize_for(
        self,
        backend: str,
        args: Any = None,
        aux: Any = None,
        ctx: Context | None = None,
        shape_dict: Mapping[str, Any] | None = None,
        type_dict: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Symbol:
        """The graph that a backend makes of this one, which stays as it is.

        Args:
            backend: the name of a registered backend.
            args, aux: the arrays of the arguments and of the auxiliary states, as dicts or as lists in order.
                Dicts get what the backend adds, and lose what it removes.
            ctx: the current context while the backend runs.
            shape_dict, type_dict: shapes and dtypes, by name, of variables that have no array.
            **options: keywords for the backend.
        """
        return self._functions["_backends"].optimize(
            self, backend, args, aux, ctx, shape_dict, type_dict, options
        )

    def get_backend_symbol(self, backend: str) -> Symbol:
        """`optimize_for`, without arrays.

        Args:
            backend: the name of a registered backend.
        """
        return self.optimize_for(backend)

    def tojson(self, remove_amp_cast: bool = False) -> str:
        """The graph in MXNet's JSON format.

        Args:
            remove_amp_cast: whether to leave out the casts that mixed precision put in.
        """
        graph = inlined(self._graph())
        return write_graph(remove_amp_casts(graph) if remove_amp_cast else graph)

    def save(self, fname: Path, remove_amp_cast: bool = True) -> None:
        """Write the graph's JSON to a file, which `sym.load` and MXNet read.

        Args:
            fname: the path of the file.
            remove_amp_cast: whether to leave out the casts that mixed precision put in.
        """
        text = self.tojson(remove_amp_cast).encode()
        write_files({path_of(fname): lambda stream: stream.write(text)})

    def __reduce__(self) -> tuple[Any, ...]:
        return self._functions["load_json"], (self.tojson(),)

    def astype(self, dtype: Any, copy: bool = True, **kwargs: Any) -> Any:
        """The value in another dtype.

        Args:
            dtype: the new dtype, such as "float16" or `numpy.int32`.
            copy: if false, a traced value that has this dtype is returned itself.
            **kwargs: the node's `name` and `attr`.
        """
        if not copy and self._acts_as_array() and self.dtype == dtype:
            return self
        return self._functions["cast"](self, dtype=dtype, **kwargs)

    def _traced(self, method: str) -> None:
        if not self._acts_as_array():
            raise NotImplementedForSymbol(located(f"{method}() needs an array, not a Symbol."))

    def copy(self) -> Any:
        """In a traced block, an independent value."""
        self._traced("copy")
        return self._functions["identity"](self)

    def detach(self) -> Any:
        """In a traced block, the same storage without its gradient."""
        self._traced("detach")
        return detached(self, type(self))

    def as_in_context(self, context: Context) -> Symbol:
        """In a traced block, the value itself: one graph runs on one context.

        Args:
            context: must be the context on which the graph runs.
        """
        self._traced("as_in_context")
        if context != self.context:
            raise MXNetError(located(f"A traced value cannot move from {self.context} to {context}."))
        return self

    def asnumpy(self) -> Any:
        """Not available: a Symbol has no value."""
        raise NotImplementedForSymbol(
            located("A Symbol has no value to read. Return it from the block, and read it there.")
        )

    asscalar = wait_to_read = backward = asnumpy


Executor._symbol_of = Symbol._from_entries


def _attributes(node: Node) -> dict[str, str]:
    own: Mapping[str, Any] = {} if node.op is None else node.given
    found = {**{key: to_text(value) for key, value in own.items()}, **node.annotations}
    for key in USER_KEYS:  # these are listed in both spellings
        if (value := found.get(dunder(key), found.get(key))) is not None:
            found[key] = found[dunder(key)] = value
    return found
