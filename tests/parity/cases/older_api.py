"""The corners of MXNet's API that other people's programs use."""

import ctypes
from collections import Counter
from pathlib import Path

import mxnet as mx
import numpy as np
from mxnet import autograd, gluon, nd, sym
from mxnet.base import NDArrayHandle, py_str
from mxnet.contrib import text
from mxnet.contrib.svrg_optimization.svrg_module import SVRGModule
from mxnet.executor_manager import DataParallelExecutorManager, _split_input_slice
from mxnet.module.executor_group import DataParallelExecutorGroup

from kit import Out, attempt, case, fill, grads, rand, stack, weights


def regression():
    scores = sym.FullyConnected(sym.var("data"), num_hidden=1, name="fc")
    return sym.LinearRegressionOutput(scores, name="softmax")


def rows(rng, count=8, batch=4):
    return mx.io.NDArrayIter(rand(rng, count, 2), rand(rng, count, 1), batch)


def start(rng):
    return {"fc_weight": rand(rng, 1, 2), "fc_bias": rand(rng, 1)}


@case
def attributes_have_both_spellings(rng):
    x = sym.var("x", wd_mult=2, attr={"force_mirroring": "1", "own": "a"})
    with mx.AttrScope(ctx_group="g", __mirror_stage__="1"):
        y = sym.relu(x, name="y", lr_mult=3)
    y._set_attr(force_mirroring="True")
    listed = [x.list_attr(), y.list_attr(), *y.attr_dict().values(), sym.load_json(y.tojson()).list_attr()]
    return {"listed": sorted(sorted(each.items()) for each in listed), "one": y.attr("__force_mirroring__")}


@case
def simple_bind_ignores_other_names(rng):
    executor = regression().simple_bind(
        mx.cpu(), type_dict={"data": "float32", "other": "int32"}, data=(3, 2), unused=(9,)
    )
    return {"shapes": [each.shape for each in executor.arg_arrays]}


@case
def order_of_a_multi_precision_state(rng):
    out = Out()
    for name in ("sgd", "nag", "lars", "signum"):
        optimizer = mx.optimizer.create(
            name, momentum=0.5, multi_precision=True, param_idx2name={0: "a_bias"}
        )
        weight = nd.ones(2, dtype="float16")
        state = optimizer.create_state_multi_precision(0, weight)
        optimizer.update_multi_precision(0, weight, nd.ones(2, dtype="float16"), state)
        out[name] = state
    return out


@case
def rates_are_asked_for_a_few_weights_at_a_time(rng):
    asked = []

    class Counting(mx.optimizer.SGD):
        def _get_lrs(self, indices):
            asked.append(len(indices))
            return [0.5] * self.aggregate_num

    net = fill(stack(*(gluon.nn.Dense(1, in_units=1) for _ in range(4))), rng)
    with autograd.record():
        loss = net(nd.ones((1, 1)))
    loss.backward()
    gluon.Trainer(net.collect_params(), Counting()).step(1)
    return {"asked": asked, "weights": weights(net)}


@case
def an_array_stands_for_its_dtype(rng):
    return {"cast": nd.ones(2).astype(nd.ones(1, dtype="int32"), copy=False).dtype}


@case
def quantiles_take_interpolation(rng):
    values = [1, 2, 3, 4.0]
    kinds = (mx.np.array(values), np.array(values))
    return {"lower": [float(np.quantile(each, 0.4, interpolation="lower")) for each in kinds]}


@case
def executor_groups(rng):
    out, data, contexts = Out(), rows(rng, 6, 6), [mx.cpu(0), mx.cpu(1)]
    params, batch = start(rng), data.next()
    out["slices"] = [[part.start, part.stop] for part in _split_input_slice(7, [1, 2, 2])]
    shapes = data.provide_data, data.provide_label
    group = DataParallelExecutorGroup(regression(), contexts, [1, 2], *shapes, list(params), True, True)
    group.set_params(params, {})
    group.forward(batch)
    group.backward()
    metric = mx.metric.MSE()
    group.update_metric(metric, batch.label, False)
    out["group"] = [
        group.get_outputs(),
        group.get_input_grads(False),
        group.grad_arrays,
        group.get_output_shapes(),
    ]
    out["labels"] = [[part.stop, array] for part, array in group.label_arrays[0]]
    names = regression().list_arguments()
    manager = DataParallelExecutorManager(regression(), contexts, data, names, list(params), [])
    manager.set_params(params, {})
    manager.load_data_batch(batch)
    manager.forward(is_train=True)
    manager.backward()
    manager.update_metric(metric, batch.label)
    manager.param_arrays[1][0][:] = 5
    manager.copy_to(params, {})
    out["manager"] = [manager.grad_arrays, params, metric.get()]
    return out


@case
def variance_reduced_training(rng):
    module = SVRGModule(regression(), update_freq=5)
    module.fit(
        rows(rng),
        eval_metric="mse",
        optimizer_params={"learning_rate": 0.3},
        arg_params=start(rng),
        num_epoch=3,
    )
    return {"params": module.get_params()[0]}


@case
def a_loader_as_an_iterator(rng):
    loader = gluon.data.DataLoader(gluon.data.ArrayDataset(rand(rng, 3, 2), rand(rng, 3, 1)), 2)
    batches = mx.contrib.io.DataLoaderIter(loader)
    seen = [
        [each.pad, each.data[0].shape, each.data[0][: 2 - each.pad], each.label[0][0]] for each in batches
    ]
    return {"batches": seen, "described": batches.provide_label}


