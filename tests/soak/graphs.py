"""Nets of any number of nodes, and each stage that a graph goes through short of XLA."""

import gluonjax as mx
from gluonjax import gluon, nd
from gluonjax._core.settings import current_settings
from gluonjax._execution.kernel import Signature
from gluonjax._execution.program import Program
from gluonjax._execution.xla.translation import Translation
from gluonjax._runtime.handle import spec_of
from gluonjax.gluon import nn, rnn


class Chain(gluon.HybridBlock):
    """Layers in a row, each with parameters of its own. Ten nodes a layer, counting those."""

    def __init__(self, nodes):
        super().__init__()
        self.body = nn.HybridSequential()
        for _ in range(nodes // 10):
            self.body.add(nn.Conv2D(2, 1), nn.BatchNorm(), nn.Activation("relu"), nn.Dropout(0.5))
        self.sample = nd.ones((1, 2, 2, 2))

    def hybrid_forward(self, F, x):
        return self.body(x)


class Fan(gluon.HybridBlock):
    """One node with many outputs, one with many readers, nodes with many inputs, and many results."""

    def __init__(self, nodes):
        super().__init__()
        self.width, self.dense, self.norm = nodes // 4, nn.Dense(2), nn.BatchNorm()
        self.sample = nd.ones((1, self.width, 2))

    def hybrid_forward(self, F, x):
        shared = F.ones((1, 2)) * 2
        parts = [
            self.norm(self.dense(part)) + shared for part in F.split(x, self.width, 1, squeeze_axis=True)
        ]
        return [F.add_n(*parts), F.concat(*parts), *map(F.relu, parts)]


class Unrolled(gluon.HybridBlock):
    """Steps that share weights, whose shapes and first states are left to inference."""

    def __init__(self, nodes):
        super().__init__()
        self.length, self.table, self.cell = (
            nodes // 14,
            nn.Embedding(3, 2, sparse_grad=True),
            rnn.LSTMCell(2),
        )
        self.sample = nd.ones((1, self.length))

    def hybrid_forward(self, F, x):
        return self.cell.unroll(self.length, self.table(x), merge_outputs=True)[0]


KINDS = {"chain": Chain, "fan": Fan, "unrolled": Unrolled}


def stages(kind, nodes, folder):
    """Does one stage after another, and gives each one's name when it is done."""
    net = KINDS[kind](nodes)
    x = net.sample
    net.initialize("ones")
    net.optimize_for(x, backend="MKLDNN")  # which changes nothing, and does not run the net
    yield "trace"
    symbol = net(mx.sym.var("data"))
    symbol = mx.sym.Group(symbol) if isinstance(symbol, list) else symbol
    assert len(symbol.get_internals()) >= 0.9 * nodes
    assert symbol.infer_shape(data=x.shape)[0] and symbol.infer_type(data="float32")[0]
    links = [mx.sym.var("start")]  # a shape that is known only at the end, of a chain that one node reads
    for _ in range(nodes // 8):
        links.append(links[-1].relu())
    backwards = mx.sym.Group([mx.sym.concat(*links), links[-1] + mx.sym.var("end")])
    assert backwards.infer_shape(end=(1, 2))[0] == [(1, 2), (1, 2)]
    yield "infer"
    traced = net._cache.latest.traced
    specs = tuple(map(spec_of, traced.inputs([x], x.context)))
    program = Program(traced.graph, parameters=range(1, len(specs)))
    for training, wrt in ((False, ()), (True, (1,))):  # every pass, the CPU rewrite too; nothing is compiled
        Translation(program, Signature(specs, None, training, wrt, current_settings()))
    yield "passes"
    params = {name: param.data() for name, param in net.collect_params().items()}
    aux = {name: params.pop(name) for name in symbol.list_auxiliary_states()}
    for backend in ("fold_batchnorm", "fold_constants", "int8"):
        symbol.optimize_for(backend, {"data": x, **params}, dict(aux))
    mx.backends.Graph(symbol, {"data": x, **params}, aux).partition(lambda node: node.op != "BatchNorm", None)
    mx.amp.convert_symbol(symbol)
    yield "backends"
    files = net.export(folder / kind)
    net.save_parameters(folder / "weights")
    yield "save"
    gluon.SymbolBlock.imports(files[0], "data", files[1]).optimize_for(x, backend="MKLDNN")
    net.load_parameters(folder / "weights")
    yield "load"
