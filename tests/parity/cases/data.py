"""Reading data: RecordIO, the iterators, mx.image and the vision transforms."""

import pickle
import random
import struct
import zlib
from pathlib import Path

import mxnet as mx
import numpy as np

from kit import FIXTURES, Out, case, ints, raises, rand

IMAGES = FIXTURES / "images"
MAGIC = struct.pack("<I", 0xCED7230A)


def seed(value):
    random.seed(value)
    np.random.seed(value)


def png(pixels):
    """An image file, made without a library."""
    header = struct.pack(">2i5B", *pixels.shape[1::-1], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels.astype("uint8")))
    chunks = [b"IHDR" + header, b"IDAT" + rows, b"IEND"]
    framed = (
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def write_records(rng, labels):
    """Images of several sizes, as `data.rec`, `data.idx`, `data.lst` and files."""
    file, lines = mx.recordio.MXIndexedRecordIO("data.idx", "data.rec", "w"), []
    for key, label in enumerate(labels):
        image = png(rng.randint(0, 256, (4 + key, 7, 3)))
        file.write_idx(key, mx.recordio.pack((0, label, key, 0), image))
        Path(f"{key}.png").write_bytes(image)
        lines.append("\t".join(map(str, [key, *np.ravel(label) + (np.ndim(label) == 0), f"{key}.png\n"])))
    file.close()
    Path("data.lst").write_text("".join(lines))


def epochs(iterator, count=1, data=True):
    seen = [[list(each) for each in iterator.provide_data + iterator.provide_label]]
    for _ in range(count):
        # MXNet reuses a batch's memory.
        seen.append([[b.data[0].copy() if data else None, b.label[0].copy(), b.pad] for b in iterator])
        iterator.reset()
    return seen


@case
def record_bytes(rng):
    payloads = [b"", b"abcde", MAGIC, b"1234" + MAGIC + MAGIC + b"x" + MAGIC, MAGIC + b"tail"]
    payloads += [mx.recordio.pack((0, label, 7, 2**40), b"z") for label in (1.5, [1, 2], np.ones(1))]
    writer = mx.recordio.MXIndexedRecordIO("a.idx", "a.rec", "w")
    for key, payload in enumerate(payloads):
        writer.write_idx(10 * key, payload)
    writer.close()
    reader = pickle.loads(pickle.dumps(mx.recordio.MXIndexedRecordIO("a.idx", "a.rec", "r")))
    return {
        "rec": Path("a.rec").read_bytes(),
        "idx": Path("a.idx").read_text(),
        "keys": reader.keys,
        "read": [reader.read_idx(key) for key in reader.keys[:0:-1]],
        "next": reader.read(),
        "headers": [mx.recordio.unpack(each) for each in payloads[-3:]],
    }


@case
def decoding(rng):
    out = Out()
    for name in ["rgb.png", "rgb.jpg", "gray.png", "pal.png", "rgba.png", "g16.png", "exif.jpg"]:
        out[name] = mx.image.imread(str(IMAGES / name))
    for name in ["rgb.jpg", "gray.png", "g16.png"]:
        out[f"gray {name}"] = mx.image.imread(str(IMAGES / name), 0)
    data = (IMAGES / "rgb.png").read_bytes()
    out["bgr"] = mx.image.imdecode(np.frombuffer(data, "uint8"), to_rgb=False)
    out["text"] = raises(None, mx.image.imdecode, "rgb.png")
    out["missing"] = raises("none.jpg", mx.image.imread, "none.jpg")
    return out


@case
def crops_and_borders(rng):
    out, image = Out(), ints(rng, 256, 6, 9, 3, dtype="uint8")
    seed(1)
    out["resized"] = [mx.image.imresize(image, 4, 3, interp) for interp in range(5)]
    out["short"] = [mx.image.resize_short(image, size, 9) for size in (3, 7)]
    out["fixed"] = [mx.image.fixed_crop(image, 1, 2, 4, 3), mx.image.fixed_crop(image, 1, 2, 4, 3, (2, 2), 1)]
    out["center"] = [mx.image.center_crop(image, size, 1) for size in [(4, 3), (4, 8)]]
    out["random"] = [mx.image.random_crop(image, (3, 2)) for _ in range(3)]
    for area in (0.2, (0.1, 0.5), (2, 3)):
        out[f"area {area}"] = mx.image.random_size_crop(image, (2, 2), area, (0.5, 2), 1)
    out["scaled"] = [mx.image.scale_down((64, 48), size) for size in [(72, 12), (10, 50), (90, 90), (5, 5)]]
    options = [{"value": 7}, {"values": (300, 1.6)}, *({"type": kind} for kind in (1, 2, 3, 4))]
    out["borders"] = [mx.image.copyMakeBorder(image[:2, :3], 1, 0, 2, 1, **each) for each in options]
    floats = image[:2, :2].astype("float32")
    mx.image.color_normalize(floats, mx.nd.array([1, 2, 3]), mx.nd.array([2, 4, 8]))
    out["normalized in place"] = floats
    return out


@case(slack=5)
def rotation(rng):
    out, images = Out(), rand(rng, 2, 1, 4, 6)
    for options in ({}, {"zoom_in": True}, {"zoom_out": True}):
        out[f"{options}"] = mx.image.imrotate(images, mx.nd.array([30, -110]), **options)
    seed(2)
    out["random"] = [mx.image.random_rotate(each, (-40, 40)) for each in (images, images[0])]
    out["bytes"] = raises(None, mx.image.imrotate, images.astype("uint8"), 10)
    return out


@case
def augmenters(rng):
    out, image = Out(), ints(rng, 256, 8, 10, 3, dtype="uint8")
    steps = mx.image.CreateAugmenter(
        (3, 2, 3), 9, True, True, True, True, True, 0.3, 0.3, 0.3, 0.2, 0.1, 0.5, 1
    )
    out["dumps"] = [each.dumps() for each in steps[:-1]]
    seed(3)
    out["images"] = [mx.image.SequentialAug(steps)(image) for _ in range(6)]
    return out


@case
def detection_augmenters(rng):
    image = ints(rng, 256, 20, 30, 3, dtype="uint8")
    boxes = np.array([[0, 0.1, 0.2, 0.5, 0.6, 9], [1, 0.55, 0.5, 0.9, 0.95, 8]], "float32")
    steps = mx.image.CreateDetAugmenter(
        (3, 2, 2),
        rand_crop=0.8,
        rand_pad=0.5,
        rand_mirror=True,
        inter_method=1,
        min_object_covered=[0.1, 0.6],
    )
    out = Out()
    out["dumps"] = [each.dumps() for each in steps]
    seed(4)
    for attempt in range(20):
        sample = image, boxes.copy()
        for step in steps:
            sample = step(*sample)
        out[attempt] = sample
    return out


@case
def image_iterator(rng):
    write_records(rng, range(5))
    out, shape = Out(), (3, 2, 2)
    for handle in ("pad", "discard", "roll_over"):
        seed(5)
        files = {"path_imgrec": "data.rec", "path_imgidx": "data.idx"}
        iterator = mx.image.ImageIter(3, shape, shuffle=True, last_batch_handle=handle, **files)
        out[handle] = epochs(iterator, 4, data=False)
    out["no index"] = epochs(mx.image.ImageIter(5, shape, path_imgrec="data.rec", rand_crop=True))
    out["relabeled"] = epochs(mx.image.ImageIter(5, shape, path_imglist="data.lst", **files), data=False)
    out["part"] = epochs(mx.image.ImageIter(2, shape, 1, None, "data.lst", ".", num_parts=2, part_index=1))
    out["list"] = epochs(mx.image.ImageIter(1, shape, 2, imglist=[[[1, 2], "0.png"]], path_root="."))
    return out


@case
def detection_iterator(rng):
    box, flat = [1, 0.1, 0.2, 0.5, 0.6], [2, 0.5, 0.5, 0.5, 0.9]
    write_records(rng, [[2, 5, *box], [3, 5, 77, *box, *flat, *box], [2, 5, *flat, *box]])
    ours = mx.image.ImageDetIter(2, (3, 2, 2), path_imglist="data.lst", path_root=".", inter_method=1)
    other = mx.image.ImageDetIter(1, (3, 2, 2), imglist=[[[2, 5, *box], "0.png"]], path_root=".")
    return {"batches": epochs(ours), "synced": epochs(ours.sync_label_shape(other), data=False)}


@case
def image_record_iterator(rng):
    write_records(rng, range(5))
    normal = {"mean_r": 10, "mean_b": 30, "std_g": 4, "scale": 0.5}
    options = {
        "normalized": {"mirror": True, **normal},
        "resized": {"resize": 3, "path_imglist": "data.lst"},
        "bytes": {"dtype": "uint8", "pad": 3, "fill_value": 9, "data_shape": (3, 6, 1)},
        "signed": {"dtype": "int8", "mean_r": 100.4},
        "enlarged": {"data_shape": (3, 2, 8)},
        "square": {"min_crop_size": 4, "max_crop_size": 4},
        "half turn": {"rotate": 180},
    }
    common = {"path_imgrec": "data.rec", "data_shape": (3, 2, 3), "batch_size": 5, "preprocess_threads": 1}
    out = {name: epochs(mx.io.ImageRecordIter(**{**common, **each})) for name, each in options.items()}
    out["rounded"] = epochs(mx.io.ImageRecordIter(**{**common, "batch_size": 3}), 3, data=False)
    return out


@case
def text_iterators(rng):
    Path("x.csv").write_text("".join(f"{at},{-at}\n" for at in range(5)))
    Path("y.csv").write_text("".join(f"{at + 10}\n" for at in range(5)))
    Path("x.svm").write_text("".join(f"{at} 0:{at + 1} 2:0.5\n" for at in range(5)))
    table = {"data_csv": "x.csv", "data_shape": (1, 2), "batch_size": 3}
    return {
        "rounded": epochs(mx.io.CSVIter(**table), 3),
        "padded": epochs(mx.io.CSVIter(**table, label_csv="y.csv", round_batch=False, dtype="int32"), 2),
        "sparse": epochs(
            mx.io.LibSVMIter(data_libsvm="x.svm", data_shape=(3,), batch_size=3, data_name="x"), 2
        ),
    }


@case
def mnist_iterator(rng):
    Path("x").write_bytes(struct.pack(">4i", 2051, 7, 2, 2) + rng.bytes(28))
    Path("y").write_bytes(struct.pack(">2i", 2049, 7) + bytes(range(7)))
    files = {"image": "x", "label": "y", "batch_size": 3, "shuffle": False, "silent": True}
    return {
        "whole": epochs(mx.io.MNISTIter(**files), 2),
        "part": epochs(mx.io.MNISTIter(**files, flat=True, num_parts=2, part_index=1)),
    }


@case
def transforms(rng):
    blocks = mx.gluon.data.vision.transforms
    image = ints(rng, 256, 6, 9, 3, dtype="uint8")
    chains = [
        [blocks.Resize(4, keep_ratio=True), blocks.CenterCrop((3, 2)), blocks.Cast("float16")],
        [blocks.CropResize(1, 2, 5, 4, (2, 3), 1), blocks.ToTensor(), blocks.Normalize((0.1, 0.2, 0.3), 0.5)],
        [blocks.RandomResizedCrop(3), blocks.ToTensor(), blocks.Rotate(90), blocks.RandomRotation((-9, 9))],
        [blocks.Resize((2, 1)), blocks.RandomApply(blocks.ToTensor())],
    ]
    seed(6)
    return {at: [chain(image) for _ in range(3)] for at, chain in enumerate(map(blocks.Compose, chains))}


def write_boxes(rng, path, counts):
    file = mx.recordio.MXRecordIO(path, "w")
    for count in counts:
        corners = rng.uniform(0, 0.5, (count, 2))
        label = [3, 6, 7, *np.c_[np.arange(count), corners, corners + 0.4, np.ones(count)].ravel()]
        file.write(mx.recordio.pack((0, label, count, 0), png(rng.randint(0, 256, (4, 2 + 2 * count, 3)))))
    file.close()


@case
def detection_records_in_parts(rng):
    Path("parts").mkdir()
    write_boxes(rng, "parts/a.rec", [1, 2])
    write_boxes(rng, "parts/b.rec", [3])
    out, common = Out(), {"data_shape": (3, 4, 4), "batch_size": 3, "inter_method": 0}
    variants = {
        "plain": {"path_imgrec": "parts/a.rec;parts/b.rec"},
        "mirrored": {"rand_mirror_prob": 1, "mean_r": 9, "std_g": 2, "scale": 0.5, "label_pad_width": 23},
        "shrunk": {"resize_mode": "shrink", "label_pad_value": -2},
        "fitted": {"resize_mode": "fit", "data_shape": (3, 6, 9)},
    }
    for name, options in variants.items():
        batches = mx.io.ImageDetRecordIter(
            **{**common, "path_imgrec": r"parts/a.rec;parts/b\.re.", **options}
        )
        batch = batches.next()
        out[f"{name} labels"] = [batches.provide_label, batch.label]
        # MXNet leaves what is beside a smaller image uninitialized.
        out[name] = batch.data[0][:, :, : 2 if name == "shrunk" else 4, :4]
    return out
