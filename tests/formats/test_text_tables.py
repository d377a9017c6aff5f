"""Text files as people save them read like clean ones, or are refused with the file, line and cause."""

import itertools

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import MXNetError
from gluonjax._formats import text_tables as tables
from gluonjax._formats.decimals import bare_numbers

FORMATS = {
    "csv": (
        lambda path: tables.read_csv(path, 2, np.dtype("float32"), "data_shape").tolist(),
        ("x,y", "1,2.5", "-3,4e1"),
        [[1, 2.5], [-3, 40]],
    ),
    "libsvm": (
        lambda path: [each.tolist() for each in tables.read_libsvm(path, 3, "data_shape")],
        ("label features", "1 0:0.5 2:3", "-1 qid:4 1:2 # a remark"),
        [[1, -1], [0.5, 3, 2], [0, 2, 1], [2, 1]],
    ),
    "lst": (
        lambda path: {key: (*label, name) for key, (label, name) in tables.read_image_list(path).items()},
        ("key\tlabel\tpath", "7\t1.0\tmy cats/é,1.jpg", "3\t0\t2\tb.png"),
        {7: (1, "my cats/é,1.jpg"), 3: (0, 2, "b.png")},
    ),
    "idx": (
        lambda path: dict(tables.read_record_index(path, int)),
        ("key\toffset", "5\t0", "1\t24"),
        {5: 0, 1: 24},
    ),
}
SAVED = {
    "clean": "{1}\n{2}\n",
    "no last line break": "{1}\n{2}",
    "Windows": "\ufeff{1}\r\n{2}\r\n",
    "old Mac": "{1}\r{2}\r",
    "blank lines": "\n{1}\n \t\n\n{2}\n\n",
    "header": "\ufeff{0}\n{1}\n{2}\n",
    "comments": "# made by 1 script\n{1}\n#\n{2}\n",
    "trailing separators": "{1}{3}{3}\n{2}{3}\n",
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("kind", FORMATS)
def test_reads_like_a_clean_file(kind, saved, tmp_path):
    read, lines, expected = FORMATS[kind]
    (tmp_path / "f").write_bytes(SAVED[saved].format(*lines, "," if kind == "csv" else "\t").encode())
    assert read(tmp_path / "f") == expected


@pytest.mark.parametrize("title", ["Run of May 2024", "Results{0}{0}\n{0}{0}", '"Results, final"\nBy hand'])
@pytest.mark.parametrize("kind", ["csv", "lst", "idx"])
def test_titles_above_a_header_are_skipped(kind, title, tmp_path):
    read, lines, expected = FORMATS[kind]
    (tmp_path / "f").write_bytes("\n".join([title.format("," if kind == "csv" else "\t"), *lines]).encode())
    assert read(tmp_path / "f") == expected


@pytest.mark.parametrize(
    "text",
    [
        '"1";"2.5"\n-3; 40',
        "1\t2.5\n-3\t40",
        "1  2.5\n -3 40",
        '1, "2.5"\n-3, 40',
        "1,\t2.5\t\n-3,\t40",
        "Na;mass, in kg\n1;2.5\n-3;40",
    ],
)
def test_csv_takes_other_separators_and_quotes(text, tmp_path):
    read, _, expected = FORMATS["csv"]
    (tmp_path / "f").write_text(text)
    assert read(tmp_path / "f") == expected


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        ("csv", b"1,2\n\n3,x\n", "line 3: value 2 is 'x', which is not a number"),
        ("csv", b"1,2\n,4\n", "line 2: value 1 is empty"),
        ("csv", b"1,2\n3\n", "line 2 has 1 values, but data_shape asks for 2"),
        ("csv", b"#N/A,#N/A\n1,2\n", "line 1: value 1 is '#N/A'"),
        ("csv", b"x,y\nkg,m\n1,2\n", "line 2: value 1 is 'kg'.* start it with '# '"),
        ("csv", b"1,2\nx,y\n1,2\n", "line 2: value 1 is 'x'"),
        ("csv", b"1,2\n,\n5,6\n", "line 2 has only empty cells"),
        ("csv", b",\n5,6\n", "line 1 has only empty cells"),
        ("csv", b"x;y\n1;2\n;\n", "line 3 has only empty cells"),
        ("csv", b"1\t2\n\t\n5\t6\n", "line 2 has only empty cells"),
        ("csv", b"1;2\n3,4\n", "line 2: value is '3,4'.* one separator"),
        ("csv", b"1,2\n3 4\n", "line 2: value is '3 4'"),
        ("csv", b"nan;nan\n3,4\n", "line 1: value is 'nan;nan'"),
        ("csv", b'1,"\n2"\n', "line 1: unexpected end"),
        ("csv", b"1,5;2\n", "line 1: value 1 is '1,5'.* with a point"),
        ("csv", b"1,1e60\n", "line 1: value 2 is '1e60', which does not fit float32"),
        ("csv", b'1,"2\n', "line 1: unexpected end"),
        ("csv", "1,2\n".encode("utf-16"), "it is not UTF-8 text.* save it as UTF-8"),
        ("lst", b"0\t1\tcaf\xe9.jpg\n", "it is not UTF-8 text, near .*caf"),
        ("lst", b'0\t1\t"a.jpg\n1\t1\tb.jpg"\n', "line 1: unexpected end"),
        ("libsvm", b"#N/A 0:1\n1 0:1\n", "line 1: the label is '#N/A'"),
        ("libsvm", b"-\n1 0:1\n", "line 1: the label is '-'"),
        ("libsvm", b"1 1:1 0:1 1:2\n", "line 1 has column 1 twice"),
        ("csv", b"x,y\n", "it has no rows"),
        ("libsvm", b"1 0:1\n1 3:1\n", "line 2 has column 3, but data_shape allows 0 to 2"),
        ("libsvm", b"1 0:1 2\n", "line 1: '2' is not of the form column:value"),
        ("libsvm", b"0:1 2:1\n", "line 1 starts with '0:1'"),
        ("libsvm", b"1 0.5:1\n", "line 1: column is '0.5', which does not fit int64"),
        ("lst", b"0\ta.jpg\n", "line 1 must hold a key, the labels and a path"),
        ("lst", b"0\tcat\ta.jpg\n", "line 1: label is 'cat'"),
        ("lst", b"0\t1\ta.jpg\n0\t1\tb.jpg\n", "line 2 repeats the key 0"),
        ("idx", b"0\t0\n1\n", "line 2 is '1', and not a key, a tab and an offset"),
        ("idx", b"0\t7\n", "line 1 has the offset 7"),
    ],
)
def test_a_mistake_is_placed(kind, content, cause, tmp_path):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(MXNetError, match=f"bad': {cause}"):
        FORMATS[kind][0](tmp_path / "bad")


