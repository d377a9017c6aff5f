"""Every metric, over batches of different sizes."""

import mxnet as mx
import numpy as np

from kit import case, raises, uniform

SIZES = (7, 12, 5)


def chances(rng, *shape):
    values = uniform(rng, *shape, lo=0.05)
    return values / values.sum(-1, keepdims=True)


def batches(rng):
    """Labels and predictions for each kind of task."""

    def classes(count, *shape):
        return rng.randint(0, count, shape).astype("float32")

    makers = {
        "two": lambda n: (classes(2, n), chances(rng, n, 2)),
        "one score": lambda n: (classes(2, n), uniform(rng, n, lo=0)),
        "all zero": lambda n: (np.zeros(n, "float32"), chances(rng, n, 2)),
        "four": lambda n: (classes(4, n), chances(rng, n, 4)),
        "growing": lambda n: (classes(n // 2, n), classes(n // 2, n)),
        "sequences": lambda n: (classes(4, n, 3), chances(rng, n, 3, 4)),
        "tags": lambda n: (classes(2, n, 3), uniform(rng, n, 3, lo=0)),
        "vectors": lambda n: (uniform(rng, n, 3), uniform(rng, n, 3)),
        "column": lambda n: (uniform(rng, n), uniform(rng, n, 1)),
    }
    return {task: [make(n) for n in SIZES] for task, make in makers.items()}


def plain(value):
    if isinstance(value, list):
        return [plain(each) for each in value]
    return np.asarray(value.asnumpy() if hasattr(value, "asnumpy") else value, "float64").tolist()


def worst_error(label, pred):
    return float(np.abs(label - pred).max())


@case
def local_and_global_values(rng):
    m, data, out = mx.metric, batches(rng), {}
    table = [
        (m.Accuracy(), "four"),
        (m.Accuracy(axis=2), "sequences"),
        (m.TopKAccuracy(2), "four"),
        (m.F1(), "two"),
        (m.F1(), "all zero"),
        (m.F1(average="micro"), "two"),
        (m.MCC(), "two"),
        (m.MCC(), "all zero"),
        (m.MCC(average="micro"), "two"),
        (m.PCC(), "four"),
        (m.PCC(), "growing"),
        (m.Perplexity(None), "four"),
        (m.Perplexity(ignore_label=0), "four"),
        (m.CrossEntropy(), "four"),
        (m.CrossEntropy(eps=0.1), "two"),
        (m.NegativeLogLikelihood(), "four"),
        *((kind(), task) for kind in (m.MAE, m.MSE, m.RMSE) for task in ("vectors", "column")),
        (m.PearsonCorrelation(), "vectors"),
        *((kind(), "vectors") for kind in (m.Loss, m.Torch, m.Caffe)),
        (m.create(worst_error), "vectors"),
        (m.np(lambda label, pred: (float(pred.sum()), pred.size)), "vectors"),
        (m.create(["acc", "ce", m.TopKAccuracy(3)]), "four"),
    ]
    for at, (metric, task) in enumerate(table):
        first, second, third = ([mx.nd.array(each) for each in batch] for batch in data[task])
        seen = [plain(metric.get()[1])]
        metric.update(*first)
        metric.reset_local()
        metric.update([second[0], first[0]], [second[1], first[1]])
        metric.update([third[0]], [third[1]])
        seen += [plain(metric.get()[1]), plain(metric.get_global()[1])]
        out[f"{at} {task}"] = [metric.get()[0], seen]
    pooled = m.PearsonCorrelation(average="micro")
    for batch in data["vectors"]:
        pooled.update(*map(mx.nd.array, batch))
    return {**out, "pooled": float(pooled.get()[1])}


@case(api=2)
def under_gluon(rng):
    m, data, out = mx.gluon.metric, batches(rng), {}
    table = [
        (m.F1(), "two"),
        (m.F1(threshold=0.3), "two"),
        (m.F1(), "one score"),
        *(
            (m.F1(class_type=kind, average=average), task)
            for kind, task in (("multiclass", "four"), ("multilabel", "tags"))
            for average in ("micro", "macro", None)
        ),
        (m.Fbeta(beta=2), "two"),
        (m.Fbeta(class_type="multiclass", beta=0.5, average="macro"), "four"),
        (m.BinaryAccuracy(threshold=0.4), "one score"),
        (m.MCC(), "two"),
        (m.PCC(), "four"),
        (m.CrossEntropy(0.1), "four"),
        (m.CrossEntropy(ignore_label=1, from_logits=True), "four"),
        (m.Perplexity(ignore_label=2), "four"),
        *((m.create(name), "vectors") for name in ("mae", "mse", "rmse", "pearsonr")),
        (m.create(["mae", "rmse"]), "vectors"),
        (m.MeanPairwiseDistance(), "vectors"),
        (m.MeanPairwiseDistance(p=4), "vectors"),
        (m.MeanCosineSimilarity(), "vectors"),
    ]
    array = mx.np.array if mx.__version__.startswith("2") else mx.nd.array
    for at, (metric, task) in enumerate(table):
        for label, pred in data[task]:
            metric.update([array(label)], [array(pred)])
        out[f"{at} {task}"] = [metric.get()[0], plain(metric.get()[1])]
    return out


@case
def creation(rng):
    m = mx.metric
    three = [mx.nd.array([0, 1, 2])], [mx.nd.ones((3, 3))]
    return {
        "by json": m.create('{"metric": "acc", "axis": 2}').get_config(),
        "by pair": m.create('["top_k_acc", {"top_k": 2}]').get_config(),
        "composite": m.create(m.create(["acc", "mse"]).get_config()).get_config(),
        "unknown": raises(None, m.create, "nonesuch"),
        "top 1": raises(None, m.TopKAccuracy, 1),
        "not binary": raises("binary classification", m.F1().update, *three),
    }
