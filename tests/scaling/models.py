"""The two models that every way of scaling must train as one device does."""

import jax
import numpy as np
from jax.sharding import PartitionSpec

import gluonjax as mx
from gluonjax import gluon, nd
from gluonjax.gluon import nn

BATCH, ROWS, WIDTH = 16, 4096, 6


def mesh_of(count=None):
    devices = jax.devices()[:count]
    return jax.make_mesh((len(devices),), ("data",), devices=devices)


class Model:
    rules = None

    def __init__(self, mesh=None, optimizer=None, seed=0, **options):
        mx.random.seed(seed)
        self.net = self.build()
        self.net.initialize(mx.init.Normal(0.3))
        settings = (optimizer,) if optimizer else self.optimizer
        self.trainer = gluon.Trainer(self.net.collect_params(), *settings)
        options.setdefault("partition", mesh and self.rules)
        self.step = self.trainer.compile(self.loss, mesh, **options)

    def train(self, steps, part=slice(None)):
        """The loss of each sample in these steps."""
        return [self.step(*(nd.array(a[part]) for a in self.batch(step))).asnumpy() for step in steps]

    def weights(self):
        return [param._values()[0].asnumpy() for param in self.net.collect_params().values()]


class ConvNet(Model):
    optimizer = ("sgd", {"learning_rate": 0.1, "momentum": 0.9})

    def build(self):
        net = nn.HybridSequential()
        net.add(nn.Conv2D(8, 3, use_bias=False), nn.BatchNorm(), nn.Activation("tanh"), nn.Dense(3))
        return net

    def loss(self, x, y):
        return gluon.loss.SoftmaxCrossEntropyLoss()(self.net(x), y)

    @staticmethod
    def batch(step):
        x = np.random.RandomState(step).randn(BATCH, 3, 4, 4)
        return x, x.mean((2, 3)).argmax(1)


class Factors(gluon.HybridBlock):
    def __init__(self, rows, width, dropout=0.0):
        super().__init__()
        self.user, self.item = (nn.Embedding(rows, width, sparse_grad=True) for _ in range(2))
        self.dropout = nn.Dropout(dropout)

    def hybrid_forward(self, F, user, item):
        return self.dropout(self.user(user) * self.item(item)).sum(axis=1)


class Recommender(Model):
    optimizer = ("adagrad", {"learning_rate": 0.1})
    rules = {r"(user|item)\.weight": PartitionSpec("data")}  # noqa: RUF012

    def build(self):
        return Factors(ROWS, WIDTH)

    def loss(self, user, item, rating):
        return (self.net(user, item) - rating) ** 2

    @staticmethod
    def batch(step):
        """Few ids, so that they repeat within a batch and between batches, from every part of the table."""
        user, item = np.random.RandomState(step).randint(16, size=(2, BATCH)) * 273
        return user, item, (user + item) % 2


class NoisyRecommender(Recommender):
    """Resuming it takes the random state, the optimizer's counts and its schedule as well."""

    @property
    def optimizer(self):
        return "adam", {"learning_rate": 0.1, "lr_scheduler": mx.lr_scheduler.FactorScheduler(2, 0.8)}

    def build(self):
        return Factors(ROWS, WIDTH, dropout=0.3)
