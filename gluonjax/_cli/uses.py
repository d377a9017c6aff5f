"""Finding the MXNet names that Python code uses, without running it."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

Dotted = tuple[str, ...]
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_Scope = _Function | ast.ClassDef | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_EITHER_FRONT_END: list[Dotted] = [("mxnet", "nd"), ("mxnet", "sym")]
_CATCH_A_MISSING_NAME = {"ImportError", "ModuleNotFoundError", "AttributeError"}


class Use(NamedTuple):
    """A name in the code, which works if any of its `meanings` exists."""

    node: ast.expr | ast.alias
    meanings: list[Dotted]
    imported: int
    """How many of its first parts must be a module that can be imported."""
    guarded: bool
    """Whether the code handles its absence."""


class _Names:
    """What each name of one scope is bound to: MXNet names, expressions, or None for anything else."""

    def __init__(self, outer: "_Names | None", is_class: bool = False) -> None:
        self.outer, self.is_class = outer, is_class
        self.bindings: dict[str, list[Dotted | ast.expr | None]] = defaultdict(list)
        self._resolving: set[str] = set()

    def meanings(self, node: ast.expr) -> list[Dotted]:
        """The MXNet names that an expression can stand for. There are none if it can be anything else."""
        tail: Dotted = ()
        while isinstance(node, ast.Attribute):
            tail, node = (node.attr, *tail), node.value
        if isinstance(node, ast.IfExp):
            heads = _all_or_none([self.meanings(node.body), self.meanings(node.orelse)])
        else:
            heads = self._look_up(node.id) if isinstance(node, ast.Name) else []
        return [head + tail for head in heads]

    def _look_up(self, name: str) -> list[Dotted]:
        if name not in self.bindings:
            return [] if self.outer is None else self.outer._look_up(name)
        if name in self._resolving:  # as in `x = x.next`
            return []
        self._resolving.add(name)
        found = [
            self.meanings(each) if isinstance(each, ast.expr) else [each] if each else []
            for each in self.bindings[name]
        ]
        self._resolving.remove(name)
        return _all_or_none(found)


def _all_or_none(groups: Sequence[list[Dotted]]) -> list[Dotted]:
    return list(dict.fromkeys(each for group in groups for each in group)) if all(groups) else []


def _imported(node: ast.Import | ast.ImportFrom, alias: ast.alias) -> tuple[Dotted, int]:
    """The imported name, or () if it is neither MXNet's nor NumPy's, and how much of it is a module."""
    if isinstance(node, ast.Import):
        module, member = alias.name.split("."), []
    else:
        module = [""] if node.level else (node.module or "").split(".")
        member = [] if alias.name == "*" else [alias.name]
    return (*module, *member) if module[0] in ("mxnet", "numpy") else (), len(module)


def _guards(node: ast.AST) -> Sequence[ast.AST]:
    """The children of a node that run only if a name exists, or whose failure is handled."""
    if isinstance(node, ast.Try):
        # A handler that raises again only rewords the failure.
        handlers = [each for each in node.handlers if each.type and not isinstance(each.body[-1], ast.Raise)]
        caught = {getattr(part, "id", "") for each in handlers for part in ast.walk(each.type or each)}
        return node.body if caught & _CATCH_A_MISSING_NAME else ()
    if isinstance(node, ast.If | ast.IfExp):
        asks = any(isinstance(part, ast.Name) and part.id == "hasattr" for part in ast.walk(node.test))
        return list(ast.iter_child_nodes(node)) if asks else ()
    return ()


class _Scanner:
    """Notes bindings and candidates in one walk. They are resolved after it, since order does not matter."""

    def __init__(self) -> None:
        self.uses: list[Use] = []
        self.chains: list[tuple[ast.Attribute, _Names, bool]] = []
        self.namesakes_of_f: list[list[Dotted | ast.expr | None]] = []

    def walk(self, trees: Sequence[ast.AST]) -> None:
        top = _Names(None)
        stack = [(tree, top, False) for tree in trees]
        while stack:
            node, names, guarded = stack.pop()
            guards = set(_guards(node))
            stack += [
                (child, scope, guarded or child in guards)
                for child, scope in self._visit(node, names, guarded)
            ]

    def _visit(self, node: ast.AST, names: _Names, guarded: bool) -> Iterator[tuple[ast.AST, _Names]]:
        """Note what a node does, and give the children to visit, each with its scope."""
        children = list(ast.iter_child_nodes(node))
        match node:
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    path, imported = _imported(node, alias)
                    whole = alias.asname or isinstance(node, ast.ImportFrom)
                    name = alias.asname or alias.name.partition(".")[0]
                    names.bindings[name].append(path if whole else path[:1])
                    self.uses += [Use(alias, [path], imported, guarded)] if path else []
            case ast.Assign(targets=[ast.Name(id=name)]):
                if not (isinstance(node.value, ast.Constant) and node.value.value is None):
                    names.bindings[name].append(node.value)
                children = [node.value]
            case ast.Name(ctx=ast.Store()):
                names.bindings[node.id].append(None)
            case ast.Attribute():
                self.chains.append((node, names, guarded))
                while isinstance(children[0], ast.Attribute):
                    children = [children[0].value]
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.ExceptHandler() if (
                node.name
            ):
                names.bindings[node.name].append(None)
        if not isinstance(node, _Scope):
            return ((child, names) for child in children)
        inner = _Names(names.outer if names.is_class else names, isinstance(node, ast.ClassDef))
        if isinstance(node, _Function):
            self._bind_parameters(node, inner)
        body = set(node.body) if isinstance(node, ast.stmt) else set(children)
        return ((child, inner if child in body else names) for child in children)

    def _bind_parameters(self, node: _Function, names: _Names) -> None:
        given = node.args
        listed = [*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg]
        for at, name in enumerate(each.arg for each in listed if each):
            if at == 1 and getattr(node, "name", "") == "hybrid_forward":
                names.bindings[name] += _EITHER_FRONT_END
            elif name == "F":
                self.namesakes_of_f.append(names.bindings[name])
            else:
                names.bindings[name].append(None)


def find_uses(trees: Sequence[ast.AST]) -> list[Use]:
    """The uses in a module, or in the cells of a notebook, which share their names."""
    scanner = _Scanner()
    scanner.walk(trees)
    # Helpers take `F` too, but only a file that imports MXNet means that by it.
    for bindings in scanner.namesakes_of_f:
        imports_mxnet = any(use.meanings[0][0] == "mxnet" for use in scanner.uses)
        bindings += _EITHER_FRONT_END if imports_mxnet else [None]
    chains = [(node, names.meanings(node), guarded) for node, names, guarded in scanner.chains]
    defined = {path for node, paths, _ in chains if isinstance(node.ctx, ast.Store) for path in paths}
    for node, paths, guarded in chains:
        # What the code sets itself need not exist, but what it is set on must.
        paths = [next((p[: n - 1] for n in range(2, len(p) + 1) if p[:n] in defined), p) for p in paths]
        scanner.uses += [Use(node, paths, 1, guarded)] if paths else []
    return scanner.uses
