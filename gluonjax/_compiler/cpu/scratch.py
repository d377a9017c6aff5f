"""Keeping a compiled step's scratch memory small.

The C library maps a block of over 32 MB afresh on every call, and each of its pages then faults. Saved
activations that are results of the program are separate blocks, which it reuses.
"""

from typing import Any

import jax

_LARGE = 1 << 18
_FITS = 16 << 20


def keeping(pullback: Any, inputs: Any, kept: list[jax.Array]) -> Any:
    """The pullback, whose large arrays are appended to `kept` if they would overfill the scratch."""
    leaves, tree = jax.tree.flatten(pullback)
    given = set(map(id, jax.tree.leaves(inputs)))
    own = [
        at for at, leaf in enumerate(leaves) if isinstance(leaf, jax.core.Tracer) and id(leaf) not in given
    ]
    for at in own:  # or XLA would merge what the gradient repeats with the forward pass, and store that
        leaves[at] = jax.lax.optimization_barrier(leaves[at])
    large = [leaves[at] for at in own if leaves[at].size * leaves[at].dtype.itemsize >= _LARGE]
    if sum(each.size * each.dtype.itemsize for each in large) > _FITS:
        kept += large
    return jax.tree.unflatten(tree, leaves)
