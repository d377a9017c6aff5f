"""Decoding and augmenting JPEGs through a DataLoader, beside MXNet's.

    python benchmarks/loading.py --mxnet .venv-mxnet/bin/python

Both sides read one record file of 500x375 images, crop each to 224x224, flip it and normalize it.
"""

from __future__ import annotations

import argparse
import importlib
import json
import os
import resource
import tempfile
import time

import numpy as np
from sides import add_interpreters, markdown, run

IMAGES, BATCH = 512, 32
WORKERS = {"no workers": (0, False), "2 processes": (2, False), "2 threads": (2, True)}


def write_records(path: str) -> None:
    import gluonjax as mx

    random = np.random.RandomState(0)
    with mx.recordio.MXIndexedRecordIO(path.replace(".rec", ".idx"), path, "w") as file:
        for key in range(IMAGES):
            smooth = mx.image.imresize(mx.nd.array(random.randint(20, 236, (24, 32, 3))), 500, 375).asnumpy()
            pixels = (smooth + random.randint(-12, 13, smooth.shape)).clip(0, 255).astype("uint8")
            file.write_idx(key, mx.recordio.pack_img(mx.recordio.IRHeader(0, key % 10, key, 0), pixels, 90))


def measure(library: str, path: str, name: str, passes: int) -> None:
    data = importlib.import_module(library).gluon.data
    transforms, (workers, threads) = data.vision.transforms, WORKERS[name]
    steps = [transforms.RandomResizedCrop(224), transforms.RandomFlipLeftRight(), transforms.ToTensor()]
    prepare = transforms.Compose([*steps, transforms.Normalize((0.5, 0.5, 0.4), (0.2, 0.2, 0.3))])
    dataset = data.vision.ImageRecordDataset(path).transform_first(prepare)
    loader = data.DataLoader(dataset, BATCH, True, num_workers=workers, thread_pool=threads)
    times, used = [], resource.getrusage(resource.RUSAGE_SELF)
    for _ in range(passes):
        start = time.perf_counter()
        for images, _labels in loader:
            images.wait_to_read()
        times.append(time.perf_counter() - start)
    own = sum(resource.getrusage(resource.RUSAGE_SELF)[:2]) - sum(used[:2])
    print(json.dumps({"name": name, "rate": IMAGES / min(times), "own": 1e3 * own / IMAGES / passes}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_interpreters(parser)
    parser.add_argument("--passes", type=int, default=4, help="the quickest one counts")
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        measure(*options.measure, options.passes)
        return
    sides = {"gluonjax": options.gluonjax} | ({"mxnet": options.mxnet} if options.mxnet else {})
    rows = [["images a second (CPU ms an image in the loop's process)", *sides]]
    with tempfile.TemporaryDirectory() as folder:
        write_records(path := os.path.join(folder, "images.rec"))
        for name in WORKERS:
            rows.append([name])
            for library, python in sides.items():
                command = [
                    python,
                    __file__,
                    "--passes",
                    str(options.passes),
                    "--measure",
                    library,
                    path,
                    name,
                ]
                (result,) = run(command, {}, 600)
                rows[-1].append(
                    "failed" if "error" in result else f"{result['rate']:.0f} ({result['own']:.2f})"
                )
    print(markdown(rows))


if __name__ == "__main__":
    main()