def test_integers_are_exact_and_may_end_in_a_point(tmp_path):
    (tmp_path / "f").write_text(f"{2**60 + 1},3.0\n")
    assert tables.read_csv(tmp_path / "f", 2, np.dtype("int64"), "").tolist() == [[2**60 + 1, 3]]
    with pytest.raises(MXNetError, match="does not fit int32"):
        tables.read_csv(tmp_path / "f", 2, np.dtype("int32"), "")


@pytest.mark.parametrize(
    "cell", ["-", "\u22121", "$5", "(1)", "?", "N/A", "<NA>", "#DIV/0!", r"\N", "missing", "TRUE", '""']
)
@pytest.mark.parametrize("line", [1, 2])
def test_a_row_that_is_no_number_is_not_taken_for_a_header(cell, line, tmp_path):
    rows = ["2", "3"]
    rows.insert(line - 1, cell)
    (tmp_path / "f").write_text("\n".join(rows), encoding="utf-8")
    with pytest.raises(MXNetError, match=f"line {line}"):
        tables.read_csv(tmp_path / "f", 1, np.dtype("float32"), "")


def test_one_column_may_have_a_header_but_no_more_words(tmp_path):
    (tmp_path / "f").write_text("label\nnan\n-inf\n3\n")
    np.testing.assert_array_equal(
        tables.read_csv(tmp_path / "f", 1, np.dtype("float32"), ""), [[np.nan], [-np.inf], [3]]
    )
    (tmp_path / "f").write_text("label\ncat\n3\n")
    with pytest.raises(MXNetError, match="line 2: value is 'cat'"):
        tables.read_csv(tmp_path / "f", 1, np.dtype("float32"), "")


def test_a_long_file_keeps_every_row_and_its_line_numbers(tmp_path):
    expected = np.arange(20_000).reshape(-1, 2)
    rows = [f'"{a}",{b}' if a == 10_000 else f"{a},{b}" for a, b in expected]
    (tmp_path / "f").write_text("\n\n".join(rows))
    np.testing.assert_array_equal(tables.read_csv(tmp_path / "f", 2, np.dtype("int32"), ""), expected)
    (tmp_path / "f").write_text("\n\n".join([*rows, "1,2.5"]))
    with pytest.raises(MXNetError, match=r"line 20001: value 2 is '2\.5', which does not fit int32"):
        tables.read_csv(tmp_path / "f", 2, np.dtype("int32"), "")


def test_the_columns_of_a_sparse_row_are_sorted(tmp_path):
    (tmp_path / "f").write_text("1 2:1 0:5\n")
    assert FORMATS["libsvm"][0](tmp_path / "f") == [[1], [5, 1], [0, 2], [2]]


def test_genfromtxt_skips_a_byte_order_mark(tmp_path):
    (tmp_path / "f").write_text("1,2\n", encoding="utf-8-sig")
    assert mx.np.genfromtxt(tmp_path / "f", delimiter=",").asnumpy().tolist() == [1, 2]


