"""Parameters on several contexts, whose copies may differ."""

import copy
import pickle

import mxnet as mx

from kit import Out, case, rand

gluon, nd = mx.gluon, mx.nd
CONTEXTS = [mx.cpu(0), mx.cpu(1)]


def differing(rng):
    net = gluon.nn.BatchNorm(in_channels=2, prefix="bn_")
    net.initialize(ctx=CONTEXTS)
    net.hybridize()
    net(rand(rng, 2, 2))
    for param in net.collect_params().values():
        for each in param.list_data():
            each[:] = rand(rng, 2, lo=1, hi=2)
    return net


def copies(net):
    return {name: param.list_data() for name, param in net.collect_params().items()}


@case
def what_is_saved_or_moved_is_the_mean(rng):
    net, out = differing(rng), Out()
    net.save_parameters("by_path.params")
    net.collect_params().save("by_name.params")
    net.export("model")
    for name in ("by_path.params", "by_name.params", "model-0000.params"):
        out[name] = nd.load(name)
    out["_reduce"] = net.running_var._reduce()
    out["saving leaves the copies"] = copies(net)
    net.collect_params().reset_ctx([mx.cpu(2), mx.cpu(0)])
    out["reset_ctx"] = copies(net)
    return out


@case
def each_context_keeps_its_own_values(rng):
    net, out = differing(rng), Out()
    out["deepcopy"] = copy.deepcopy(net.running_mean).list_data()
    out["pickle"] = pickle.loads(pickle.dumps(net.running_mean)).list_data()
    net.cast("float64")
    out["cast"] = copies(net)
    return out


@case
def statistics_in_training(rng):
    out = Out()
    for kvstore in ("device", None):
        net = differing(rng)
        trainer = gluon.Trainer(net.collect_params(), "sgd", kvstore=kvstore)
        for step in range(2):
            with mx.autograd.record():
                losses = [net(part) ** 2 for part in gluon.utils.split_and_load(rand(rng, 8, 2), CONTEXTS)]
            mx.autograd.backward(losses)
            trainer.step(8)
            out[f"{kvstore}, step {step}"] = net.running_mean.list_data() + net.running_var.list_data()
    return out


@case
def a_modules_parameters_are_the_mean(rng):
    graph = mx.sym.MakeLoss(mx.sym.BatchNorm(mx.sym.var("data"), fix_gamma=False, name="bn"))
    module = mx.mod.Module(graph, label_names=None, context=CONTEXTS, fixed_param_names=["bn_beta"])
    module.bind([("data", (8, 2))])
    module.init_params()
    module.init_optimizer()
    module.forward_backward(mx.io.DataBatch([rand(rng, 8, 2)]))
    module.update()
    for executor in module._exec_group.execs:
        executor.arg_dict["bn_beta"][:] = rand(rng, 2)
    module.save_checkpoint("module", 0)
    return {"get_params": module.get_params(), "checkpoint": nd.load("module-0000.params")}
