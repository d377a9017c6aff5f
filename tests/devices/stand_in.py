"""Two virtual CPU devices that stand in for gpu(0) and gpu(1), and a count of what crosses."""

import contextlib
import functools
import inspect
import sys
from dataclasses import dataclass

import jax
import numpy as np

import gluonjax as mx
from gluonjax._core.context import platform_of
from gluonjax._execution.xla.engine import CompiledKernel
from gluonjax._runtime.cell import HOST, Cell
from gluonjax._runtime.faults import Fault
from tests.support import ROOT


@dataclass
class Traffic:
    """Bytes from the host, to the host and between the two devices, and the reads that wait for a device."""

    up: int = 0
    down: int = 0
    across: int = 0
    waits: int = 0

    def reset(self):
        self.__init__()


def _bytes(value):
    return sum(leaf.nbytes for leaf in jax.tree.leaves(value))


def install(monkeypatch):
    local_devices, device_put, seen = jax.local_devices, jax.device_put, Traffic()
    gpus = local_devices(backend="cpu")[-2:]

    def is_there(leaf):
        return isinstance(leaf, jax.Array) and leaf.devices() <= set(gpus)

    def listed(process_index=None, backend=None):
        return gpus if backend == "gpu" else local_devices(process_index, backend)

    def put(value, device=None, **options):
        for leaf in jax.tree.leaves(value):
            if not set(getattr(device, "device_set", [device])) <= set(gpus):
                seen.down += leaf.nbytes * is_there(leaf)
            elif not is_there(leaf):
                seen.up += leaf.nbytes
            elif leaf.devices() != {device}:
                seen.across += leaf.nbytes
        return device_put(value, device, **options)

    # JAX's own transfer guard lets every read from a CPU device pass, so the reads are counted here.
    def reachable(cell, read=Cell._reachable):
        value = read(cell)
        if cell.place is not HOST and any(map(is_there, jax.tree.leaves(value))):
            seen.down, seen.waits = seen.down + _bytes(value), seen.waits + 1
        return value

    def report(fault, read=Fault._report):
        # A flag that is looked at only once it is ready costs no wait.
        seen.waits += fault._found is None and is_there(fault.flag) and not _is_under("_pruned")
        return read(fault)

    def run(kernel, values, *rest, call=CompiledKernel.run):
        if platform_of(kernel.ctx) == "gpu":  # JAX uploads NumPy arguments by itself
            seen.up += _bytes(
                [each for each in jax.tree.leaves(list(values)) if isinstance(each, np.ndarray)]
            )
        return call(kernel, values, *rest)

    monkeypatch.setattr(jax, "local_devices", listed)
    monkeypatch.setattr(jax, "device_put", put)
    monkeypatch.setattr(Cell, "_reachable", reachable)
    monkeypatch.setattr(Fault, "_report", report)
    monkeypatch.setattr(CompiledKernel, "run", run)
    return seen


def _frames():
    frame = sys._getframe(1)
    while frame := frame.f_back:
        yield frame


def _is_under(name):
    return any(frame.f_code.co_name == name for frame in _frames())


def _is_a_case(frame):
    """A block's own code does not count: it must find the context of its inputs without help."""
    is_ours = frame.f_code.co_filename.startswith(str(ROOT / "tests"))
    return is_ours and not (_is_under("hybrid_forward") or _is_under("_plain_forward"))


def make_inputs_on(device, monkeypatch):
    """What a test creates or names as `cpu(0)` is on `device`, while the default context stays `cpu(0)`."""
    import mxnet

    def on_device(function):
        @functools.wraps(function)
        def wrapped(*args, **kwargs):
            is_asked = _is_a_case(sys._getframe(1)) and mx.current_context() == cpu()
            with device if is_asked else contextlib.nullcontext():
                return function(*args, **kwargs)

        return wrapped

    def named(at=0):
        return device if not at and _is_a_case(sys._getframe(1)) else cpu(at)

    cpu, gluon = mx.cpu, mxnet.gluon
    spaces = [mxnet.nd, mxnet.nd.op, mxnet.nd._internal, mxnet.nd.random, mxnet.nd.sparse, mxnet.nd.contrib]
    spaces += [mxnet.random, mxnet.np, mxnet.np.random, mxnet.npx, mxnet.npx.random]
    for space in [*spaces, gluon.Block, gluon.Parameter, gluon.ParameterDict]:
        for name in dir(space):
            function = getattr(space, name, None)
            if inspect.isfunction(function) and {"ctx", "device"} & set(
                inspect.signature(function).parameters
            ):
                monkeypatch.setattr(space, name, on_device(function))
    for kind, name in [(gluon.rnn.RecurrentCell, "begin_state"), (gluon.rnn.LSTM.__base__, "begin_state")]:
        monkeypatch.setattr(kind, name, on_device(getattr(kind, name)))
    monkeypatch.setattr(gluon.Block, "load", on_device(gluon.Block.load))
    monkeypatch.setattr(gluon.SymbolBlock, "imports", staticmethod(on_device(gluon.SymbolBlock.imports)))
    monkeypatch.setattr(mxnet, "cpu", named)