@case
def first_form_of_autograd(rng):
    both = mx.contrib.autograd.grad_and_loss(lambda a, b: a * b * b, argnum=1)
    with mx.contrib.autograd.train_section():
        modes = [autograd.is_recording(), autograd.is_training()]
    return {"both": both(rand(rng, 2), rand(rng, 2)), "modes": modes}


@case
def a_recorded_computation_as_a_symbol(rng):
    x, other = rand(rng, 2), rand(rng, 2)
    x.attach_grad()
    with autograd.record():
        y = nd.exp(x * 2) + other * x.copy()
    graph = autograd.get_symbol(y)
    return {"again": graph.eval(**dict(zip(graph.list_arguments(), (other, x))))}  # noqa: B905


@case
def a_cached_op(rng):
    x, y = sym.var("x"), sym.var("y")
    return {"results": nd.CachedOp(sym.Group([y - x, x * 2]))(rand(rng, 2), rand(rng, 2))}


@case
def hooks_on_operators(rng):
    net, seen = stack(gluon.nn.Dense(2, prefix="a_"), gluon.nn.BatchNorm(prefix="b_")), []

    def hook(name, operator, array):
        array = nd.NDArray(ctypes.cast(array, NDArrayHandle), writable=False)
        seen.append([py_str(name), operator.decode(), array.asnumpy()])

    fill(net, rng, x := rand(rng, 3, 2)).hybridize()
    net.register_op_hook(hook)
    return {"y": net(x), "seen": seen}


@case
def a_block_is_saved_with_its_structure(rng):
    def build(label):
        net = gluon.nn.Block()
        net.register_child(stack(gluon.nn.Dense(2), gluon.nn.Dense(1)), label)
        return net

    first, second, x = build("first"), build("second"), rand(rng, 2, 3)
    fill(first._children["first"], rng, x).hybridize()
    expected = first._children["first"](x)
    first.save("net")
    second.load("net")
    (child,) = second._children.values()
    return {"y": [expected, child(x)], "hybridized": child._active}


@case
def a_loop_over_steps(rng):
    cell, x = gluon.rnn.GRUCell(2, input_size=2), rand(rng, 2, 3, 2)
    unroll, states = gluon.contrib.rnn.rnn_cell.dynamic_unroll, [rand(rng, 2, 2)]
    fill(cell, rng)
    return {
        "whole": unroll(cell, x, states, layout="NTC"),
        "lengths": unroll(cell, x, states, layout="NTC", valid_length=nd.array([1, 3])),
    }


@case
def a_store_of_ones_own(rng):
    @mx.kv.KVStoreBase.register
    class Doubling(mx.kv.base.TestStore):
        def pushpull(self, key, value, out=None, priority=0):
            super().pushpull(key, [each * 2 for each in value], value if out is None else out)

    net = fill(gluon.nn.Dense(1, in_units=2), rng)
    trainer = gluon.Trainer(net.collect_params(), "sgd", kvstore=mx.kv.create("doubling"))
    with autograd.record():
        loss = net(rand(rng, 1, 2))
    loss.backward()
    trainer.step(1)
    return {"weights": weights(net), "gradients": grads(net)}


@case
def operators_in_numpy(rng):
    class Square(mx.operator.NumpyOp):
        def forward(self, in_data, out_data):
            out_data[0][:] = in_data[0] ** 2

        def backward(self, out_grad, in_data, out_data, in_grad):
            in_grad[0][:] = 2 * in_data[0] * out_grad[0]

    executor = Square()(data=sym.var("x"), name="square").simple_bind(mx.cpu(), x=(1, 2))
    executor.forward(is_train=True, x=rand(rng, 1, 2))
    executor.backward(rand(rng, 1, 2))
    return {"y": executor.output_dict, "dx": executor.grad_dict}


@case
def vocabularies_and_vectors(rng):
    out = Out()
    counts = text.utils.count_tokens_from_str("b a C\nc c b d", to_lower=True)
    vocabulary = text.vocab.Vocabulary(counts, most_freq_count=3, reserved_tokens=["<pad>"])
    out["vocabulary"] = [vocabulary.idx_to_token, vocabulary.to_indices(["a", "z"]), vocabulary.to_tokens(2)]
    out["rare"] = text.vocab.Vocabulary(Counter("abb"), min_freq=2).token_to_idx
    Path("vectors.txt").write_text("3 2\na 1 2 \nc 3 4\na 9 9\ne 5 6\n")
    vectors = text.embedding.CustomEmbedding("vectors.txt", init_unknown_vec=nd.ones)
    out["looked up"] = [vectors.get_vecs_by_tokens(["C", "q"], True), vectors.get_vecs_by_tokens("e")]
    vectors.update_token_vectors("a", nd.array([7, 8]))
    out["all"] = [vectors.idx_to_token, vectors.idx_to_vec, vectors.vec_len]
    out["stranger"] = attempt(vectors.update_token_vectors, "q", nd.ones(2))
    own = text.embedding.CustomEmbedding("vectors.txt", vocabulary=vocabulary)
    out["joined"] = text.embedding.CompositeEmbedding(vocabulary, [vectors, own]).idx_to_vec
    names = text.embedding.get_pretrained_file_names()
    out["published"] = [names["glove"], len(names["fasttext"]), names["fasttext"][::80]]
    return out


@case
def a_factor_schedule(rng):
    from mxnet.misc import FactorScheduler

    return {"rates": list(map(FactorScheduler(2, 0.5), range(5)))}
