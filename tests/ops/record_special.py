"""Records MXNet's answers to the calls of special.py. With MXNet 1.9.1, in the project's root:

MXNET_ENGINE_TYPE=NaiveEngine OMP_NUM_THREADS=1 python -m tests.ops.record_special
"""

import json
import lzma
import multiprocessing
import os

import mxnet as mx

from tests.ops.record import runner
from tests.ops.special import ELEMENTWISE, LOSSES, SPECIAL_RECORDING, TABLE, value_sets

NEED_ONEDNN = ("Deconvolution", "UpSampling", "RNN", "_contrib_BatchNormWithReLU")
"""MXNet's own kernels for these are wrong or missing. For the others, they keep closer to the formula."""


def text(array):
    """Whole numbers of up to seven digits are exact and have no point. Others have five digits."""
    values = array.ravel().tolist()
    return " ".join(
        str(int(each)) if abs(each) < 1e7 and each % 1 == 0 else f"{each:#.5g}" for each in values
    )


def answer(row, arrays):
    try:
        outputs, after, gradients = runner(row)(mx, row, arrays, row.wrt())
    except mx.MXNetError:  # MXNet has no gradient for it, or refuses the values
        outputs, after, gradients = runner(row)(mx, row, arrays, ())
    written = {at: text(each) for at, each in enumerate(after) if text(each) != text(arrays[at])}
    return {"outputs": [*map(text, outputs)], "written": written, "gradients": [*map(text, gradients)]}


def answers(row):
    """None for the values that MXNet refuses. It crashes on a few, so a child process does the work."""
    found, sets = {}, value_sets(row)

    def work(names):
        os.environ["MXNET_MKLDNN_ENABLED"] = str(int(row.op in NEED_ONEDNN))
        for name in names:
            try:
                sending.send(answer(row, sets[name]))
            except (mx.MXNetError, AttributeError, TypeError):
                sending.send(None)

    while names := [name for name in sets if name not in found]:
        receiving, sending = multiprocessing.Pipe(duplex=False)
        child = multiprocessing.get_context("fork").Process(target=work, args=(names,))
        child.start()
        sending.close()
        try:
            for name in names:
                found[name] = None
                if not receiving.poll(10):
                    break
                found[name] = receiving.recv()
        except EOFError:
            pass
        child.kill()
        child.join()
    return found


if __name__ == "__main__":
    if not hasattr(mx, "libinfo") or mx.__version__ != "1.9.1":
        raise SystemExit("This needs the real MXNet 1.9.1.")
    recording = {str(row): answers(row) for row in (*ELEMENTWISE, *LOSSES, *TABLE) if row.expect is None}
    SPECIAL_RECORDING.write_bytes(lzma.compress(json.dumps(recording).encode()))
