"""`mx.profiler`, on real traces."""

import json
import os

import jax
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd, profiler
from gluonjax.gluon import nn
from tests.support import stack


class Gluon2(gluon.HybridBlock):
    def forward(self, x):
        return nd.dot(x, x.T)


@pytest.fixture(autouse=True)
def trace_file(tmp_path):
    profiler.set_config(filename=tmp_path / "p.json", profile_all=True, aggregate_stats=True)
    yield tmp_path / "p.json"
    profiler.dump()
    profiler.dumps(reset=True)


def times():
    return json.loads(profiler.dumps(format="json"))["Time"]


def test_operations_carry_their_blocks_names_through_the_tuned_rewrite(trace_file, compilations):
    net = stack(
        nn.Conv2D(16, 3, prefix="stem_"), nn.MaxPool2D(), nn.Dense(32, prefix='h"é/'), Gluon2("gram_")
    )
    net.initialize()
    net.hybridize()
    x = nd.ones((16, 3, 12, 12))

    def train():
        with autograd.record():
            out = net(x)
        out.backward()

    train()
    compilations.take()
    profiler.set_state("run")
    train(), train()
    profiler.set_state("stop")
    assert compilations.take() == 0
    found = times()
    assert found["operator"][net.name]["Count"] == found["operator"][f"_backward_{net.name}"]["Count"] == 2
    assert {"stem_fwd", "stem_fwd (backward)", 'h"é_fwd', "gram_dot"} <= found["layer"].keys()
    events = json.loads(trace_file.read_text())["traceEvents"]
    assert any(event["name"] == "stem_fwd" and event["dur"] > 0 for event in events)
    (own,) = trace_file.parent.glob("p-xprof/plugins/profile/*/*.xplane.pb")
    assert b"stem_fwd[" in own.read_bytes()


def test_eager_operators_are_counted_unless_paused_and_name_their_block(trace_file):
    layer, x = nn.Activation("relu", prefix="gate_"), nd.ones(3) + 1
    for _ in range(4):  # so that the call takes the dispatcher's shortcut
        layer(x)
    profiler.start()
    with profiler.scope("outer"), profiler.scope("inner"):
        layer(x)
    profiler.pause()
    layer(x)
    profiler.resume()
    assert times()["operator"]["Activation"]["Count"] == 1
    layer(x), x + 1
    profiler.dump()
    layer(x)
    table = profiler.dumps(sort_by="count", reset=True).splitlines()
    rows = [line.split()[:2] for line in table[table.index("operator") + 4 :][:2]]
    assert rows == [["Activation", "2"], ["_plus_scalar", "1"]] and times() == {}
    first = next(e for e in json.loads(trace_file.read_text())["traceEvents"] if e["name"] == "Activation")
    engine = "XLA" if os.environ.get("GLUONJAX_ENGINE") == "xla" else "NumPy"
    assert first["args"] == {"block": "gate", "scope": "outer:inner:", "engine": engine}


def test_tasks_counters_and_markers(trace_file):
    domain = profiler.Domain("mine")
    spans = domain.new_task("task#1"), domain.new_frame("frame"), profiler.Event("event")
    spans[0].start(), spans[0].stop()
    profiler.start()
    for span in spans:
        span.start()
    counter = domain.new_counter("count", 3)
    counter += 2
    counter.decrement()
    domain.new_marker("here").mark("thread")
    for span in spans:
        span.stop()
    profiler.stop()
    assert {name: row["Count"] for name, row in times()["mine"].items()} == {
        "task#1": 1,
        "frame": 1,
        "count": 3,
    }
    events = json.loads(trace_file.read_text())["traceEvents"]
    assert [event["args"]["count"] for event in events if event["ph"] == "C"] == [3, 5, 4]
    assert [event["name"] for event in events if event["ph"] == "i"] == ["here"]
    assert "event" in times()["event"]


def test_the_older_names_and_the_choice_of_what_to_profile(trace_file):
    x = nd.ones(3) + 1
    with pytest.warns(UserWarning, match="deprecated"):
        profiler.profiler_set_config("symbolic", trace_file)
        profiler.profiler_set_state("run")
        x + 1
        profiler.dump_profile()
    assert json.loads(trace_file.read_text())["traceEvents"] == [] and profiler.dumps() == ""


def test_mistakes_are_named(tmp_path):
    with pytest.raises(mx.MXNetError, match="no option 'bad'"):
        profiler.set_config(bad=1)
    with pytest.raises(mx.MXNetError, match="server"):
        profiler.set_state("run", "server")
    with pytest.raises(AssertionError, match="sort_by"):
        profiler.dumps(sort_by="name")
    with jax.profiler.trace(tmp_path / "other"), pytest.raises(mx.MXNetError, match="cannot start"):
        profiler.start()
