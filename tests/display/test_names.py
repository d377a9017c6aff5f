"""Names from a model file stay text in HTML, SVG, DOT and the terminal."""

import html
import json
import re
import shutil

import pytest

import gluonjax as mx
from gluonjax import gluon, nd, sym
from gluonjax._cli import main
from tests.display.pages import Page

NAMES = {
    "<script>alert(1)</script>": None,
    '"><img src=x onerror=y>': None,
    "<<b>bold</b>>": None,
    'a" color="red': None,
    "back\\N\\": None,
    "node:port:n": None,
    "&lt;$x$": None,
    "\x1b[2J\x1b]0;t\x07\x9b": r"\x1b[2J\x1b]0;t\x07\x9b",
    "one\nFORGED\rthree": r"one\nFORGED\rthree",
    "abc\u202edef\u2028": r"abc\u202edef\u2028",
}
TAGS = {
    "div",
    "style",
    "b",
    "p",
    "table",
    "thead",
    "tbody",
    "tr",
    "th",
    "td",
    "svg",
    "path",
    "g",
    "rect",
    "text",
    "a",
}


@pytest.fixture(params=NAMES, ids=range(len(NAMES)))
def name(request):
    return request.param


@pytest.fixture
def model(name, tmp_path):
    """The files of a dense layer in which everything has that name."""
    inputs = sym.var(name + "x"), sym.var(name + "w")
    sym.FullyConnected(*inputs, num_hidden=2, no_bias=True, name=name).save(tmp_path / "m-symbol.json")
    nd.save(tmp_path / "m.params", {f"arg:{name}w": nd.ones((2, 3))})
    return str(tmp_path / "m-symbol.json"), str(tmp_path / "m.params")


def shown(name):
    return NAMES[name] or name


def assert_plain(text):
    assert all(line.isprintable() and not line.startswith("FORGED") for line in text.split("\n")), text


def test_in_html_and_svg(name, model):
    block = gluon.SymbolBlock.imports(model[0], name + "x", model[1])
    for each in (sym.load(model[0]), block, block.collect_params(), gluon.nn.Dense(1, prefix=name)):
        page = Page(each)
        assert page.tags <= TAGS and not page.attributes & {"src", "onerror", "color", "href"}
        assert any(row[0].startswith(shown(name)) for row in page.rows)
        assert_plain(page.text)
    assert Page(block).boxes[-1][-1] == shown(name)


def test_in_dot(name, model):
    graph = mx.viz.plot_network(sym.relu(sym.load(model[0]), name=name))
    quoted = r'"(?:[^"\\]|\\.)*"'
    statements = graph.source.splitlines()[1:-1]
    assert all(re.fullmatch(rf"\t{quoted}( -> {quoted})? \[(\w+=({quoted}|\w+) ?)+\]", s) for s in statements)
    labels = [re.search(f"label=({quoted})", each)[1] for each in statements if " -> " not in each]
    assert html.unescape(json.loads(labels[-1])) == shown(name)
    assert len({re.match(rf"\t{quoted}", each)[0] for each in statements}) == 4
    if shutil.which("dot"):  # the program's own reading, where there is one
        texts = re.findall(r"<text[^>]*>(.*?)</text>", graph.pipe("svg").decode())
        assert shown(name) in map(html.unescape, texts)


def test_in_the_terminal(name, model, capsys, tmp_path):
    symbol = sym.load(model[0])
    block = gluon.SymbolBlock.imports(model[0], name + "x", model[1])
    mx.viz.print_summary(symbol)
    print(symbol, symbol.debug_str(), repr(mx.viz.plot_network(symbol)), block, block.collect_params())
    assert main(["inspect", *model]) == 0
    assert main(["inspect", *model, "--shape", f"{name}x=1,4"]) == 1
    document = json.loads(symbol.tojson())
    document["nodes"][-1]["op"] = name
    (tmp_path / "m-symbol.json").write_text(json.dumps(document))
    assert main(["inspect", model[0]]) == main(["check", model[0]]) == 1
    printed = "".join(capsys.readouterr())
    assert_plain(printed)
    assert printed.count(shown(name)) > 8


@pytest.mark.filterwarnings("error")
def test_in_errors_and_warnings(name, model):
    symbol, other = sym.load(model[0]), gluon.nn.Dense(2, in_units=3)
    block = gluon.SymbolBlock.imports(model[0], name + "x", model[1])
    empty = gluon.SymbolBlock.imports(model[0], name + "x")
    mistakes = [
        lambda: block(nd.ones((1, 4))),
        lambda: block(nd.ones((1, 3)), nd.ones(1)),
        lambda: empty(nd.ones((1, 3))),
        lambda: block.initialize(),
        lambda: block.load_dict({}),
        lambda: block.load_dict({name + "w": nd.ones(5)}),
        lambda: block.load_dict({name + "w": nd.ones((2, 3), dtype="int32")}),
        lambda: other.load_parameters(model[1], allow_missing=True),
        lambda: gluon.SymbolBlock.imports(model[0], "data", model[1]),
        lambda: symbol.infer_shape(data=(1,)),
        lambda: symbol.infer_shape(),
        lambda: symbol.bind(mx.cpu(), {}),
        lambda: symbol.simple_bind(mx.cpu()),
        lambda: mx.mod.Module(symbol),
    ]
    for mistake in mistakes:
        with pytest.raises((RuntimeError, ValueError, AssertionError, TypeError, UserWarning)) as caught:
            mistake()
        assert_plain(str(caught.value))


@pytest.mark.parametrize("init", ["\x1b[31m", '["uniform", {"\\u001b[31m": 1}]'])
def test_an_initializer_from_a_file_is_quoted_as_text(init):
    graph = sym.load_json((sym.var("data") * sym.var("w", shape=(1,), init=init)).tojson())
    with pytest.raises((ValueError, TypeError), match=r"\\x1b\[31m"):
        gluon.SymbolBlock(graph, sym.var("data")).initialize()


def test_logs_spell_names_out(caplog):
    caplog.set_level("INFO")
    name, monitor = "\x1b[31m_weight", mx.monitor.Monitor(1)
    mx.init.Uniform().set_verbosity(True)(mx.init.InitDesc(name), nd.zeros(1))
    mx.init.Load({name: nd.ones(1)}, verbose=True)(name, nd.zeros(1))
    executor = sym.relu(sym.var("x"), name=name).simple_bind(mx.cpu(), x=(1,))
    monitor.install(executor)
    monitor.tic()
    executor.forward()
    monitor.toc_print()
    assert sum(r"\x1b[31m_weight" in line for line in caplog.messages) == 3
