"""The text files that describe data sets: CSV, LibSVM, image lists and record indices."""

import csv
import itertools
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple, TextIO, TypeVar

import numpy as np

from gluonjax._formats.decimals import bare_numbers
from gluonjax._formats.files import Path, Unreadable, blaming, path_of


class Line(NamedTuple):
    number: int
    text: str


class Block(NamedTuple):
    """Whole lines, each with its line break, and the number of the first."""

    number: int
    text: str

    def lines(self) -> list[Line]:
        return list(_meaningful(self.text.split("\n"), self.number))


Parsed = TypeVar("Parsed")
_MOST_HEADING_LINES, _THREADS = 20, 2
_CHARACTERS_IN_A_BLOCK = 1 << 19
_LIKE_A_NUMBER = re.compile(r"[\W_]*\d")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_WORDS_FOR_VALUES = re.compile(
    r"nan|inf|infinity|true|false|yes|no|"
    r"na|nat|nd|null|none|nil|missing|unknown|undefined|empty|blank|error|tbd"
)


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    with blaming(f"'{path_of(path)}'"), open(path, encoding="utf-8-sig") as stream:
        yield stream


def _meaningful(lines: Iterable[str], start: int = 1) -> Iterator[Line]:
    """The lines that are neither blank nor comments."""
    # Only "# " starts a comment, since "#N/A" is a spreadsheet's missing value.
    return (
        Line(number, text)
        for number, line in enumerate(lines, start)
        if (text := line.strip("\n ")) and text[:2] not in ("#", "# ")
    )


def _first_lines(stream: TextIO) -> list[Line]:
    return list(itertools.islice(_meaningful(stream), _MOST_HEADING_LINES))


def _blocks(stream: TextIO, first: Sequence[Line]) -> Iterator[Block]:
    """What follows the lines that `_first_lines` has taken from the stream."""
    number = first[-1].number + 1 if first else 1
    while text := stream.read(_CHARACTERS_IN_A_BLOCK) + stream.readline():
        yield Block(number, text if text.endswith("\n") else text + "\n")
        number += int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))


def _parsed(blocks: Iterator[Block], parse: Callable[[Block], Parsed]) -> Iterator[tuple[Block, Parsed]]:
    """Each block with what `parse` gives for it. Threads work a few blocks ahead, as NumPy frees the GIL."""
    ahead: deque[tuple[Block, Future[Parsed]]] = deque()
    with ThreadPoolExecutor(_THREADS, "text") as pool:
        while True:
            more = itertools.islice(blocks, 2 * _THREADS - len(ahead))
            ahead.extend([(block, pool.submit(parse, block)) for block in more])
            if not ahead:
                return
            block, result = ahead.popleft()
            yield block, result.result()


def _trimmed(block: Block, separator: str) -> str:
    """The text, less a separator at the end of each line, if the first has one."""
    text = block.text
    return text.replace(f"{separator}\n", "\n") if text[text.index("\n") - 1] == separator else text


def _separator(lines: Sequence[Line], is_numeric: bool) -> str:
    """A tab, or else a semicolon, a comma or a space: whichever the first line of data has."""
    texts = [line.text for line in lines if line.text.strip()]
    text = next(filter(_LIKE_A_NUMBER.match, texts), texts[-1] if texts else "")
    if is_numeric:  # here a tab may only pad a number
        text = re.sub(r"\s*([,;])\s*", r"\1", text.strip())
    return next((each for each in "\t;," if each in text), " ")


