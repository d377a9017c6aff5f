"""Loggers whose lines say when and where they were written."""

import logging
from logging import CRITICAL, DEBUG, ERROR, INFO, NOTSET, WARNING

from gluonjax._formats.files import Path

__all__ = ["CRITICAL", "DEBUG", "ERROR", "INFO", "NOTSET", "WARNING", "getLogger", "get_logger"]

_HANDLER_NAME = "mxnet.log"
_RED, _GREEN, _BLUE = 31, 32, 34


class _Colored(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        color = _RED if record.levelno >= WARNING else _GREEN if record.levelno >= INFO else _BLUE
        when = f"{record.levelname[0]}{self.formatTime(record, '%m%d %H:%M:%S')} {record.process}"
        where = f"{record.pathname}:{record.funcName}:{record.lineno}"
        return f"\x1b[{color}m{when} {where}]\x1b[0m {record.message}"


def get_logger(
    name: str | None = None, filename: Path | None = None, filemode: str | None = None, level: int = WARNING
) -> logging.Logger:
    """A logger, which its first call sets up. Later calls return it as it is.

    Args:
        name: that of the logger. Without one it is the root logger, which is left as it is.
        filename: the file to write to. By default the lines go to the terminal, in color.
        filemode: the mode in which that file is opened, by default "a".
        level: the lowest level that is logged.
    """
    logger = logging.getLogger(name)
    if name is None or any(each.name == f"{_HANDLER_NAME}.{name}" for each in logger.handlers):
        return logger
    handler = logging.FileHandler(filename, filemode or "a") if filename else logging.StreamHandler()
    handler.name = f"{_HANDLER_NAME}.{name}"
    handler.setFormatter(None if filename else _Colored())
    logger.addHandler(handler)
    logger.setLevel(level)
    return logger


getLogger = get_logger
