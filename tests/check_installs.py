"""An install is whole, and works away from the checkout: `make package`. It needs a package index."""

import os
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from email import message_from_bytes

import pytest

import gluonjax
from tests.support import ROOT

TRAINING = """
import sys
import mxnet as mx
import gluonjax
from mxnet import autograd, gluon, nd

assert gluonjax.__file__.startswith(sys.prefix), gluonjax.__file__
x = nd.random.normal(shape=(64, 2))
y = 3 * x[:, 0] - x[:, 1]
net, loss_fn = gluon.nn.Dense(1), gluon.loss.L2Loss()
net.initialize()
net.hybridize()
trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
for _ in range(50):
    with autograd.record():
        loss = loss_fn(net(x), y)
    loss.backward()
    trainer.step(len(x))
net.export("model")
print(mx.__version__, net.weight.data().asnumpy().round(2).tolist())
"""


def run(*command, cwd):
    environment = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "XLA_FLAGS")
    }
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def environment_with(requirement, folder):
    """The folder of programs of a new virtual environment."""
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run("venv/bin/python", "-m", "pip", "install", "--no-compile", requirement, cwd=folder)
    return folder / "venv" / "bin"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The source archive, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("build")
    run(environment_with("build", folder) / "python", "-m", "build", "--outdir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.tar.gz")), next(folder.glob("*-py3-none-any.whl"))


def test_the_wheel_holds_the_package_and_nothing_else(built):
    info = f"gluonjax-{gluonjax.__version__}.dist-info/"
    with zipfile.ZipFile(built[1]) as wheel:
        names, metadata = set(wheel.namelist()), message_from_bytes(wheel.read(info + "METADATA"))
    assert {name for name in names if not name.startswith(info)} == set(
        run("git", "ls-files", "gluonjax", cwd=ROOT).split()
    )
    assert info + "licenses/LICENSE" in names
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert set(metadata.get_all("Provides-Extra")) == set(project["optional-dependencies"])
    assert (metadata["License-Expression"], metadata["Requires-Python"]) == ("Apache-2.0", ">=3.11")


def test_the_source_archive_holds_the_repository(built):
    with tarfile.open(built[0]) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert names == {"PKG-INFO", *run("git", "ls-files", cwd=ROOT).splitlines()}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_trains_and_has_the_command_line(source, built, tmp_path):
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    programs = environment_with(built[1] if source == "wheel" else f"git+{ROOT.as_uri()}@{commit}", tmp_path)
    (tmp_path / "train.py").write_text(TRAINING)

    def command(*arguments):
        return run(programs / "gluonjax", *arguments, cwd=tmp_path)

    assert gluonjax.__version__ in command("--version")
    assert command("run", "train.py") == "1.9.1 [[3.0, -1.0]]\n"
    command("check", "train.py")
    model = ("model-symbol.json", "model-0000.params", "--shape", "data=b,2")
    assert "Parameters: 3" in command("inspect", *model)
    command("export", *model, "-o", "exported")
    assert "stablehlo.dot_general" in (tmp_path / "exported.mlir").read_text()
