"""cnocr's network, trained through Module on lines of drawn digits, and then used by its `CnOcr`."""

from argparse import Namespace

import mxnet as mx
import numpy as np
from cnocr import CnOcr
from cnocr.fit.ctc_metrics import CtcMetrics
from cnocr.fit.fit import fit
from cnocr.hyperparams.cn_hyperparams import CnHyperparams
from cnocr.symbols.crnn import gen_network
from PIL import Image, ImageDraw

from tests.clients.kit import Batches
from tests.clients.programs.staging import run_stage

MODEL, BATCH = "densenet-lite-gru", 8
FOLDER, FILE = f"1.2.0/{MODEL}", f"cnocr-v1.2.0-{MODEL}"


def lines(count):
    labels, images = np.zeros((count, 20)), []
    labels[:, :8] = np.random.randint(1, 11, size=(count, 8))
    for label in labels:
        image = Image.new("L", (140, 16), 255)
        ImageDraw.Draw(image).text((2, 2), "  ".join(str(int(digit) - 1) for digit in label[:8]), fill=0)
        # On even paper, MXNet's BatchNorm adds the same rounding error many times, and is off by 4e-3.
        images.append(
            np.array(image.resize((280, 32))) // 2 + np.random.randint(128, size=(32, 280), dtype="uint8")
        )
    return np.array(images), labels


def learn(folder, count, epoch):
    settings = CnHyperparams()
    settings._batch_size, settings._num_epoch, settings._drop_out = BATCH, 1, 0
    settings.optimizer, settings._learning_rate = "sgd", 1e-6
    network, settings = gen_network(MODEL, settings)
    images, labels = lines(count)
    batches = Batches(images[:, None] / 255, labels, BATCH, label_name="label")
    options = Namespace(gpu=0, load_epoch=epoch, prefix=str(folder / FOLDER / FILE))
    fit(network, batches, None, CtcMetrics(settings.seq_length), options, settings)


def prepare(shared, own):
    learn(shared, BATCH, None)


def train(shared, own):
    (own / FOLDER).mkdir(parents=True)
    for path in (shared / FOLDER).iterdir():
        (own / FOLDER / path.name).write_bytes(path.read_bytes())
    learn(own, 6 * BATCH, 1)
    before, after = (mx.nd.load(str(own / FOLDER / f"{FILE}-{epoch:04}.params")) for epoch in (1, 2))
    return {
        "gradient steps": np.concatenate([(after[k] - before[k]).asnumpy().ravel() for k in sorted(after)])
    }


def read(shared, own):
    (own / FOLDER / "label_cn.txt").write_text("".join(f"{chr(48 + at)}\n" for at in range(10)))
    reader, (images, _) = CnOcr(MODEL, 2, cand_alphabet="0123456789", root=str(own)), lines(16)
    texts = [
        "".join(reader.ocr_for_single_line(image[:, : 130 + 10 * at])) for at, image in enumerate(images)
    ]
    scores = reader._predict(mx.nd.array(images[:2, None] / 255))
    return {"exact texts": np.array(texts), "output scores": scores[:, :20]}


if __name__ == "__main__":
    run_stage(prepare, train, read)
