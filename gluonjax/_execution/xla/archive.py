"""Lowered programs on disk, so that a later run need not trace them through JAX again.

JAX's own cache finds machine code by a program's StableHLO, and making that is most of what is left of a
first step. This one finds the StableHLO by the graph. What it cannot describe exactly, it does not keep.
"""

import enum
import functools
import hashlib
import json
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from gluonjax._compiler.cpu import ffi
from gluonjax._compiler.lowering import Findings
from gluonjax._compiler.watch import Check
from gluonjax._core import errors
from gluonjax._core.sparse import FORMATS
from gluonjax._core.spec import abstract
from gluonjax._graph.ir import Graph
from gluonjax._graph.passes.structure import numbers_in, structure_of
from gluonjax._ops import OPERATORS, Operator
from gluonjax._ops.requirements import Requirement

Function = Callable[..., Any]
_DIGEST_BYTES = 32
_CUSTOM_CALL = re.compile(r"custom_call @([^(]+)\(")
MANY_OPERATORS = 40
"""Fewer are traced in less time than JAX takes to load SciPy, as it does to call what it has exported."""


class Archive:
    folder: Path | None = None
    """Where programs are kept, if anywhere."""
    code = ""
    """Differs when any code that lowers a graph does."""

    @classmethod
    def open(cls, folder: Path) -> None:
        sources = sorted(filter(Path.is_file, Path(__file__).parents[2].rglob("*.py")))
        if not sources:  # as in a zip file: an upgrade would go unnoticed
            return
        stamps = [(str(path), (status := path.stat()).st_size, status.st_mtime_ns) for path in sources]
        cls.code = repr((stamps, jax.__version__, jax.lib.__version__, np.__version__))
        cls.folder = folder


class _Indescribable(Exception):
    """A value, such as a user's function, whose meaning another process could not check."""


def _described(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"{type(value).__name__}({','.join(map(_described, value))})"
    if value is None or type(value) in (bool, int, float, str) or isinstance(value, np.dtype | enum.Enum):
        return repr(value)
    if isinstance(value, Operator) and OPERATORS.get(value.name) is value:
        return value.name
    if isinstance(value, Operator) and value.function.__module__ == "gluonjax._compiler.cpu.operators":
        return f"cpu.{value.function.__name__}"
    raise _Indescribable


def is_slow_to_trace(graph: Graph) -> bool:
    names = [node.op.name for node in graph.all_nodes() if node.op]
    return len(names) >= MANY_OPERATORS or "RNN" in names


def name_of(graph: Graph, arguments: Sequence[Any], *details: Any) -> str | None:
    """What identifies a program in any process, or None if it is not to be kept."""
    if Archive.folder is None:
        return None
    try:
        program = _described((structure_of(graph), [numbers_in(node) for node in graph.all_nodes()], details))
    except _Indescribable:
        return None
    return name_after(program, arguments)


def name_after(origin: str, arguments: Sequence[Any]) -> str:
    """The name of the program that `origin` describes, for these arguments and the present settings."""
    leaves, tree = jax.tree.flatten(list(arguments))
    shapes = [(leaf.shape, leaf.dtype) for leaf in leaves]
    text = repr((Archive.code, origin, str(tree), shapes, sorted(jax.config.values.items())))
    return hashlib.sha256(text.encode()).hexdigest()


def read_entry(path: Path) -> bytes | None:
    """What `write_entry` wrote, or None if the file is missing or damaged."""
    with suppress(OSError):
        data = path.read_bytes()
        if hashlib.sha256(data[_DIGEST_BYTES:]).digest() == data[:_DIGEST_BYTES]:
            return data[_DIGEST_BYTES:]
    return None


def write_entry(path: Path, data: bytes) -> None:
    with suppress(OSError):  # a full disk must not stop the program
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as stream:
            stream.write(hashlib.sha256(data).digest() + data)
        os.replace(stream.name, path)


def kept(name: str | None, part: str, make: Callable[[], bytes]) -> bytes:
    """One part of a program's entry, which is made if it is missing or damaged."""
    if name is None or Archive.folder is None:
        return make()
    path = Archive.folder / f"{name}.{part}"
    if (data := read_entry(path)) is None:
        write_entry(path, data := make())
    return data


@functools.cache
def _register_sparse_arrays() -> None:
    for stype, kind in FORMATS.items():
        jax.export.register_pytree_node_serialization(
            kind,
            serialized_name=f"gluonjax.{stype}",
            serialize_auxdata=lambda static: json.dumps(static).encode(),
            deserialize_auxdata=lambda data: tuple(map(tuple, json.loads(data))),
        )


def _exported(function: Function, shapes: Any, findings: Findings) -> bytes:
    """Nothing for a program whose lowering does more than give StableHLO, or that JAX cannot export."""
    own = [jax.export.DisabledSafetyCheck.custom_call(target) for target in ffi.TARGETS]
    try:
        exported = jax.export.export(jax.jit(function), platforms=["cpu"], disabled_checks=own)(*shapes)
    except (ValueError, NotImplementedError):  # a mistake in the program is raised again when it is lowered
        return b""
    # Lowering a custom call also loads its library, unless that is gluonjax's own.
    calls = b"custom_call" in exported.mlir_module_serialized and _CUSTOM_CALL.findall(exported.mlir_module())
    if findings.fallbacks or set(calls or ()).difference(ffi.TARGETS):
        return b""
    checks = [(name, need.problem, need.error.__name__) for name, need, _ in findings.checks]
    return (
        json.dumps([findings.reads_integers, findings.saved_places, checks]).encode()
        + b"\n"
        + exported.serialize()
    )


class Entry(NamedTuple):
    """A program's place in the archive. One that `recalls` keeps its StableHLO, besides XLA's options."""

    name: str | None
    recalls: bool

    def followed_by(self, role: str, arguments: Sequence[Any]) -> "Entry":
        """The entry of a program that is made from this one."""
        return self._replace(name=self.name and name_after(f"{self.name} {role}", arguments))

    def recalled(
        self,
        function: Function,
        arguments: Sequence[Any],
        findings: Findings,
        can_run: Callable[[bytes], bool],
    ) -> Function:
        """A function that does the same and is quick to trace. `findings` get what its first trace found."""
        if self.name is None or not self.recalls:
            return function
        _register_sparse_arrays()
        data = kept(self.name, "lowered", lambda: _exported(function, abstract(list(arguments)), findings))
        if not data or not can_run(data):
            return function
        head, _, body = data.partition(b"\n")
        findings.reads_integers, findings.saved_places, checks = json.loads(head)
        # The lines of the user's code may have moved since, so these checks have no origin.
        recalled = [
            Check(name, Requirement(problem, vars(errors)[kind]), None) for name, problem, kind in checks
        ]
        findings.checks = findings.checks or recalled
        exported = jax.export.deserialize(bytearray(body))
        read = set(exported.module_kept_var_idx)

        @functools.wraps(function)
        def call(*values: Any) -> Any:
            # `jit` drops an argument that is not passed on, which then is never transferred.
            leaves, tree = jax.tree.flatten(values)
            passed = [leaf if at in read else jnp.zeros_like(leaf) for at, leaf in enumerate(leaves)]
            return exported.call(*jax.tree.unflatten(tree, passed))

        return call
