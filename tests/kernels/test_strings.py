"""String ops, against Python's own string functions and worked values."""

import base64

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import thaw
from tests.support.graphs import GraphBuilder, raises, run_op

SQUARE = [[b"a", b"b"], [b"c", b"d"]]
WORD = "añ€😀".encode()


def rows_of(indices, values, shape):
    rows = [[] for _ in range(shape[0])]
    for (row, column), value in zip(indices, values):
        assert column == len(rows[row])
        rows[row].append(value)
    assert shape[1] == max(map(len, rows))
    return rows


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "want"),
    [
        ("AsString", ([1.5, -np.inf],), {}, [b"1.500000", b"-inf"]),
        ("AsString", (np.float16(1.5),), {"precision": 2, "scientific": True}, b"1.50e+00"),
        ("AsString", (np.float64(1e20),), {}, b"100000000000000000000.000000"),
        ("AsString", (1 - 2j,), {"shortest": True}, b"(1,-2)"),
        ("AsString", (np.int8([-5, 7]),), {"width": 3, "fill": "0"}, [b"-05", b"007"]),
        ("AsString", (np.uint64(2**64 - 1),), {}, b"18446744073709551615"),
        ("AsString", ([True, False],), {}, [b"true", b"false"]),
        ("AsString", ([b"a", b"bcd"],), {"width": 2}, [b" a", b"bcd"]),
        ("StringToNumber", ([b" 2.5 ", b"0x10", b"1e99"],), {}, [2.5, 16, np.inf]),
        ("StringToNumber", (b"-9007199254740993",), {"out_type": np.int64}, -(2**53) - 1),
        ("StringToHashBucketFast", ([b"a", b"b", b"c", b"d"],), {"num_buckets": 10}, [9, 2, 2, 5]),
        ("StringJoin", ([SQUARE[0], b"x"],), {"separator": "-"}, [b"a-x", b"b-x"]),
        ("ReduceJoin", (SQUARE, 0), {}, [b"ac", b"bd"]),
        ("ReduceJoin", (SQUARE, -1), {"separator": ".", "keep_dims": True}, [[b"a.b"], [b"c.d"]]),
        ("ReduceJoin", (SQUARE, [0, 1]), {}, b"acbd"),
        ("ReduceJoin", (SQUARE, [1, 0]), {}, b"abcd"),
        ("ReduceJoin", (SQUARE, np.int32([])), {}, SQUARE),
        ("ReduceJoin", (np.empty((0, 2), object), 0), {}, [b"", b""]),
        ("StringLength", ([WORD, b""],), {}, [10, 0]),
        ("StringLength", (WORD,), {"unit": "UTF8_CHAR"}, 4),
        ("StringStrip", ([b" \t a b\n", b" "],), {}, [b"a b", b""]),
        ("StringLower", ("AÑ".encode(),), {}, "aÑ".encode()),
        ("StringUpper", ("añ".encode(),), {}, "Añ".encode()),
        ("Substr", (b"hello", [1, -2, 5], [2, 9, 1]), {}, [b"el", b"lo", b""]),
        ("Substr", (b"hello", 1, -1), {}, b"ello"),
        ("Substr", ([[b"ab"], [b"cd"]], [0, 1], [1, 1]), {}, SQUARE),
        ("Substr", (WORD, -3, 2), {"unit": "UTF8_CHAR"}, "ñ€".encode()),
        ("RegexFullMatch", ([b"ab", b"abc"], b"a."), {}, [True, False]),
        ("StaticRegexFullMatch", ([WORD],), {"pattern": ".{4}"}, [True]),
        ("RegexReplace", (b"a1b2", rb"(\d)", rb"<\1>"), {}, b"a<1>b<2>"),
        ("RegexReplace", (b"aa", b"a", b"b"), {"replace_global": False, "constants": True}, b"ba"),
        ("StaticRegexReplace", (b"ab",), {"pattern": "", "rewrite": "-"}, b"-a-b-"),
        ("StringFormat", ([1.1, [b'"']],), {"template": "%s, %s."}, rb'1.1, ["\""].'),
        ("StringFormat", ([np.arange(9)],), {}, b"[0 1 2 ... 6 7 8]"),
        ("StringFormat", ([np.arange(7)],), {"summarize": -1}, b"[0 1 2 3 4 5 6]"),
        ("StringFormat", ([np.eye(3)],), {"summarize": 1}, b"[[1 ... 0]\n ...\n [0 ... 1]]"),
    ],
)
def test_worked_values(op, inputs, attrs, want):
    got = run_op(op, *inputs, **attrs)
    assert (got if isinstance(got, bytes) else got.tolist()) == want


