"""What the model families share."""

from collections.abc import Callable
from typing import Any

from gluonjax._core.errors import MXNetError


def refuse_pretrained(pretrained: bool) -> None:
    if pretrained:
        raise MXNetError("pretrained=True is not supported: these models come without weights.")


def named_model(name: str, build: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
    """`build` with its first arguments fixed."""

    def model(**kwargs: Any) -> Any:
        return build(*arguments, **kwargs)

    model.__name__ = model.__qualname__ = name
    model.__doc__ = f"`{build.__name__}({', '.join(map(str, arguments))}, **kwargs)`."
    return model