FILLER = 25
"""So many rows are more than the lines that may be a heading, so what follows is read in blocks."""
CELLS = [
    *("0", "-0", "+7", "007", "-0.000", "12345678", "123456789", "0.1", "-99999999.9999999", "2.675"),
    *("9007199254740991", "9007199254740993", "900719925474099.3", "0.30000000000000004", "1" * 30),
    *("5.", ".5", "-.5", "1e3", "-2.5E-3", "nan", "-inf", " 4", '"4"', "٣"),
]


@pytest.mark.parametrize("cell", CELLS)
def test_a_number_far_down_has_the_bits_that_python_gives_it(cell, tmp_path):
    (tmp_path / "f").write_text("1,2\n" * FILLER + f"{cell},3\n4,{cell}", "utf-8")
    found = tables.read_csv(tmp_path / "f", 2, np.dtype("float64"), "data_shape")[FILLER:]
    real = float(cell.strip('"'))
    assert found.tobytes() == np.array([[real, 3], [4, real]]).tobytes()


def test_bare_numbers_agree_with_python_on_every_short_text():
    for letters in itertools.chain(*(itertools.product("07.-+e,", repeat=n) for n in range(6))):
        text = "".join(letters)
        try:
            expected = np.array([float(cell) for cell in text.split(",")]).tobytes()
        except ValueError:
            expected = None
        found = bare_numbers(text + "\n")
        assert (found and found.values.tobytes()) == expected, text


@pytest.mark.parametrize("count", range(1, 19))
@pytest.mark.parametrize("others", [0, 60])
def test_bare_numbers_agree_with_python_wherever_the_point_is(count, others, rng):
    digits = "".join(rng.choice(list("0123456789"), count))
    bodies = [digits, *(f"{digits[:at]}.{digits[at:]}" for at in range(count + 1))]
    for body, sign in itertools.product(bodies, ["", "-", "+"]):
        cells = [sign + body, *["1"] * others, "2.5", body]
        assert bare_numbers(",".join(cells) + "\n").values.tolist() == list(map(float, cells))


@pytest.mark.parametrize("cell", ["1.34567890.2", "1234.6789.12", "12-45678901", "123456789+1", "1..2,3"])
def test_a_stray_mark_in_a_long_number_is_noticed(cell):
    assert bare_numbers(f"1.5,-2,{cell}\n") is None


@pytest.mark.parametrize("ending", ["\n", "\r\n", ",\n"])
def test_a_table_of_many_blocks(ending, rng, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_CHARACTERS_IN_A_BLOCK", 200)
    monkeypatch.setattr(tables, "_csv_row", None)  # no row needs the slow reader
    cells = [[f"{rng.randn() * 10 ** rng.randint(7):.{rng.randint(9)}f}" for _ in "abc"] for _ in range(300)]
    lines = [",".join(row) + ending for row in cells]
    lines[100:100] = ["\n", "# a remark\n"]
    (tmp_path / "f").write_bytes("".join(lines).encode())
    found = tables.read_csv(tmp_path / "f", 3, np.dtype("float64"), "data_shape")
    assert found.tolist() == [list(map(float, row)) for row in cells]


@pytest.mark.parametrize("ending", ["\n", " \n"])
def test_sparse_rows_of_many_blocks(ending, rng, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_CHARACTERS_IN_A_BLOCK", 200)
    rows = [{int(at): rng.randint(-9, 9) / 4 for at in rng.permutation(9)[: n % 5]} for n in range(200)]
    lines = [" ".join([f"{n:+}", *(f"{k}:{v}" for k, v in row.items())]) for n, row in enumerate(rows)]
    lines[100] += " # a remark"
    (tmp_path / "f").write_text(ending.join(lines))
    labels, values, columns, lengths = tables.read_libsvm(tmp_path / "f", 9, "data_shape")
    assert (labels.tolist(), lengths.tolist()) == (list(range(200)), list(map(len, rows)))
    assert list(zip(columns, values, strict=True)) == [pair for row in rows for pair in sorted(row.items())]


@pytest.mark.parametrize(
    ("kind", "line"),
    [
        *(
            ("csv", line)
            for line in ("1", "1,2,3", "1,2,3\n4", "1,,2", ",", "1;2", "1,2-3", "1.2.3,4", "1,1e99")
        ),
        *(("libsvm", line) for line in ("1 0:1 0:2", "1 1:1 0:1 1:2", "1 3:1", "1 -1:1", "1 0.5:1", "0:1")),
        *(("libsvm", line) for line in ("1 2", "1 0:1:2", "1 0:", "1 0:1,1:2", "1 0:1e99", "1 0:1 2")),
    ],
)
def test_a_bad_line_far_down_is_named(kind, line, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_CHARACTERS_IN_A_BLOCK", 50)
    read, (_, good, _), _ = FORMATS[kind]
    (tmp_path / "f").write_text("\n".join(["# a remark", *[good] * 50, "", *[good] * 50, line, good]))
    with pytest.raises(MXNetError, match=r"line 103\b"):
        read(tmp_path / "f")