@pytest.mark.parametrize("text", ["Straße ﬁn ŉ", "ΟΔΟΣ Σ ΟΔΟΣ'Α", "İı ẞ ǅ", "ᾳ ᾈ", "plain"])
def test_unicode_case(text):
    for op, want in [("StringLower", text.lower()), ("StringUpper", text.upper())]:
        assert run_op(op, [text.encode()], encoding="utf-8")[0].decode() == want


@pytest.mark.parametrize("pad", [False, True])
def test_base64_round_trip(pad):
    raw = [b"\xfb\xff\xfe\x00"[:length] for length in range(5)]
    want = [base64.urlsafe_b64encode(each).rstrip(b"" if pad else b"=") for each in raw]
    assert run_op("EncodeBase64", raw, pad=pad).tolist() == want
    assert run_op("DecodeBase64", want).tolist() == raw


@pytest.mark.parametrize(
    ("delimiter", "skip_empty", "want"),
    [
        (b", ", True, [[b"a", b"b"], []]),
        (b", ", False, [[b"a", b"", b"b", b""], []]),
        (b"", True, [[b"a", b",", b" ", b"b", b","], []]),
    ],
)
def test_split_at_any_delimiter(delimiter, skip_empty, want):
    assert (
        rows_of(*run_op("StringSplit", [b"a, b,", b""], delimiter, skip_empty=skip_empty)) == want
    )


@pytest.mark.parametrize("separator", [b"", b"<>"])
@pytest.mark.parametrize("maxsplit", [-1, 1, 2])
def test_split_as_python_does(separator, maxsplit):
    texts = [b" a<>b \t c<><>d e", b"", b"<> x y"]
    got = run_op("StringSplitV2", texts, separator, maxsplit=maxsplit)
    assert rows_of(*got) == [text.split(separator or None, maxsplit) for text in texts]


@pytest.mark.parametrize(
    ("widths", "pad_width", "keep_short", "want"),
    [
        ([2], 0, False, ["a|b b|c", "", ""]),
        ([2], 0, True, ["a|b b|c", "", "d"]),
        ([1, 2], -1, False, ["a b c <|a a|b b|c c|>", "<|>", "d <|d d|>"]),
        ([5], 1, True, ["<|a|b|c|>", "", "<|d|>"]),
    ],
)
def test_ngrams(widths, pad_width, keep_short, want):
    attrs = {"separator": "|", "left_pad": "<", "right_pad": ">", "ngram_widths": widths}
    attrs |= {"pad_width": pad_width, "preserve_short_sequences": keep_short}
    ngrams, splits = run_op("StringNGrams", [b"a", b"b", b"c", b"d"], [0, 3, 3, 4], **attrs)
    assert [b" ".join(row).decode() for row in np.split(ngrams, splits[1:-1])] == want


@pytest.mark.parametrize("errors", ["replace", "ignore"])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("UTF-8", WORD),
        ("UTF-8", b"a\xe2\x82b\xc0\x80\xed\xa0\x80\xf4\x90\xf0\x9f\x98"),
        ("UTF-16-BE", "a😀".encode("utf-16-be") + b"\xd8\x00\x00a\xdc\x00\x00"),
        ("UTF-16", b"\xff\xfe" + "a😀".encode("utf-16-le")),
        ("UTF-32-LE", "a😀".encode("utf-32-le") + b"\xff\xff\xff\x7f"),
        ("latin1", b"a\xe9"),
        ("ASCII", b"a\xe9"),
    ],
)
def test_decode(encoding, text, errors):
    splits, values = run_op("UnicodeDecode", [b"", text], input_encoding=encoding, errors=errors)
    assert "".join(map(chr, values)) == text.decode(encoding, errors)
    assert_array_equal(splits, [0, 0, len(values)])


def test_decode_offsets_and_control_characters():
    attrs = {"replace_control_characters": True, "replacement_char": ord("?")}
    got = run_op("UnicodeDecodeWithOffsets", "ñ\na".encode(), input_encoding="UTF-8", **attrs)
    assert [part.tolist() for part in got] == [[0, 3], [*map(ord, "ñ?a")], [0, 2, 3]]


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16-BE", "UTF-32-BE"])
@pytest.mark.parametrize(("errors", "last"), [("replace", "\ufffdb"), ("ignore", "b")])
def test_encode(encoding, errors, last):
    values = [*map(ord, WORD.decode()), -1, ord("b")]
    got = run_op("UnicodeEncode", values, [0, 4, 4, 6], output_encoding=encoding, errors=errors)
    assert [text.decode(encoding) for text in got] == [WORD.decode(), "", last]


