import os

from gluonjax._cli.compilation_cache import trim
from tests.cli.test_run import gluonjax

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


def test_a_cache_that_cannot_be_written_does_not_stop_the_program(tmp_path, monkeypatch):
    (tmp_path / "train.py").write_text("print('ran')")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "train.py"))
    done = gluonjax("run", "train.py", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "ran\n")
    assert "--no-cache" in done.stderr


def test_the_least_recently_used_programs_go_first(tmp_path):
    (tmp_path / "cpu").mkdir()
    for name, read, written in (("old", 10, 10), ("read again", 40, 5), ("new", 30, 30)):
        (tmp_path / "cpu" / name).write_bytes(bytes(100))
        os.utime(tmp_path / "cpu" / name, (read, written))
    trim(tmp_path, 250)
    assert {path.name for path in tmp_path.glob("*/*")} == {"read again", "new"}
