"""MXNet 2 moved these blocks out of `contrib`. They are built on `nn` and `rnn`, so they join them here."""

from gluonjax.gluon import contrib, nn, rnn

_LAYERS = ("Identity", "PixelShuffle1D", "PixelShuffle2D", "PixelShuffle3D", "SyncBatchNorm")

vars(nn).update({name: getattr(contrib.nn, name) for name in _LAYERS})
vars(nn).update(Concatenate=contrib.nn.Concurrent, HybridConcatenate=contrib.nn.HybridConcurrent)
for _target, _source in (
    (nn, contrib.cnn.conv_layers),
    (rnn, contrib.rnn.rnn_cell),
    (rnn, contrib.rnn.conv_rnn_cell),
):
    vars(_target).update({name: getattr(_source, name) for name in _source.__all__})
