"""`mx.rnn`: the cells that build Symbols, their checkpoints, and sentences in buckets."""

import random

import mxnet as mx
import numpy as np
from mxnet import rnn, sym

from kit import Out, case, head, rand


def unrolled(cell, rng, shape=(2, 3, 4), layout="NTC", merge=True, gradients=True):
    """The names in the graph of three steps, and its values and gradients."""
    outputs, states = cell.unroll(3, sym.var("data"), layout=layout, merge_outputs=merge)
    states = [each for state in states for each in (state if isinstance(state, list) else [state])]
    graph = sym.Group([*(outputs if isinstance(outputs, list) else [outputs]), *states])
    executor = graph.simple_bind(mx.cpu(), data=shape)
    for array in executor.arg_arrays:
        array[:] = rand(rng, *array.shape, lo=-0.5, hi=0.5)
    out = Out()
    out["names"] = graph.get_internals().list_outputs()
    out["y"] = executor.forward(is_train=gradients)
    if gradients:
        executor.backward([head(each) for each in executor.outputs])
        out["dx"] = executor.grad_dict["data"]
    return out


@case
def plain_cells(rng):
    cells = {"rnn": rnn.RNNCell(2, "relu"), "lstm": rnn.LSTMCell(2), "gru": rnn.GRUCell(2)}
    return {name: unrolled(cell, rng, gradients=name != "lstm") for name, cell in cells.items()}


@case
def cells_of_cells(rng):
    stack = rnn.SequentialRNNCell()
    stack.add(rnn.BidirectionalCell(rnn.RNNCell(2, prefix="l_"), rnn.RNNCell(2, prefix="r_")))
    stack.add(rnn.DropoutCell(0.5))
    stack.add(rnn.ResidualCell(rnn.ZoneoutCell(rnn.RNNCell(4, prefix="top_"), 0.5, 0.5)))
    both = rnn.BidirectionalCell(rnn.RNNCell(1, prefix="a_"), rnn.FusedRNNCell(2, mode="gru"))
    return {
        "stack": unrolled(stack, rng, (3, 2, 4), "TNC", merge=None, gradients=False),
        "merged": unrolled(both, rng, gradients=False),
    }


@case
def convolutional_cells(rng):
    out = Out()
    for kind in (rnn.ConvRNNCell, rnn.ConvLSTMCell, rnn.ConvGRUCell):
        cell = kind((1, 1, 3, 3), 1, i2h_stride=(2, 2), h2h_dilate=(2, 1))
        out[kind.__name__] = unrolled(cell, rng, (1, 3, 1, 3, 3), gradients=False)
        out[f"{kind.__name__} states"] = cell.state_shape
    return out


@case
def fused_cell_and_its_checkpoints(rng):
    fused = rnn.FusedRNNCell(2, 2, "lstm", bidirectional=True, get_next_state=True, forget_bias=3)
    out = unrolled(fused, rng, gradients=False)
    graph, _ = fused.unroll(3, sym.var("data"), merge_outputs=True)
    module = mx.mod.Module(graph, label_names=None)
    module.bind([("data", (2, 3, 4))])
    module.init_params(mx.init.Constant(2))
    out["initial"] = module.get_params()[0]
    params = {"lstm_parameters": rand(rng, *module.get_params()[0]["lstm_parameters"].shape)}
    rnn.do_rnn_checkpoint(fused, "net", period=2)(1, graph, params, {})
    out["saved"] = dict(sorted(mx.nd.load("net-0002.params").items()))
    out["fused again"] = rnn.load_rnn_checkpoint(fused, "net", 2)[1]
    plain = fused.unfuse()
    arrays = rnn.load_rnn_checkpoint([plain], "net", 2)[1]
    unfused, x = plain.unroll(3, sym.var("data"), merge_outputs=True)[0], rand(rng, 2, 3, 4)
    out["both"] = [graph.eval(data=x, **params), unfused.eval(data=x, **arrays)]
    return out


@case
def sentences_in_buckets(rng):
    out = Out()
    words = [[f"w{n}" for n in rng.randint(0, 9, size)] for size in (1, 2, 2, 2, 3, 4, 4, 4, 4, 9)]
    sentences, vocabulary = rnn.encode_sentences(words, invalid_label=1)
    out["encoded"] = [sentences, vocabulary]
    for layout, buckets in (("NT", [4, 2, 6]), ("TN", None)):
        random.seed(1)
        np.random.seed(1)
        batches = rnn.BucketSentenceIter(sentences, 2, buckets, invalid_label=1, layout=layout)
        out[f"{layout} shapes"] = [batches.default_bucket_key, batches.provide_data, batches.provide_label]
        out[layout] = [[each.bucket_key, each.data, each.label, each.provide_data] for each in batches]
    return out
