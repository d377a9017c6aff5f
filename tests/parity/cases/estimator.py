"""The Estimator: what it trains, when it calls handlers, and the files that they write."""

import os

import mxnet as mx
from mxnet.gluon.contrib import estimator as est

from kit import Out, case, fill, ints, raises, rand, weights


def made(rng, **options):
    x, y = rand(rng, 12, 3), ints(rng, 2, 12)
    net = fill(mx.gluon.nn.Dense(2), rng, x)
    net.hybridize()
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5, "momentum": 0.5})
    estimator = est.Estimator(net, mx.gluon.loss.SoftmaxCrossEntropyLoss(), trainer=trainer, **options)
    estimator.logger.setLevel("ERROR")
    return estimator, mx.gluon.data.DataLoader(mx.gluon.data.ArrayDataset(x, y), batch_size=4)


def values(metrics):
    return [[each.get()[0], float(each.get()[1])] for each in metrics]


class Diary(est.TrainBegin, est.EpochBegin, est.BatchEnd, est.EpochEnd, est.TrainEnd):
    def __init__(self):
        self.seen = []

    def train_begin(self, estimator):
        self.seen.append("begin")

    def epoch_begin(self, estimator):
        self.seen.append("epoch")

    def batch_end(self, estimator, **details):
        self.seen.append([sorted(details), values(estimator.train_metrics)])

    def epoch_end(self, estimator):
        self.seen.append(values(estimator.val_metrics))

    def train_end(self, estimator):
        self.seen.append("end")


@case(slack=10)
def events_and_metrics(rng):
    out = Out()
    runs = {
        "default": {},
        "own": {"train_metrics": mx.metric.create(["acc", "loss"]), "val_metrics": mx.metric.F1()},
    }
    for name, options in runs.items():
        (estimator, loader), diary = made(rng, **options), Diary()
        estimator.fit(loader, loader, batches=4, event_handlers=[diary, est.LoggingHandler(2)])
        out[name] = [diary.seen, weights(estimator.net)]
    stranger = est.LoggingHandler(metrics=mx.metric.Accuracy())
    out["foreign metric"] = raises(None, estimator.fit, loader, epochs=1, event_handlers=stranger)
    out["both lengths"] = raises(None, estimator.fit, loader, epochs=1, batches=1)
    out["no loader"] = raises(None, estimator.fit, [], epochs=1)
    return out


@case(slack=10)
def checkpoints(rng):
    out = Out()
    for unit, period, first, second in (
        ("epochs", {}, 3, 5),
        ("batches", {"batch_period": 2, "epoch_period": None}, 4, 8),
    ):
        for length in (first, second):
            estimator, loader = made(rng)
            options = {"save_best": True, "max_checkpoints": 3, "resume_from_checkpoint": length == second}
            saver = est.CheckpointHandler(unit, "net", estimator.train_metrics[1], **options, **period)
            estimator.fit(loader, event_handlers=saver, **{unit: length})
            out[f"{length} {unit}"] = [sorted(os.listdir(unit)), weights(estimator.net)]
    return out


@case
def early_stopping(rng):
    out = Out()
    for at, options in enumerate(
        [{"min_delta": 0.05, "patience": 2}, {"mode": "max"}, {"baseline": 0.01, "patience": 3}]
    ):
        estimator, loader = made(rng)
        stopper = est.EarlyStoppingHandler(estimator.val_metrics[1], **{"mode": "min", **options})
        estimator.fit(loader, loader, epochs=9, event_handlers=[stopper])
        out[at] = [stopper.stopped_epoch, stopper.current_epoch, float(stopper.best)]
    return out