def _cells(line: Line, separator: str) -> list[str]:
    """The line's cells, less empty ones at its end. A stray quote cannot swallow the next line."""
    if separator != " " and '"' not in line.text:  # making a reader takes most of a short line's time
        cells = line.text.split(separator)
    else:
        try:
            cells = next(csv.reader([line.text], delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error as error:
            raise Unreadable(f"line {line.number}: {error}") from None
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _is_name(word: str) -> bool:
    """Whether the word has letters, and is not what people write in place of a number."""
    if _LIKE_A_NUMBER.match(word) or _SPREADSHEET_ERROR.match(word) or word == r"\N":
        return False
    letters = "".join(filter(str.isalpha, word)).lower()
    return bool(letters) and not _WORDS_FOR_VALUES.fullmatch(letters)


def _heading_length(lines: Sequence[Line], split: Callable[[Line], list[str]], has_columns: bool) -> int:
    """How many lines are a header and the titles above it. They hold names, and no number.

    A title is a single cell, so in a table of one column it could as well be a row, and is not skipped.
    """
    length = 0
    for count, line in enumerate(lines, 1):
        cells = [cell for cell in map(str.strip, split(line)) if cell]
        if not cells:
            continue
        words = re.split(r"[\s;,]", " ".join(cells))
        if any(map(_LIKE_A_NUMBER.match, cells)) or not any(map(_is_name, words)):
            break
        length = count
        if len(cells) > 1 or not has_columns:
            break
    return length


def _table(first: list[Line], width: int | None = None) -> tuple[str, list[Line]]:
    """The file's separator, and the data among its first lines. `width` is given for a table of numbers."""
    separator = _separator(first, is_numeric=width is not None)
    start = _heading_length(first, partial(_cells, separator=separator), has_columns=width != 1)
    return separator, first[start:]


def _shown(text: str) -> str:
    return ascii(text if len(text) <= 40 else text[:40] + "...")


def _advice(cell: str, is_first: bool) -> str:
    if re.search(r"[\t;]", cell.strip()):
        return ". Use one separator in the whole file"
    if "," in cell:
        return ". Use one separator in the whole file, and write numbers with a point and no grouping"
    if is_first and _is_name(cell):
        return ". If the line is a title or a header, start it with '# '"
    return ""


def _numbers(cells: Sequence[str], dtype: Any, line: int, what: str = "value") -> np.ndarray:
    dtype = np.dtype(dtype)
    # Otherwise the slow way finds the culprit, and takes `3.0` for an integer.
    with suppress(ValueError, ArithmeticError), np.errstate(over="raise"):
        return np.array(cells, dtype)
    values = np.empty(len(cells), dtype)
    for at, cell in enumerate(cells):
        place = f"line {line}: {what}{f' {at + 1}' if len(cells) > 1 else ''} is"
        if not cell.strip():
            raise Unreadable(f"{place} empty. Write a number there, or nan")
        try:
            real = float(cell)
        except ValueError:
            advice = _advice(cell, is_first=at == 0)
            raise Unreadable(f"{place} {_shown(cell)}, which is not a number{advice}") from None
        try:
            if dtype.kind in "iu" and not real.is_integer():
                raise OverflowError
            with np.errstate(over="raise"):
                values[at] = int(cell) if cell.strip().lstrip("+-").isdecimal() else real
        except ArithmeticError:
            raise Unreadable(f"{place} {_shown(cell)}, which does not fit {dtype}") from None
    return values


def _some(items: list[Any]) -> list[Any]:
    if not items:
        raise Unreadable("it has no rows of data")
    return items


def _cast(reals: np.ndarray, dtype: np.dtype) -> np.ndarray | None:
    """None if a number does not fit, or may have lost digits as a float."""
    try:
        with np.errstate(over="raise", invalid="raise"):
            cast = reals.astype(dtype)
    except ArithmeticError:
        return None
    return cast if dtype.kind not in "iu" or ((cast == reals) & (abs(reals) < 2**53)).all() else None


def _bare_rows(block: Block, separator: str, width: int, dtype: np.dtype) -> np.ndarray | None:
    """None unless the block holds only full rows of numbers, with nothing around them."""
    numbers = bare_numbers(_trimmed(block, separator))
    row = f"{separator * (width - 1)}\n".encode()
    if numbers is None or not width or numbers.ends.tobytes() != row * (len(numbers.ends) // width):
        return None
    return _cast(numbers.values.reshape(-1, width), dtype)


def _plain_block(lines: Sequence[Line], separator: str, width: int, dtype: np.dtype) -> np.ndarray | None:
    """Rows of numbers that may be padded, read at NumPy's speed. None if any line is something else."""
    texts = [line.text.rstrip(f"{separator}\t ") for line in lines]
    if not all(map(str.strip, texts)):  # NumPy would skip the line
        return None
    try:
        reals = np.loadtxt(texts, delimiter=None if separator == " " else separator, comments=None, ndmin=2)
    except ValueError:
        return None
    return _cast(reals, dtype) if reals.shape == (len(lines), width) else None


def _csv_row(line: Line, separator: str, width: int, dtype: np.dtype, argument: str) -> np.ndarray:
    if not (cells := _cells(line, separator)):
        raise Unreadable(f"line {line.number} has only empty cells. Fill them in, or delete the line")
    row = _numbers(cells, dtype, line.number)
    if len(row) != width:
        raise Unreadable(f"line {line.number} has {len(row)} values, but {argument} asks for {width}")
    return row


def _csv_rows(lines: list[Line], separator: str, width: int, dtype: np.dtype, argument: str) -> np.ndarray:
    if separator != "\t":  # tabs alone are then a blank line, and not a row of empty cells
        lines = [line for line in lines if not line.text.isspace()]
    if not lines:
        return np.empty((0, width), dtype)
    if (rows := _plain_block(lines, separator, width, dtype)) is not None:
        return rows
    return np.stack([_csv_row(line, separator, width, dtype, argument) for line in lines])


def read_csv(path: Path, width: int, dtype: np.dtype, argument: str) -> np.ndarray:
    """A matrix of `width` columns. `argument` is the parameter that the width came from."""
    with _opened(path) as stream:
        separator, data = _table(first := _first_lines(stream), width)
        parts = [_csv_rows(data, separator, width, dtype, argument)]
        parse = partial(_bare_rows, separator=separator, width=width, dtype=dtype)
        for block, rows in _parsed(_blocks(stream, first), parse):
            parts.append(
                _csv_rows(block.lines(), separator, width, dtype, argument) if rows is None else rows
            )
        return np.concatenate(_some([rows for rows in parts if len(rows)]))


class SparseTable(NamedTuple):
    labels: np.ndarray
    values: np.ndarray
    columns: np.ndarray
    lengths: np.ndarray
    """How many values each row has."""


def _libsvm_cells(line: Line) -> list[str]:
    text = line.text if _SPREADSHEET_ERROR.match(line.text) else line.text.partition("#")[0]
    return text.rstrip(",;\t ").split()


def _bare_sparse_rows(block: Block, width: int) -> SparseTable | None:
    """None unless the block holds only valid rows, with one blank between their cells."""
    if (numbers := bare_numbers(_trimmed(block, " "))) is None:
        return None
    reals, ends = numbers
    is_column, is_last = ends == ord(":"), ends == ord("\n")
    is_label, is_value = np.roll(is_last, 1), np.roll(is_column, 1)
    is_known = is_column | is_last | (ends == ord(" ")) | (ends == ord("\t"))
    if not (is_known & (is_column != (is_label | is_value))).all():
        return None
    starts, pairs = np.flatnonzero(is_label), np.flatnonzero(is_column)
    labels, values = (_cast(reals.take(at), np.dtype("float32")) for at in (starts, pairs + 1))
    columns = _cast(reals.take(pairs), np.dtype("int32"))
    if labels is None or values is None or columns is None or ((columns < 0) | (columns >= width)).any():
        return None
    lengths = np.diff(starts, append=len(ends)) // 2
    continues = ~is_label.take(pairs[1:] - 1)
    if (continues & (columns[1:] <= columns[:-1])).any():
        order = np.lexsort((columns, np.arange(len(starts)).repeat(lengths)))
        values, columns = values[order], columns[order]
        if (continues & (columns[1:] == columns[:-1])).any():
            return None
    return SparseTable(labels, values, columns, lengths)


def _libsvm_row(cells: Sequence[str], line: int, width: int, argument: str) -> SparseTable:
    """A table of one row. Its columns are sorted, as CSR needs them."""
    if ":" in cells[0]:
        raise Unreadable(f"line {line} starts with {_shown(cells[0])}, and not with a label")
    label = _numbers(cells[:1], "float32", line, "the label")
    pairs = [cell.partition(":") for cell in cells[1:] if not cell.startswith("qid:")]
    if odd := [key for key, colon, _ in pairs if not colon]:
        raise Unreadable(f"line {line}: {_shown(odd[0])} is not of the form column:value")
    columns = _numbers([pair[0] for pair in pairs], "int64", line, "column")
    values = _numbers([pair[2] for pair in pairs], "float32", line)
    order = columns.argsort()
    columns = columns[order]
    if pairs and (columns[0] < 0 or columns[-1] >= width):
        raise Unreadable(
            f"line {line} has column {columns[0 if columns[0] < 0 else -1]}, but {argument} allows 0 to "
            f"{width - 1}. If the file counts from 1, ask for one column more"
        )
    if (repeated := columns[1:][columns[1:] == columns[:-1]]).size:
        raise Unreadable(f"line {line} has column {repeated[0]} twice. Give it one value")
    return SparseTable(label, values[order], columns.astype("int32"), np.array([len(columns)]))


def read_libsvm(path: Path, width: int, argument: str) -> SparseTable:
    """Lines of `label column:value ...`, with columns from 0. Query ids are left out."""

    def one_by_one(lines: Sequence[Line]) -> list[SparseTable]:
        return [
            _libsvm_row(cells, line.number, width, argument)
            for line in lines
            if (cells := _libsvm_cells(line))
        ]

    with _opened(path) as stream:
        first = _first_lines(stream)
        parts = one_by_one(first[_heading_length(first, _libsvm_cells, has_columns=False) :])
        for block, table in _parsed(_blocks(stream, first), partial(_bare_sparse_rows, width=width)):
            parts += one_by_one(block.lines()) if table is None else [table]
        return SparseTable(*map(np.concatenate, zip(*_some(parts), strict=True)))


def _keyed_rows(stream: TextIO) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each line. One of empty cells names no sample, so it counts as blank."""
    lines = _meaningful(stream)
    separator, first = _table(list(itertools.islice(lines, _MOST_HEADING_LINES)))
    rows = itertools.chain(first, lines)
    return ((line.number, cells) for line in rows if (cells := _cells(line, separator)))


def read_image_list(path: Path, dtype: Any = "float32") -> dict[int, tuple[np.ndarray, str]]:
    """A `.lst` file: the labels and the image's path, by key."""
    images: dict[int, tuple[np.ndarray, str]] = {}
    with _opened(path) as stream:
        for line, cells in _keyed_rows(stream):
            if len(cells) < 3:
                raise Unreadable(f"line {line} must hold a key, the labels and a path, with tabs between")
            key = int(_numbers(cells[:1], "int64", line, "the key")[0])
            if key in images:
                raise Unreadable(f"line {line} repeats the key {key}. Give each line its own")
            images[key] = _numbers(cells[1:-1], dtype, line, "label"), cells[-1].strip()
        _some(list(images))
    return images


def read_record_index(path: Path, key_type: Callable[[str], Any]) -> list[tuple[Any, int]]:
    """An `.idx` file: each line's key, and where its record starts. A key may come twice."""
    entries = []
    with _opened(path) as stream:
        for line, cells in _keyed_rows(stream):
            try:
                name, place = cells
                key, offset = key_type(name), int(place)
            except ValueError:
                found = _shown("\t".join(cells))
                raise Unreadable(f"line {line} is {found}, and not a key, a tab and an offset") from None
            if offset < 0 or offset % 4:
                raise Unreadable(f"line {line} has the offset {offset}, where no record can start")
            entries.append((key, offset))
    return entries
