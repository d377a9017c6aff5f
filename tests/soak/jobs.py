"""Small training jobs whose whole state can be compared with that of an undisturbed run."""

import jax
import numpy as np
import optax

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax._core.modes import modes
from gluonjax.gluon import nn
from tests.support import stack


class Waves(mx.init.Initializer):
    """Draws nothing, so that an initialization that is begun twice gives the same."""

    def _init_weight(self, name, array):
        array[:] = np.sin(np.arange(array.size)).reshape(array.shape) / 2


class Heavy(mx.optimizer.Optimizer):
    """Momentum, as a user would write it."""

    def create_state(self, index, weight):
        return nd.zeros_like(weight)

    def update(self, index, weight, grad, state):
        self._update_count(index)
        state *= 0.5
        state += grad
        weight -= state * (self._get_lr(index) * self.rescale_grad)


def _schedule():
    return {"learning_rate": 0.05, "lr_scheduler": mx.lr_scheduler.FactorScheduler(2, 0.9)}


OPTIMIZERS = {
    "adam": lambda: mx.optimizer.Adam(**_schedule()),
    "nadam": lambda: mx.optimizer.Nadam(**_schedule()),
    "momentum": lambda: mx.optimizer.SGD(momentum=0.9, **_schedule()),
    "sparse": lambda: mx.optimizer.AdaGrad(**_schedule()),
    "optax": lambda: optax.adamw(optax.linear_schedule(0.05, 0.01, 20)),
    "float16": lambda: mx.optimizer.SGD(momentum=0.9, multi_precision=True, **_schedule()),
    "float64": lambda: mx.optimizer.Adam(**_schedule()),
    "contexts": lambda: mx.optimizer.Adam(**_schedule()),
    "eager": lambda: mx.optimizer.Adam(**_schedule()),
    "large": lambda: mx.optimizer.Adam(**_schedule()),
    "mesh": lambda: mx.optimizer.Adam(**_schedule()),
    "python": lambda: Heavy(**_schedule()),
}
CASES = [(kind, False) for kind in OPTIMIZERS if kind not in ("large", "mesh")]
CASES += [(kind, True) for kind in OPTIMIZERS if kind not in ("contexts", "eager")]
"""Each kind of job, and whether its step is compiled. A "large" step is two programs."""


class Job:
    def __init__(self, kind, compiled):
        self.compiled, self._kind = compiled, kind
        self._dtype = kind if kind.startswith("float") else "float32"
        self._contexts = [mx.cpu(0), mx.cpu(1)] if kind == "contexts" else [mx.cpu()]
        rows = 100_000 if kind == "large" else 6
        with mx.name.NameManager():
            table = [nn.Embedding(rows, 3, sparse_grad=True)] if kind in ("sparse", "large") else []
            self.net = stack(*table, nn.Dense(2, use_bias=False), nn.BatchNorm())
        self.net.cast(self._dtype)
        self.net.initialize(Waves(), self._contexts)
        self.net.hybridize(kind != "eager")
        self.params = list(self.net.collect_params().values())
        self.trainer = gluon.Trainer(self.params, OPTIMIZERS[kind]())
        mesh = jax.sharding.Mesh(np.array(jax.devices()[:2]), ("data",)) if kind == "mesh" else None
        self._compiled_step = self.trainer.compile(self._loss, mesh)

    @property
    def steps(self):
        return self.trainer.optimizer.num_update

    def _loss(self, x):
        return nd.sin(self.net(x))

    def step(self):
        values = (np.arange(12).reshape(4, 3) ** 2 + self.steps) % 5
        batches = [nd.array(values + at, ctx, self._dtype) for at, ctx in enumerate(self._contexts)]
        if self.compiled:
            self._compiled_step(*batches)
            return
        with autograd.record():
            losses = list(map(self._loss, batches))
        autograd.backward(losses)
        self.trainer.step(4)

    def trained(self):
        """Everything that an update changes."""
        optimizer = self.trainer.optimizer
        states = jax.tree.leaves(
            [self.trainer._train_state.updates.states, getattr(optimizer, "state_arrays", ())]
        )
        weights = [each for param in self.params if param.grad_req != "null" for each in param.list_data()]
        return {
            "arrays": [each.asnumpy().tobytes() for each in (*weights, *states)],
            "counts": dict(optimizer._index_update_count),
            "product": getattr(optimizer, "m_schedule", None),
            "schedule": optimizer.lr_scheduler and dict(vars(optimizer.lr_scheduler)),
        }

    def _statistics(self):
        norm = self.net[-1]
        return list(zip(norm.running_mean.list_data(), norm.running_var.list_data(), strict=True))

    def statistics(self):
        """BatchNorm's, on each context."""
        return [[each.asnumpy().tolist() for each in pair] for pair in self._statistics()]

    def set_statistics(self, values):
        for pair, given in zip(self._statistics(), values, strict=True):
            for array, value in zip(pair, given, strict=True):
                array[:] = value

    def fresh_flags(self):
        return {a._fresh_grad for param in self.params if param.grad_req != "null" for a in param.list_data()}


def scopes():
    """Every mode that some `with` block sets, ours and JAX's."""
    tracing = isinstance(jax.lax.add(np.float32(1), np.float32(1)), jax.core.Tracer)
    return (dict(vars(modes)), mx.sym.var("x").relu().name[:4], jax.config.jax_enable_x64, tracing)


class Rehearsed:
    """A job that has been run undisturbed and rewound, so that each later state has a right answer."""

    LENGTH = 24

    def __init__(self, kind, compiled, folder):
        self.job = job = Job(kind, compiled)
        self._files, self._scopes = (folder / "params", folder / "states"), scopes()
        self.history = {}
        while job.steps < self.LENGTH:
            job.step()
            self.history[job.steps] = (job.trained(), job.statistics())
            if job.steps == 1:
                job.net.save_parameters(self._files[0])
                job.trainer.save_states(self._files[1])
        self.rewind()

    def rewind(self):
        self.job.net.load_parameters(self._files[0])
        self.job.trainer.load_states(self._files[1])
        self.job.set_statistics(self.history[1][1])
        self.job.step()
        self.check()

    def check(self, job=None):
        """The job is where a whole number of steps leave it. Then it is made ready for the next."""
        job = job or self.job
        assert scopes() == self._scopes
        trained, statistics = self.history[job.steps]
        assert job.trained() == trained
        following = self.history[job.steps + 1]
        if job.fresh_flags() != {False}:  # stopped between `backward` and `step`
            assert job.fresh_flags() == {True}
            job.trainer.step(4)
            assert (job.trained(), job.statistics()) == following
        elif job.compiled:
            assert job.statistics() == statistics
        elif job.statistics() != statistics:  # a forward pass is a call of its own, and moves them
            assert all(
                now in pair for now, *pair in zip(job.statistics(), statistics, following[1], strict=True)
            )
            job.set_statistics(statistics)
        if job.steps > self.LENGTH - 6:
            self.rewind()
