"""Small image data sets for tests."""

import numpy as np

from gluonjax import recordio


def pixels(key, height=6, width=8):
    return np.random.RandomState(key).randint(0, 256, (height, width, 3)).astype("uint8")


def png(rgb):
    return recordio.unpack(recordio.pack_img((0, 0, 0, 0), rgb[..., ::-1], img_fmt=".png"))[1]


def write_records(folder, files, labels=None):
    """`data.rec` and `data.idx`. A record's key and id, and by default its label, are its position."""
    with recordio.MXIndexedRecordIO(folder / "data.idx", folder / "data.rec", "w") as writer:
        for key, file in enumerate(files):
            writer.write_idx(key, recordio.pack((0, key if labels is None else labels[key], key, 0), file))
    return folder / "data.rec"
