"""Rules about the package's source that the import contract cannot state."""

import ast
import subprocess
import sys
from pathlib import Path

import gluonjax

ROOT = Path(gluonjax.__file__).parent
SOURCES = {path.relative_to(ROOT).as_posix(): path for path in sorted(ROOT.rglob("*.py"))}

# Each is only another path to modules, or to what is in them.
SECOND_PATHS = {
    "_old_pickles.py",
    "_shim/mxnet.py",
    "_shim/release2/mxnet.py",
    "ndarray/numpy.py",
    "ndarray/numpy_extension.py",
    "numpy/multiarray.py",
    "symbol/numpy.py",
    "symbol/numpy_extension.py",
}
HANDLE_FIELDS = {"_cell", "_source", "_view"}


def nodes_under(node):
    """A subclass of Handle fills in a new handle in its `_wrap`, so that is left out."""
    for child in ast.iter_child_nodes(node):
        if not (isinstance(child, ast.FunctionDef) and child.name == "_wrap"):
            yield child
            yield from nodes_under(child)


def files_where(holds, but):
    trees = {name: ast.parse(path.read_bytes()) for name, path in SOURCES.items() if not but(name)}
    return {name for name, tree in trees.items() if any(map(holds, nodes_under(tree)))}


def imports_by_string(node):
    if not isinstance(node, ast.Call):
        return False
    called = ast.unparse(node.func).rpartition(".")[2]
    return called in ("import_module", "__import__", "resolve_name") and not ast.unparse(
        node.args[0]
    ).startswith("'jax")


def uses_a_field_of_another_handle(node):
    return (
        isinstance(node, ast.Attribute) and node.attr in HANDLE_FIELDS and ast.unparse(node.value) != "self"
    )


def test_imports_by_string_stay_where_they_hide_no_circle():
    def may(name):
        return (
            name.endswith("__init__.py")
            or name.startswith("_cli/")
            or name in {"_alias/finder.py", *SECOND_PATHS}
        )

    assert files_where(imports_by_string, but=may) == set()


def test_only_the_runtime_and_tracing_use_the_fields_of_a_handle():
    found = files_where(
        uses_a_field_of_another_handle, but=lambda name: name.startswith(("_runtime/", "_tracing/"))
    )
    assert found == set()


def test_importing_the_package_does_not_load_its_numpy():
    code = "import sys, gluonjax; print('gluonjax.numpy' in sys.modules, gluonjax.sym.npx.relu.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "relu"]
