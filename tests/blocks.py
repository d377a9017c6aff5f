"""Functions of `F` and layers, as blocks."""

import gluonjax as mx
from gluonjax import gluon, nd


class Calls(gluon.HybridBlock):
    """`function(F, *layers, *inputs)` as a block."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function = function
        for layer in layers:
            self.register_child(layer)

    def hybrid_forward(self, F, *inputs):
        return self.function(F, *self._children.values(), *inputs)


class CallsOnArrays(Calls):
    """The same, written without `F`."""

    hybrid_forward = gluon.HybridBlock.hybrid_forward

    def forward(self, *inputs):
        return self.function(nd, *self._children.values(), *inputs)


def hybridized(function, *layers, kind=Calls):
    block = kind(function, *layers)
    block.initialize(mx.init.Normal(0.5))
    block.hybridize()
    return block


def shared(layer, prefix):
    """What makes a cell use the layer's parameters that start with `prefix`."""
    params = gluon.ParameterDict(prefix)
    params.update(layer.params)
    return params
