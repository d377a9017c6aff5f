"""The table that `Block.summary` prints."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from gluonjax._tracing.arguments import flatten

_ROW = "{:>20}  {:>42} {:>15}"


def _shapes(value: Any) -> str:
    arrays: list[Any] = []
    flatten(value, arrays)
    return ", ".join(str(each.shape) for each in arrays)


def summarize(root: Any, inputs: Sequence[Any]) -> str:
    """Run `root` imperatively, even if it is hybridized, so that every layer is seen."""
    rows = [("Input", _shapes(list(inputs)), 0)]
    used: list[Any] = []

    def note(block: Any, arguments: Any, output: Any) -> None:
        own = list(block.params.values())
        used.extend(own)
        count = sum(math.prod(param.shape) for param in own)
        rows.append((f"{type(block).__name__}-{len(rows)}", _shapes(output), count))

    with ExitStack() as cleanup:
        for block in dict.fromkeys(root._descendants()):
            if not getattr(block, "_is_container", False):
                cleanup.enter_context(block.register_forward_hook(note))
            if getattr(block, "_active", False):
                cleanup.callback(setattr, block, "_active", True)
                block._active = False
        root(*inputs)

    total = sum(math.prod(param.shape) for param in used)
    trainable = sum(math.prod(param.shape) for param in used if param.grad_req != "null")
    unique = sum(math.prod(param.shape) for param in set(used))
    return "\n".join(
        [
            "-" * 80,
            _ROW.format("Layer (type)", "Output Shape", "Param #"),
            "=" * 80,
            *(_ROW.format(*row) for row in rows),
            "=" * 80,
            f"Total params: {total}",
            f"   Trainable params: {trainable}",
            f"   Non-trainable params: {total - trainable}",
            f"Shared params: {total - unique}",
            f"Unique params: {unique}",
            "-" * 80,
        ]
    )
