"""gluonts. Each estimator's network is compared on one batch, and then the estimator trains and predicts."""

from functools import partial

import gluonts.mx as ts
import mxnet as mx
import numpy as np
from gluonts.dataset.common import ListDataset
from gluonts.model.predictor import Predictor
from gluonts.mx import distribution
from gluonts.mx.trainer.callback import Callback, TrainingHistory

from tests.clients.kit import Handover, Model, Program, randomize, seeded, uniform

HORIZON = {"prediction_length": 3, "context_length": 6}
DAILY = HORIZON | {"freq": "D"}
DRAWS = {"num_parallel_samples": 2000}
BATCH = {"batch_size": 4}
CELLS = {"num_layers": 1, "num_cells": 8}
QUIET = {"dropout_rate": 0.0}
LAGS = {"lags_seq": [1, 2, 7]}
RECURRENT = DAILY | DRAWS | BATCH | CELLS | QUIET | LAGS

# The options of each, and the number of its target's dimensions, or 0 for a plain series.
ESTIMATORS = {
    "SimpleFeedForward": (HORIZON | DRAWS | BATCH | {"num_hidden_dimensions": [8]}, 0),
    "DeepAR": (RECURRENT, 0),
    "DeepState": (
        {"freq": "D", "prediction_length": 3, "past_length": 4, "cardinality": [2]}
        | DRAWS
        | BATCH
        | CELLS
        | QUIET,
        0,
    ),
    "DeepFactor": (DAILY | DRAWS | BATCH | {"cardinality": [2], "num_hidden_global": 8}, 0),
    "DeepVAR": (RECURRENT | {"target_dim": 3, "rank": 2}, 3),
    "GaussianProcess": (DAILY | DRAWS | BATCH | {"cardinality": 2}, 0),
    "LSTNet": (
        HORIZON
        | BATCH
        | QUIET
        | {"num_series": 3, "skip_size": 2, "ar_window": 2, "channels": 4, "kernel_size": 2}
        | {"rnn_num_cells": 4, "rnn_num_layers": 1},
        3,
    ),
    "MQCNN": (DAILY | BATCH, 0),
    "NBEATS": (
        DAILY
        | BATCH
        | {"num_stacks": 2, "widths": [8], "stack_types": ["T", "S"], "expansion_coefficient_lengths": [3]},
        0,
    ),
    "TemporalFusionTransformer": (DAILY | BATCH | QUIET | {"hidden_dim": 8, "num_heads": 2}, 0),
    "Transformer": (DAILY | DRAWS | BATCH | QUIET | LAGS | {"model_dim": 8, "num_heads": 2}, 0),
    "WaveNet": (
        {"freq": "D", "prediction_length": 3, "num_bins": 16, "dilation_depth": 2, "train_window_length": 6}
        | DRAWS
        | BATCH,
        0,
    ),
}


def series(name):
    dimensions, rng = ESTIMATORS[name][1], seeded("series")
    shape = (dimensions, 40) if dimensions else (40,)
    weekly = 3 + np.sin(np.arange(40) * 2 * np.pi / 7)
    entries = [
        {"start": "2020-01-01", "target": weekly + rng.normal(0, 0.2, shape), "feat_static_cat": [at]}
        for at in range(2)
    ]
    return ListDataset(entries, "D", one_dim_target=not dimensions)


def estimator(name, **more):
    return getattr(ts, f"{name}Estimator")(**ESTIMATORS[name][0], **more)


def network(name):
    return estimator(name).create_training_network()


def first_batch(name, rng):
    source = estimator(name)
    loader = source.create_training_data_loader(source.create_transformation().apply(series(name)))
    return [array.asnumpy() for array in next(iter(loader)).values()]


class SameWeights(Callback):
    def on_network_initializing_end(self, training_network):
        randomize(training_network)


def trained(name):
    history = TrainingHistory()
    trainer = ts.Trainer(
        epochs=3, num_batches_per_epoch=3, learning_rate=0.01, callbacks=[SameWeights(), history]
    )
    return estimator(name, trainer=trainer).train(series(name)), history.loss_history


def predictions(name, predictor):
    forecasts = list(predictor.predict(series(name)))
    quantiles = np.array([[each.quantile(level) for level in (0.2, 0.5, 0.8)] for each in forecasts])
    return {f"{'samples' if DRAWS.keys() <= ESTIMATORS[name][0].keys() else 'output'} quantiles": quantiles}


def train_and_predict(name, folder):
    predictor, losses = trained(name)
    predictor.serialize(folder)
    return {"output losses": np.array(losses, "float64")} | predictions(name, Predictor.deserialize(folder))


def save_predictor(name, as_graph, folder):
    predictor = trained(name)[0]
    (predictor.as_symbol_block_predictor(dataset=series(name)) if as_graph else predictor).serialize(folder)


def use_predictor(name, folder):
    predictor = Predictor.deserialize(folder)
    if hasattr(predictor, "as_symbol_block_predictor"):
        predictor = predictor.as_symbol_block_predictor(dataset=series(name))
    return predictions(name, predictor)


def handover(name, as_graph):
    label = f"{name} as {'a graph' if as_graph else 'a block'}"
    save, use = partial(save_predictor, name, as_graph), partial(use_predictor, name)
    return Handover("gluonts", "predictors saved by MXNet", label, save, use)


class Likelihoods(mx.gluon.HybridBlock):
    """The loss of one target under each of gluonts's distributions that the estimators above do not use."""

    def __init__(self):
        super().__init__()
        names = "Beta Gamma GenPareto Laplace LogitNormal NegativeBinomial Poisson ZeroAndOneInflatedBeta"
        self.kinds = [getattr(distribution, f"{name}Output")() for name in names.split()]
        self.kinds.append(distribution.PiecewiseLinearOutput(3))
        self.kinds.append(
            distribution.MixtureDistributionOutput([self.kinds[1], distribution.GaussianOutput()])
        )
        for at, kind in enumerate(self.kinds):
            self.register_child(kind.get_args_proj(prefix=f"head{at}_"))

    def hybrid_forward(self, F, features, target):
        heads = zip(self.kinds, self._children.values(), strict=True)
        return [kind.distribution(head(features)).loss(target) for kind, head in heads]


def likelihood_inputs(rng):
    return [*uniform(4, 5)(rng), rng.uniform(0.1, 0.9, 4).astype("float32")]


CHECKS = [
    *(
        Model("gluonts", "networks", name, partial(network, name), partial(first_batch, name))
        for name in ESTIMATORS
    ),
    *(
        Program("gluonts", "train, save, load, predict", f"{name}Estimator", partial(train_and_predict, name))
        for name in ESTIMATORS
    ),
    Model("gluonts", "distributions", "ten likelihoods", Likelihoods, likelihood_inputs),
    handover("DeepAR", as_graph=False),
    handover("DeepAR", as_graph=True),
]
