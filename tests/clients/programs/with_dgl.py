"""DGL, whose own kernels read and write our arrays through DLPack."""

import os

import numpy as np

from tests.clients.programs.staging import run_stage

os.environ["DGLBACKEND"] = "mxnet"

import dgl
from dgl.nn import mxnet as graph_layers
from mxnet import autograd, gluon, nd

from tests.clients.kit import randomize

dgl.use_libxsmm(False)  # it has no kernel for a maximum on processors without AVX-512

NODES, CLASSES = 2000, 5
LAYERS = {
    "GCN": lambda given, made: graph_layers.GraphConv(given, made),
    "GraphSAGE": lambda given, made: graph_layers.SAGEConv(given, made, "mean"),
    "GAT": lambda given, made: graph_layers.GATConv(given, made, 1),
}


class Classifier(gluon.Block):
    def __init__(self, layer):
        super().__init__()
        self.first, self.second = layer(64, 32), layer(32, CLASSES)

    def forward(self, graph, features):
        return self.second(graph, nd.tanh(self.first(graph, features).flatten())).flatten()


def run(shared, own):
    classes, sources = np.arange(NODES) % CLASSES, np.random.randint(NODES, size=10 * NODES)
    targets = (sources + CLASSES * np.random.randint(NODES, size=len(sources))) % NODES
    ends = [nd.array(np.append(each, np.arange(NODES)), dtype="int64") for each in (sources, targets)]
    graph = dgl.graph(tuple(ends), num_nodes=NODES)
    features = nd.array(
        np.random.normal(size=(NODES, 64)) + np.random.normal(size=(CLASSES, 64))[classes] / 9
    )
    labels, loss_fn, seen = nd.array(classes), gluon.loss.SoftmaxCrossEntropyLoss(), {}
    for name, layer in LAYERS.items():
        net, losses = Classifier(layer), []
        net.initialize()
        net(graph, features)
        randomize(net)
        trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.2, "momentum": 0.9})
        for _ in range(100):
            with autograd.record():
                loss = loss_fn(net(graph, features), labels).mean()
            loss.backward()
            trainer.step(1)
            losses.append(loss.asscalar())
        seen[f"output losses of {name}"] = np.array(losses)
        seen[f"output scores of {name}"] = net(graph, features).asnumpy()
    return seen


if __name__ == "__main__":
    run_stage(run)
