"""The text files that describe data sets: CSV, LibSVM, image lists and record indices."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gluonjax._formats.files import Path, Unreadable, blaming, path_of

Row = tuple[int, list[str]]
"""A line's number, and its fields."""

_LIKE_A_VALUE = re.compile(
    r"[-+]?(\.?\d|(nan|inf|infinity|na|n/a|null|none|\?|#n/a|#\S+[!?])$)", re.IGNORECASE
)
_DELIMITERS = "\t;,"


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are neither blank nor comments. Bytes that are not UTF-8 survive, for file names."""
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as stream:
        for number, line in enumerate(stream, 1):
            if "\0" in line:
                raise Unreadable(f"line {number} is not plain text. Unpack the file, or save it as UTF-8")
            # Only "# " starts a comment, since "#N/A" is a spreadsheet's missing value.
            if (text := line.strip("\n ")) and not f"{text} ".startswith("# "):
                yield number, text


def _rows(path: Path, split: Callable[[str], list[str]]) -> Iterator[Row]:
    """The fields of each line, less empty ones at its end. A first line without a value is a header."""
    first = True
    for number, line in _lines(path):
        try:
            fields = split(line)
        except csv.Error as error:
            raise Unreadable(f"line {number}: {error}") from None
        while fields and not fields[-1].strip():
            fields.pop()
        if fields and (not first or any(_LIKE_A_VALUE.match(field.strip()) for field in fields)):
            yield number, fields
        first = first and not fields


def _cells(line: str) -> list[str]:
    """Fields between tabs, or else semicolons, or else commas, or else spaces."""
    delimiter = next((each for each in _DELIMITERS if each in line), " ")
    if delimiter != " " and '"' not in line:
        return line.split(delimiter)
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))


def _shown(text: str) -> str:
    return ascii(text if len(text) <= 40 else text[:40] + "...")


def _numbers(fields: Sequence[str], dtype: Any, line: int, what: str = "value") -> np.ndarray:
    dtype = np.dtype(dtype)
    try:
        with np.errstate(over="raise"):
            return np.array(fields, dtype)
    except (ValueError, ArithmeticError):
        pass  # the slow way finds the culprit, and takes `3.0` for an integer
    values = np.empty(len(fields), dtype)
    for at, field in enumerate(fields):
        place = f"line {line}: {what}{f' {at + 1}' if len(fields) > 1 else ''} is"
        if not field.strip():
            raise Unreadable(f"{place} empty")
        try:
            real = float(field)
        except ValueError:
            advice = ". Write decimals with a point, and no thousands separators" if "," in field else ""
            raise Unreadable(f"{place} {_shown(field)}, which is not a number{advice}") from None
        try:
            if dtype.kind in "iu" and not real.is_integer():
                raise OverflowError
            with np.errstate(over="raise"):
                values[at] = int(field) if field.strip().lstrip("+-").isdecimal() else real
        except ArithmeticError:
            raise Unreadable(f"{place} {_shown(field)}, which does not fit {dtype}") from None
    return values


def _some(items: list[Any]) -> list[Any]:
    if not items:
        raise Unreadable("it has no rows of data")
    return items


def read_csv(path: Path, width: int, dtype: np.dtype, argument: str) -> np.ndarray:
    """A matrix of `width` columns. `argument` is the parameter that the width came from."""
    rows = []
    with blaming(f"'{path_of(path)}'"):
        for line, fields in _rows(path, _cells):
            rows.append(_numbers(fields, dtype, line))
            if len(fields) != width:
                raise Unreadable(f"line {line} has {len(fields)} values, but {argument} asks for {width}")
        return np.stack(_some(rows))


class SparseTable(NamedTuple):
    labels: np.ndarray
    values: np.ndarray
    columns: np.ndarray
    lengths: np.ndarray
    """How many values each row has."""


def read_libsvm(path: Path, width: int, argument: str) -> SparseTable:
    """Lines of `label column:value ...`, with columns from 0. Query ids are left out."""
    labels, values, columns = [], [], []
    with blaming(f"'{path_of(path)}'"):
        for line, fields in _rows(path, lambda text: text.partition("#")[0].rstrip(",;\t ").split()):
            if ":" in fields[0]:
                raise Unreadable(f"line {line} starts with {_shown(fields[0])}, and not with a label")
            pairs = [field.partition(":") for field in fields[1:] if not field.startswith("qid:")]
            if odd := [key for key, colon, _ in pairs if not colon]:
                raise Unreadable(f"line {line}: {_shown(odd[0])} is not of the form column:value")
            labels.append(_numbers(fields[:1], "float32", line, "the label"))
            columns.append(_numbers([pair[0] for pair in pairs], "int64", line, "column"))
            values.append(_numbers([pair[2] for pair in pairs], "float32", line))
            if (outside := columns[-1][(columns[-1] < 0) | (columns[-1] >= width)]).size:
                raise Unreadable(
                    f"line {line} has column {outside[0]}, but {argument} allows 0 to {width - 1}. "
                    "If the file counts from 1, ask for one column more"
                )
        lengths = np.array([len(row) for row in _some(values)])
    return SparseTable(np.concatenate(labels), np.concatenate(values), np.concatenate(columns), lengths)


def _check_new(key: Any, seen: dict[Any, Any], line: int) -> None:
    if key in seen:
        raise Unreadable(f"line {line} repeats the key {key!r}. Give each line its own")


def read_image_list(path: Path) -> dict[int, tuple[np.ndarray, str]]:
    """A `.lst` file: the labels and the image's path, by key."""
    images: dict[int, tuple[np.ndarray, str]] = {}
    with blaming(f"'{path_of(path)}'"):
        for line, fields in _rows(path, _cells):
            if len(fields) < 3:
                raise Unreadable(f"line {line} must hold a key, the labels and a path, with tabs between")
            key = int(_numbers(fields[:1], "int64", line, "the key")[0])
            _check_new(key, images, line)
            images[key] = _numbers(fields[1:-1], "float32", line, "label"), fields[-1].strip()
        _some(list(images))
    return images


def _key_and_offset(line: str) -> list[str]:
    return line.split("\t") if "\t" in line and not line.startswith('"') else _cells(line)


def read_record_index(path: Path, key_type: Callable[[str], Any]) -> dict[Any, int]:
    """An `.idx` file: where each key's record starts."""
    offsets: dict[Any, int] = {}
    with blaming(f"'{path_of(path)}'"):
        for line, fields in _rows(path, _key_and_offset):
            try:
                name, place = fields
                key, offset = key_type(name), int(place)
            except ValueError:
                found = _shown("\t".join(fields))
                raise Unreadable(f"line {line} is {found}, and not a key, a tab and an offset") from None
            if offset < 0 or offset % 4:
                raise Unreadable(f"line {line} has the offset {offset}, where no record can start")
            offsets[key] = offset
    return offsets
