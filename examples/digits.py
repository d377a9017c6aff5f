"""Train a convolutional net on handwritten digits, with the whole step compiled.

The data is the UCI set "Optical Recognition of Handwritten Digits" (E. Alpaydin and C. Kaynak),
as scikit-learn ships it: 1,797 images of 8 by 8 pixels.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tqdm import trange

import gluonjax as mx
from gluonjax import gluon, nd
from gluonjax.gluon import nn

BATCH_SIZE = 64


def load_data() -> tuple[gluon.data.DataLoader, nd.NDArray, nd.NDArray]:
    """Batches to train on, and a fifth of the images, with their labels, held out."""
    pixels, classes = map(np.asarray, load_digits(return_X_y=True))
    images, labels = (pixels.reshape(-1, 1, 8, 8) / 16).astype("float32"), classes.astype("int32")
    train_x, test_x, train_y, test_y = train_test_split(
        images, labels, test_size=0.2, stratify=labels, random_state=0
    )
    dataset = gluon.data.ArrayDataset(train_x, train_y)
    # A shorter last batch would be a second shape to compile for.
    batches = gluon.data.DataLoader(dataset, BATCH_SIZE, shuffle=True, last_batch="rollover")
    return batches, nd.array(test_x), nd.array(test_y)


def build_net() -> nn.HybridSequential:
    net = nn.HybridSequential(prefix="digits_")
    with net.name_scope():
        for channels in (32, 64):
            net.add(nn.Conv2D(channels, 3, padding=1, use_bias=False), nn.BatchNorm())
            net.add(nn.Activation("relu"), nn.MaxPool2D())
        net.add(nn.Dense(10))
    net.initialize(mx.init.Xavier())
    net.hybridize()
    return net


def train(net: nn.HybridSequential, batches: gluon.data.DataLoader, epochs: int) -> None:
    schedule = mx.lr_scheduler.CosineScheduler(epochs * len(batches), base_lr=0.005)
    trainer = gluon.Trainer(net.collect_params(), mx.optimizer.Adam(0.005, lr_scheduler=schedule))
    loss_fn = gluon.loss.SoftmaxCrossEntropyLoss()
    step = trainer.compile(lambda x, y: loss_fn(net(x), y))
    with trange(epochs, desc="Training", unit="epoch") as progress:
        for _ in progress:
            losses = [step(x, y) for x, y in batches]
            progress.set_postfix(loss=f"{np.mean([loss.asnumpy() for loss in losses]):.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=12)
    parser.add_argument("--out", type=Path, default=Path("out"), help="where to write the results")
    options = parser.parse_args()
    mx.random.seed(0)
    np.random.seed(0)

    batches, test_x, test_y = load_data()
    net = build_net()
    train(net, batches, options.epochs)

    accuracy = mx.metric.Accuracy()
    accuracy.update(test_y, net(test_x))
    print(f"Accuracy on {len(test_y)} held-out images: {accuracy.get()[1]:.1%}")

    options.out.mkdir(parents=True, exist_ok=True)
    prefix = options.out / "digits"
    print("For MXNet:", *net.export(prefix))
    print("StableHLO, for any batch size:", *net.export_hlo(prefix, test_x, dynamic_batch=True))


if __name__ == "__main__":
    main()