def test_print_forwards_and_stops_after_first_n(capfd):
    g = GraphBuilder()
    printed = g.op("Print", 7, [[1, 2], 3], message="seen ", first_n=2)
    session = g.session()
    assert [session.run(printed) for _ in range(3)] == [7, 7, 7]
    assert capfd.readouterr().err == "seen [1 2][3]\n" * 2


def test_print_v2_streams(capfd):
    run_op("PrintV2", b"out", output_stream="stdout", end="!")
    run_op("PrintV2", b"err")
    assert capfd.readouterr() == ("out!", "err\n")


def test_print_v2_writes_only_where_the_caller_allows(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    g = GraphBuilder()
    inside = g.op("PrintV2", b"line", output_stream=f"file://{folder}/log")
    outside = g.op("PrintV2", b"line", output_stream=f"file://{folder}/../log")
    (folder / "graph.pbtxt").write_text(g.text())
    graph = thaw.load(folder / "graph.pbtxt")
    with raises("PERMISSION_DENIED"):
        thaw.Session(graph).run(inside)
    session = thaw.Session(graph, allowed_paths=[folder])
    session.run(inside)
    session.run(inside)
    with raises("PERMISSION_DENIED"):
        session.run(outside)
    assert (folder / "log").read_text() == "line\nline\n"
    assert not (tmp_path / "log").exists()


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "message"),
    [
        ("AsString", (1,), {"precision": 2}, "do not apply to int32"),
        ("AsString", (1,), {"fill": "n"}, "fill must be"),
        ("AsString", (1.0,), {"scientific": True, "shortest": True}, "exclude"),
        ("StringToNumber", (b"1x",), {}, "cannot read '1x' as float32"),
        ("StringToNumber", (b"2147483648",), {"out_type": np.int32}, "as int32"),
        ("DecodeBase64", (b"a+b/",), {}, "not web-safe base64"),
        ("DecodeBase64", (b"abcde",), {}, "not web-safe base64"),
        ("StringJoin", ([[b"a"], SQUARE[0]],), {}, "one shape"),
        ("ReduceJoin", (SQUARE, [0, -2]), {}, "axis 0 twice"),
        ("StringLower", (b"a",), {"encoding": "latin1"}, "must be 'utf-8'"),
        ("Substr", (b"abc", -4, 1), {}, "pos -4 is outside 'abc'"),
        ("Substr", (WORD, 5, 1), {"unit": "UTF8_CHAR"}, "pos 5 is outside"),
        ("Substr", (b"abc", [0], 1), {}, "one shape"),
        ("RegexReplace", (b"a", b"(", b""), {}, r"pattern '\(' is invalid"),
        ("StaticRegexFullMatch", (b"a",), {"pattern": "["}, "is invalid"),
        ("StringSplit", (b"a", b" "), {}, "must be a vector"),
        ("StringSplit", ([b"a"], [b" "]), {}, "delimiter must be a scalar"),
        ("StringFormat", ([1, 2],), {}, "1 placeholder, but the node has 2 inputs"),
        ("PrintV2", (b"a",), {"output_stream": "tape"}, "'tape' is not stdout"),
        ("UnicodeDecode", (b"a",), {"input_encoding": "morse"}, "encoding 'morse'"),
        ("UnicodeDecode", (b"a\xff",), {"input_encoding": "utf8", "errors": "strict"}, "at byte 1"),
        ("UnicodeEncode", ([-1], [0, 1]), {"output_encoding": "UTF-8", "errors": "strict"}, "-1"),
        ("UnicodeEncode", ([65], [0, 2]), {"output_encoding": "UTF-8"}, "must end at"),
    ],
)
def test_refusals(op, inputs, attrs, message):
    with raises("INVALID_ARGUMENT", message):
        run_op(op, *inputs, **attrs)


@pytest.mark.parametrize(("unit", "step"), [("BYTE", 2), ("UTF8_CHAR", 1)])
def test_many_substrings_of_one_text_take_linear_time(unit, step):
    count = 200_000  # A copy of the text for each would be 80 GB.
    text = np.array("é".encode() * count, object)
    pieces = run_op("Substr", text, np.arange(count) * step, np.full(count, step), unit=unit)
    assert pieces.tolist() == ["é".encode()] * count
