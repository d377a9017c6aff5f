"""The code in the README, the docs, the notebooks and the examples runs."""

import os
import re
import subprocess
import sys

import nbclient
import nbformat
import pytest

from gluonjax._ops import OPERATORS
from tests.support import ROOT

PAGES = [
    page
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
    if "```python" in page.read_text("utf-8")
]


@pytest.fixture
def own_operators():
    """Takes the operators that a page declares out of the table again."""
    before = set(OPERATORS)
    yield
    for name in OPERATORS.keys() - before:
        del OPERATORS[name]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_runs(page, tmp_path, monkeypatch, own_operators):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    assert blocks
    exec(compile("\n".join(blocks), str(page), "exec"), {"__name__": "page"})


def test_readme_links_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text()))
    assert linked == {page.name for page in ROOT.glob("docs/*.md")}


NOTEBOOKS = sorted(path for path in ROOT.glob("notebooks/*.ipynb") if path.name != "gpt2.ipynb")
"""That one downloads its model, so `make gpt2` runs it."""


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_notebook_runs(path, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])
    notebook = nbformat.read(path, as_version=4)
    nbclient.NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")


def run_example(name, *arguments, cwd):
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "XLA_FLAGS": ""}
    command = [sys.executable, ROOT / "examples" / name, *arguments]
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.long
def test_the_recommender_beats_the_mean_rating(tmp_path):
    done = run_example("recommender.py", "--epochs", "3", "--sizes", "2000", cwd=tmp_path)
    baseline, model = map(float, re.findall(r"RMSE of .*: ([\d.]+)", done.stdout))
    assert model < 0.9 * baseline
    assert (tmp_path / "out" / "step_time.png").read_bytes().startswith(b"\x89PNG")


def test_demo_learns_the_digits_and_names_its_stablehlo(tmp_path):
    done = run_example("digits.py", cwd=tmp_path)
    assert float(re.search(r"held-out images: ([\d.]+)%", done.stdout)[1]) >= 97
    written = tmp_path / re.search(r"(\S+\.mlir)", done.stdout)[1]
    assert "stablehlo.convolution" in written.read_text()
