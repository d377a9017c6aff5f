import json

import gluonjax as mx
from gluonjax import gluon, nd, sym
from tests.symbol.initializers import RECORDING, default_initializers


def test_every_operator_gives_its_variables_the_initializers_that_mxnet_does():
    assert default_initializers(mx) == json.loads(RECORDING.read_text())


def test_a_symbol_block_starts_a_prelu_at_a_quarter(tmp_path):
    sym.LeakyReLU(sym.var("data"), sym.var("slope"), act_type="prelu").save(tmp_path / "net.json")
    net = gluon.SymbolBlock.imports(tmp_path / "net.json", "data")
    net.initialize("ones")
    assert net(nd.array([[-4, 4]])).asnumpy().tolist() == [[-1, 4]]
