"""Train a small convolutional network on Fashion-MNIST. This is a plain MXNet program.

    gluonjax run examples/fashion_mnist.py /usr/share/datasets/fashion-mnist
    python examples/fashion_mnist.py /usr/share/datasets/fashion-mnist     # where MXNet is installed

The data is Zalando Research's, under the MIT license.
Debian's package `dataset-fashion-mnist` puts it in that folder.
"""

import argparse
import gzip
import os
import time

import mxnet as mx
import numpy as np
from mxnet import autograd, gluon
from mxnet.gluon import nn
from mxnet.gluon.data.vision import transforms


def read(folder, name, header_bytes):
    with gzip.open(os.path.join(folder, name)) as file:
        return np.frombuffer(file.read(), "uint8", offset=header_bytes)


def loader(folder, part, batch_size):
    # Not vision.FashionMNIST: Debian packs the files anew, so MXNet would download them again.
    images = read(folder, f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28, 1)
    labels = read(folder, f"{part}-labels-idx1-ubyte.gz", 8).astype("int32")
    prepare = transforms.Compose([transforms.ToTensor(), transforms.Normalize(0.286, 0.353)])
    dataset = gluon.data.ArrayDataset(mx.nd.array(images, dtype="uint8"), labels).transform_first(prepare)
    return gluon.data.DataLoader(dataset, batch_size, shuffle=part == "train")


def network():
    net = nn.HybridSequential()
    net.add(
        nn.Conv2D(16, 4, strides=2, padding=1, activation="relu"),
        nn.MaxPool2D(),
        nn.Dense(128, activation="relu"),
        nn.Dense(10),
    )
    net.initialize(mx.init.Xavier())
    net.hybridize()
    return net


def accuracy(net, batches):
    metric = mx.metric.Accuracy()
    for images, labels in batches:
        metric.update(labels, net(images))
    return metric.get()[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", help="where the four .gz files are")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--batch-size", type=int, default=100)
    args = parser.parse_args()
    try:
        training, test = (loader(args.folder, part, args.batch_size) for part in ("train", "t10k"))
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing. Debian has it in dataset-fashion-mnist.")

    mx.random.seed(0)
    np.random.seed(0)
    net, loss_fn = network(), gluon.loss.SoftmaxCrossEntropyLoss()
    loss_fn.hybridize()
    schedule = mx.lr_scheduler.CosineScheduler(args.epochs * len(training), base_lr=0.003)
    trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.003, "lr_scheduler": schedule})
    for epoch in range(1, args.epochs + 1):
        start = time.perf_counter()
        for images, labels in training:
            with autograd.record():
                loss = loss_fn(net(images), labels)
            loss.backward()
            trainer.step(len(images))
        mx.nd.waitall()
        seconds = time.perf_counter() - start
        print(
            f"epoch {epoch}: {seconds:.1f} s with loading, test accuracy {accuracy(net, test):.2%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
