"""insightface's detector and recognizer. Its published weights need a download, so these are made here."""

import mxnet as mx
import numpy as np
from insightface.model_zoo.face_detection import FaceDetector
from insightface.model_zoo.face_recognition import FaceRecognition
from mxnet import sym

from tests.clients.kit import Batches
from tests.clients.programs.staging import run_stage

PEOPLE, BATCH = 8, 8


def stage(x, channels, name):
    """A strided convolution, and a residual pair of a depthwise and a pointwise one."""

    def unit(x, part, **options):
        x = sym.Convolution(x, num_filter=channels, no_bias=True, name=f"{name}_{part}", **options)
        x = sym.BatchNorm(x, fix_gamma=False, name=f"{name}_{part}_bn")
        return sym.LeakyReLU(x, act_type="prelu", name=f"{name}_{part}_relu")

    x = unit(x, "down", kernel=(3, 3), pad=(1, 1), stride=(2, 2))
    return x + unit(unit(x, "depth", kernel=(3, 3), pad=(1, 1), num_group=channels), "point", kernel=(1, 1))


def stages(*widths):
    maps = [(sym.var("data") - 127.5) / 128]
    for at, channels in enumerate(widths):
        maps.append(stage(maps[-1], channels, f"stage{at}"))
    return maps


def arcface():
    embedding = sym.FullyConnected(stages(16, 32, 64, 128)[-1], num_hidden=64, name="pre_fc1")
    embedding = sym.BatchNorm(embedding, fix_gamma=True, eps=2e-5, name="fc1")
    centres, label = sym.L2Normalization(sym.var("fc7_weight", shape=(PEOPLE, 64))), sym.var("softmax_label")
    cosines = sym.FullyConnected(sym.L2Normalization(embedding), centres, num_hidden=PEOPLE, no_bias=True)
    own = sym.pick(cosines, label, axis=1, keepdims=True)
    margins = sym.broadcast_mul(sym.one_hot(label, PEOPLE), sym.cos(sym.arccos(own) + 0.5) - own)
    return sym.SoftmaxOutput(16 * (cosines + margins), label, normalization="valid", name="softmax")


def retinaface():
    outputs = []
    for at, features in enumerate(stages(8, 16, 32, 64, 128)[:2:-1]):
        scores, boxes, marks = (
            sym.Convolution(features, kernel=(1, 1), num_filter=count, name=f"head{at}_{count}")
            for count in (4, 8, 20)
        )
        scores = sym.SoftmaxActivation(scores.reshape((0, 2, -1, 0)), mode="channel").reshape((0, 4, -1, 0))
        outputs += [scores, boxes, marks]
    return sym.Group(outputs)


def prepare(shared, own):
    for name, graph, labels in (("arcface", arcface(), ["softmax_label"]), ("retinaface", retinaface(), [])):
        module = mx.mod.Module(graph, label_names=labels)
        module.bind([("data", (1, 3, 112, 112))], [(label, (1,)) for label in labels] or None)
        module.init_params(mx.init.Xavier(magnitude=2))
        module.save_checkpoint(str(shared / name), 0)


def run(shared, own):
    people = np.arange(10 * BATCH) % PEOPLE
    faces = np.random.uniform(0, 200, (PEOPLE, 3, 112, 112))[people] + np.random.uniform(
        0, 55, (80, 3, 112, 112)
    )
    # MXNet's executor gives this slope a gradient that finite differences refute.
    module = mx.mod.Module.load(str(shared / "arcface"), 0, fixed_param_names=["stage3_down_relu_gamma"])
    settings = {"learning_rate": 0.001, "momentum": 0.9, "wd": 5e-4}
    module.fit(Batches(faces, people, BATCH), num_epoch=1, optimizer_params=settings)
    module.save_checkpoint(str(own / "arcface"), 1)
    recognizer = FaceRecognition("made here", False, str(own / "arcface-0001.params"))
    detector = FaceDetector(str(shared / "retinaface-0000.params"), "net3")
    recognizer.prepare(-1)
    detector.prepare(-1)
    boxes, embeddings = [], []
    for at in range(24):
        photo = np.random.randint(256, size=(320 + 8 * at, 640 - 8 * at, 3), dtype="uint8")
        found, marks = detector.detect(photo, threshold=0.55)
        boxes.append(np.append(found[0], marks[0]))
        embeddings.append(recognizer.get_embedding(photo[:112, :112]))
    return {"output boxes": np.array(boxes), "output embeddings": np.array(embeddings)}


if __name__ == "__main__":
    run_stage(prepare, run)
