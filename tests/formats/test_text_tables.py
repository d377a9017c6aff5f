"""Text files as people save them read like clean ones, or are refused with the file, line and cause."""

import numpy as np
import pytest

from gluonjax import MXNetError
from gluonjax._formats import text_tables as tables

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
        lambda path: tables.read_record_index(path, int),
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
    "trailing separators": "{1}{3}{3}\n{2}{3}\n{3}\n",
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("kind", FORMATS)
def test_reads_like_a_clean_file(kind, saved, tmp_path):
    read, lines, expected = FORMATS[kind]
    (tmp_path / "f").write_bytes(SAVED[saved].format(*lines, "," if kind == "csv" else "\t").encode())
    assert read(tmp_path / "f") == expected


@pytest.mark.parametrize(
    "text", ['"1";"2.5"\n-3; 40', "1\t2.5\n-3\t40", "1  2.5\n -3 40", '1, "2.5"\n-3, 40']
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
        ("csv", b"Title\nx,y\n1,2\n", "line 2: value 1 is 'x'"),
        ("csv", b"1,5;2\n", "line 1: value 1 is '1,5'.* with a point"),
        ("csv", b"1,1e60\n", "line 1: value 2 is '1e60', which does not fit float32"),
        ("csv", b'1,"2\n', "line 1: unexpected end"),
        ("csv", "1,2\n".encode("utf-16"), "line 1 .* save it as UTF-8"),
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
