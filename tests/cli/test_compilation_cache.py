import os

import pytest

from gluonjax._cli.compilation_cache import _make_private, trim
from tests.cli.test_run import gluonjax

pytestmark = pytest.mark.xla
needs_modes = pytest.mark.skipif(os.name == "nt", reason="needs Unix permissions")

PROGRAM = """
import jax.monitoring, mxnet as mx
hits = []
jax.monitoring.register_event_listener(lambda event, **_: hits.append(event.endswith("/cache_hits")))
print((mx.nd.ones(3) * 2).sum().asscalar(), sum(hits))
"""


def test_a_second_run_reads_what_the_first_compiled(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "train.py").write_text(PROGRAM)
    runs = [gluonjax("run", *flags, "train.py", cwd=tmp_path) for flags in ([], [], ["--no-cache"])]
    assert [(each.stdout, each.stderr) for each in runs] == [
        ("6.0 0\n", ""),
        ("6.0 2\n", ""),
        ("6.0 0\n", ""),
    ]
    assert len(list(tmp_path.glob("gluonjax/compiled/*/*"))) == 2


def test_damaged_entries_are_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "train.py").write_text(PROGRAM)
    gluonjax("run", "train.py", cwd=tmp_path)
    cut, changed = tmp_path.glob("gluonjax/compiled/*/*-cache")
    cut.write_bytes(cut.read_bytes()[:50])
    data = bytearray(changed.read_bytes())
    data[len(data) // 2] ^= 1
    changed.write_bytes(data)
    runs = [gluonjax("run", "train.py", cwd=tmp_path) for _ in range(2)]
    assert [(each.stdout, each.stderr) for each in runs] == [("6.0 0\n", ""), ("6.0 2\n", "")]


@needs_modes
def test_a_folder_that_anyone_can_write_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "train.py").write_text(PROGRAM)
    folder = tmp_path / "gluonjax" / "compiled"
    folder.parent.mkdir(0o700)
    folder.mkdir()
    folder.chmod(0o777)
    done = gluonjax("run", "train.py", cwd=tmp_path)
    assert (done.stdout, os.listdir(folder)) == ("6.0 0\n", [])
    assert f"{folder} or can write to it" in done.stderr


@needs_modes
@pytest.mark.parametrize("through_link", [False, True])
@pytest.mark.parametrize(
    ("name", "mode"), [("a", 0o777), ("a", 0o770), ("a/root", 0o1777), ("a/root/cpu", 0o1777)]
)
def test_no_folder_on_the_way_may_be_open_to_others(tmp_path, name, mode, through_link):
    place = _make_private(tmp_path / "a/root/cpu")
    (tmp_path / "link").symlink_to(place.parent)
    (tmp_path / name).chmod(mode)
    with pytest.raises(PermissionError, match=f"{os.path.basename(name)} or can write"):
        _make_private(tmp_path / "link/cpu" if through_link else place)


@needs_modes
def test_a_private_folder_may_be_in_a_sticky_one(tmp_path):
    tmp_path.chmod(0o1777)
    assert _make_private(tmp_path / "root/cpu").stat().st_mode & 0o777 == 0o700


@needs_modes
def test_a_folder_of_another_user_is_refused(tmp_path, monkeypatch):
    place = _make_private(tmp_path / "root/cpu")
    if os.geteuid():
        monkeypatch.setattr(os, "geteuid", lambda: place.stat().st_uid + 1)
    else:
        os.chown(place.parent, 12345, -1)
    with pytest.raises(PermissionError, match="another user owns"):
        _make_private(place)


@needs_modes
def test_entries_that_others_could_have_written_are_removed(tmp_path):
    (tmp_path / "cpu").mkdir()
    for name, mode in (("own", 0o644), ("open", 0o666)):
        (tmp_path / "cpu" / name).touch()
        (tmp_path / "cpu" / name).chmod(mode)
    (tmp_path / "cpu" / "link").symlink_to("own")
    trim(tmp_path)
    assert os.listdir(tmp_path / "cpu") == ["own"]


def test_a_cache_that_cannot_be_written_does_not_stop_the_program(tmp_path, monkeypatch):
    (tmp_path / "train.py").write_text("print('ran')")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "train.py"))
    done = gluonjax("run", "train.py", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "ran\n")
    assert "--no-cache" in done.stderr


def test_the_least_recently_used_programs_go_first(tmp_path):
    (tmp_path / "cpu").mkdir()
    for name, read, written in (("old", 10, 10), ("read again", 40, 5), ("new", 30, 30)):
        (tmp_path / "cpu" / name).touch(0o600)
        (tmp_path / "cpu" / name).write_bytes(bytes(100))
        os.utime(tmp_path / "cpu" / name, (read, written))
    trim(tmp_path, 250)
    assert {path.name for path in tmp_path.glob("*/*")} == {"read again", "new"}


def test_what_a_gpu_has_tuned_counts_and_is_trimmed(tmp_path):
    (tuned := tmp_path / "cpu" / "xla_gpu_per_fusion_autotune_cache_dir").mkdir(mode=0o700, parents=True)
    for age, name in enumerate(["new", "old"]):
        (tuned / name).write_bytes(bytes(100))
        (tuned / name).chmod(0o600)
        os.utime(tuned / name, (1000 - age, 1000 - age))
    trim(tmp_path, 150)
    assert os.listdir(tuned) == ["new"]
