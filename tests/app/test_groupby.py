"""cleave groupby on files as people save them, and the library's results against exact sums."""

import csv
import ctypes as c
import io
import math
import subprocess
from pathlib import Path

import numpy as np
import pytest
from compare import assert_same
from libcleave import View

COLUMNS = ("--key", "Stock Name", "--mean", "Clôture")
ROWS = [
    ["Day", "Stock Name", "Clôture"],
    ["1", "a,b", "1250.5"],
    ["1", "Zoë", "2.125"],
    ["2", "a,b", "-0.25"],
    ["2", "Zoë", ""],
    ["3", "none", "NaN"],
    ["3", "", "7"],
    ["3", "Zoë", "1e1"],
]
ANSWER = 'Stock Name,Clôture\n"a,b",625.125\nZoë,6.0625\nnone,nan\n'


def saved(rows=ROWS, delimiter=",", ending="\n", quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting).writerows(rows)
    return text.getvalue()


SEMICOLONS = saved(delimiter=";").replace(".", ",")
VARIANTS = {
    "bom": saved().encode("utf-8-sig"),
    "utf-16": saved(delimiter="\t", ending="\r\n").encode("utf-16"),
    "utf-16 without a mark": saved().encode("utf-16-be"),
    "utf-32": saved().encode("utf-32"),
    "windows-1252": SEMICOLONS.encode("cp1252"),
    "crlf": saved(ending="\r\n"),
    "cr": saved(ending="\r"),
    "no final newline": saved().rstrip(),
    "quotes": saved(quoting=csv.QUOTE_ALL),
    "decimal commas": SEMICOLONS,
    "thousands": SEMICOLONS.replace("1250", "1.250").replace("-", "\N{MINUS SIGN}"),
    "thin spaces": SEMICOLONS.replace("1250", "1\N{NARROW NO-BREAK SPACE}250"),
    "pipes": saved(delimiter="|"),
    "blank rows": "\n,,\n" + saved().replace("\n", "\n\n , ,\n"),
    "title": 'sep=,\nPrices; "May", by Stock Name\nClôture\n\n' + saved(),
    "names": saved([["day", " STOCK_NAME ", "CLÔTURE\N{NO-BREAK SPACE}"], *ROWS[1:]]),
    "padding": saved([[f" {cell} " for cell in row] for row in ROWS]),
    "trailing delimiters": saved([ROWS[0], *([*row, ""] for row in ROWS[1:])]),
    "other cells": saved().replace("\n2,", '\n5" disk,').replace("\n3,", '\n"x\n""y""",'),
}


def write(command, content):
    path = command.folder / "data.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def means(command, content, *options):
    output = command("groupby", write(command, content), "--key", "k", "--mean", "v", *options)
    return {key: float(mean) for key, mean in list(csv.reader(io.StringIO(output)))[1:]}


@pytest.mark.parametrize("parts", [1, 3, 11])
def test_any_devices_and_parts(cleave, parts):
    assert cleave("groupby", write(cleave, saved()), *COLUMNS, "--parts", parts) == ANSWER


def test_generated_rows_under_a_budget(cleave):
    assert "match" in cleave("groupby", "--size", 5000, "--device-memory", "64K", "--repeat", 1)


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_clean_answer(cleave_host, variant):
    assert cleave_host("groupby", write(cleave_host, VARIANTS[variant]), *COLUMNS) == ANSWER


@pytest.mark.parametrize(
    ("name", "codec", "key"),
    [
        ("shift_jis", "shift_jis", "表ポ"),  # whose second bytes are a backslash and a pipe
        ("KOI8-R", "koi8-r", "Щит"),
        ("latin1", "latin-1", "Ã©"),  # which would pass for UTF-8
        ("utf-8", "utf-8-sig", "é"),
        ("UTF-16", "utf-16", "😀"),
        ("UTF-32BE", "utf-32-be", "é"),
        ("ISO-2022-JP", "iso2022_jp", "東京"),
        ("CP1255", "cp1255", "שלום"),  # whose last letter iconv holds back
        ("IBM037", "cp037", "é"),
    ],
)
def test_a_named_encoding(cleave_host, name, codec, key):
    content = ('"v"|k\n' + f"1|{key}\n" * 20_000 + f"20002|{key}").encode(codec)
    assert means(cleave_host, content, "--encoding", name) == {key: 2}


def test_bytes_without_text_are_not_the_end(cleave_host):
    content = b"k,v\na,1\n" + b"\x1b(B" * 50_000 + b"a,3\n"
    assert means(cleave_host, content, "--encoding", "ISO-2022-JP") == {"a": 2}


def test_a_named_encoding_is_not_guessed_around(cleave_host):
    arguments = ["groupby", write(cleave_host, b"k,v\n\xe9,1\n"), "--key", "k", "--mean", "v"]
    cleave_host.fails(*arguments, "--encoding", "utf-8", says="not valid utf-8 at byte 4")
    for name in ["klingon", ""]:
        cleave_host.fails(*arguments, "--encoding", name, status=2, says="unknown encoding")


def test_without_an_encoding_each_cell_decides(cleave_host):
    content = b"k,v,note\n\xe9,1,\x81\n\xc3\xa9,3,\n"
    assert means(cleave_host, content) == {"é": 2}


MISSING = [
    *["NA", "<NA>", "N/A", "n/a", "NULL", "null", "None", "NaN", "-nan", "NaT", " na ", '"NA"'],
    *["#N/A", "#N/A N/A", "#NA", "#NV", "#N/D", "#N/B", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"],
]


def test_the_usual_words_for_a_missing_value(cleave_host):
    content = "k;v\na;1,5\n" + "".join(f"a;{word}\n" for word in MISSING) + "a;2,5\n"
    assert means(cleave_host, content) == {"a": 2}


def test_more_words_for_a_missing_value(cleave_host):
    cells = ["1", "?", "No data", "\N{EM DASH}", "NA", "-999", "-999,00", "-9.9", "-9,9", "0", "5"]
    content = "k;v\n" + "".join(f"a;{cell}\n" for cell in cells)
    words = "-999,?, no data ,,\N{EM DASH},-9.9"
    assert means(cleave_host, content, "--missing", words) == {"a": 2}


def test_keys_are_never_missing_values(cleave_host):
    found = means(cleave_host, "k,v\nNA,1\nNone,2\n?,3\nNA,NA\n", "--missing", "?")
    assert found == {"NA": 1, "None": 2, "?": 3}


def test_the_penguins(cleave_host, samples):
    columns = ["--key", "species", "--mean", "bill_length_mm"]
    rows = list(csv.reader(cleave_host("groupby", samples / "penguins.csv", *columns).splitlines()))
    assert (rows[1][0], round(float(rows[1][1]), 6)) == ("Adelie", 38.791391)


def test_a_pipe_longer_than_any_buffer(cleave_host):
    text = "k,v\r\n" + "😀x,1\r\nb,3\r\n" * 150_000 + "b,oops\r\n"
    arguments = ["groupby", "/dev/stdin", "--key", "k", "--mean", "v"]
    done = cleave_host.run(*arguments, input=text.encode("utf-16"), text=False)
    assert b"line 300002, column 2: 'oops' is not a number" in done.stderr
    done = cleave_host.run(*arguments, input=text[:-8].encode("utf-16"), text=False)
    assert done.stdout.decode() == "k,v\n😀x,1\nb,3\n"


@pytest.mark.parametrize(
    ("content", "options", "mean"),
    [
        ("k,v\na,1.234\n", [], 1.234),
        ("k;v\na;1,234\n", [], 1.234),
        ("k;v\na;1.234\nb;0,5\n", [], 1234),
        ("k;v\na;1.234\nb;0.5\n", [], 1.234),
        ("k;v\na;1.234e3\n", [], 1234),
        ("k;v\na;1.234\n", ["--decimal", "comma"], 1234),
        ('k,v\na,"-1,234"\n', ["--decimal", "comma"], -1.234),
        ('k,v\na,"12,34,567.5"\n', [], 1234567.5),
        ("k,v\na,1'234.5\n", [], 1234.5),
        ("k,v\na,-inf\n", [], -math.inf),
        ("k,v,V\na,1,2\n", [], 1),
        ("k,v,x;k;v\nb,1,x;a;2\n", ["--delimiter", "semicolon"], 2),
    ],
)
def test_numbers_and_choices(cleave_host, content, options, mean):
    assert means(cleave_host, content, *options)["a"] == mean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header row"),
        ("Title\nk;w;x\na;1;2\n", "line 2: no column is named 'v': k, w, x"),
        ("k,V,x, V\n", "line 1, column 4: both this column and column 2"),
        ("k,v,x;k;v\n", "line 1, column 1: the header fits two delimiters"),
        ('k,v\n"a\nb",1\n\nc,12 kg\n', "line 5, column 2: '12 kg' is not a number"),
        ("k,v\na,0x10\n", "line 2, column 2: '0x10' is not a number"),
        ("k,v\na,1.2.3\n", "'1.2.3' is not a number"),
        ("k,v\na,NAB\n", "'NAB' is not a number; if it stands for none, name it with --missing"),
        ("k,v\na,#DIV/0!\n", "'#DIV/0!' is not a number"),
        (b"k,v\n\x81,1\n", "line 2, column 1: its encoding is unknown; name it with --encoding"),
        ("k,v\na,1e999\n", "too large"),
        ("k;v\na;7\nb;1.234\n", "line 3, column 2: '1.234' may have three decimals"),
        ("k;v\na;1,5\nb;2.5\n", "line 3, column 2: '2.5' does not fit the decimal comma of line 2"),
        ("k,v\na,1,5\n", "line 2, column 3: the row goes on"),
        ("k,v\na,1\nb\n", "line 3, column 2: the row ends"),
        ('k,v\na,"1\n', "line 2, column 2: the quote that opens here is not closed"),
        ('k,v\n"a,1\n"b",2\n', "line 2, column 1: the quote that opens here is not closed"),
        ("k,v\nabcdefgh\0,1\n", "line 2, column 1: the cell holds a zero byte"),
        (b"PK\3\4k,v\n", "workbook"),
        ("k,v\na,1\n".encode("utf-16")[:-1], "not valid UTF-16LE"),
    ],
)
def test_faults_are_named_with_their_place(cleave_host, content, message):
    path = write(cleave_host, content)
    cleave_host.fails("groupby", path, "--key", "k", "--mean", "v", says=message)


@pytest.mark.parametrize(
    ("rows", "groups", "warning"),
    [
        ("MSFT,1\nb,2\nmsft,4", 3, "'MSFT' and 'msft' look alike but are separate groups\n"),
        ("Zoë,1\nZoe\N{COMBINING DIAERESIS},2", 2, "look alike"),
        ("A,1\n\N{FULLWIDTH LATIN CAPITAL LETTER A},2", 2, "look alike"),
        ("Щит,1\nщит,2", 2, "look alike"),
        (
            "x y,1\nInc,2\nInc.,4\nxy,8",
            4,
            "'Inc' and 'Inc.' look alike but are separate groups, and",
        ),
        ("a,0.1\nb,0.2\nb,\na,4\nSumme,4.3", 3, "'Summe', is the sum of those above"),
        (",1\n,2", 0, "no row below the header has a key"),
    ],
)
def test_doubtful_files_get_their_literal_answer_and_a_warning(cleave_host, rows, groups, warning):
    path = write(cleave_host, f"k,v\n{rows}\n")
    done = cleave_host.run("groupby", path, "--key", "k", "--mean", "v")
    assert done.returncode == 0 and len(done.stdout.splitlines()) == 1 + groups
    assert done.stderr.count("\n") == 1 and warning in done.stderr


def test_ordinary_files_get_no_warning(cleave_host):
    assert len(means(cleave_host, "k,v\n東京,1\n大阪,2\n1.5,3\n15,4\n東京,10\n")) == 4


def test_usage(cleave_host):
    cleave_host.fails("groupby", "absent.csv", *COLUMNS, says="absent.csv: No such file")
    cleave_host.fails("groupby", "absent.csv", "--key", "k", status=2, says="--mean")


def test_keys_stay_text(cleave_host):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", '=f("a";"b")', "-inf"]
    plain = ["-5", "+1.5", "007", 'say "hi"', "two\nlines", "a;=1"]
    found = means(cleave_host, saved([["k", "v"], *([key, 1] for key in formulas + plain)]))
    assert list(found) == [f"'{key}" for key in formulas] + plain


def test_memory_grows_with_the_two_columns_only(cleave_host):
    words = cleave_host.words("groupby", "/dev/stdin", "--key", "k", "--mean", "v")
    four_megabytes = f"a,{'x' * 4000},1\n".encode() * 1000
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def peak_kib_after(text):
            process.stdin.write(text)
            status = Path(f"/proc/{process.pid}/status").read_text()
            return int(status.split("VmHWM:")[1].split()[0])

        early = peak_kib_after(b"k,note,v\n" + four_megabytes)
        assert peak_kib_after(four_megabytes * 6) < early + 8000
        assert process.communicate()[0] == b"k,v\na,1\n"


def test_cudfs_sample(cleave, samples):
    output = cleave("groupby", samples / "4stock_5day.csv", "--key", "company", "--mean", "close")
    rows = [f"{key} {float(mean):.10g}" for key, mean in list(csv.reader(output.splitlines()))[1:]]
    assert rows == ["MSFT 229.4119995", "GOOG 2052.242017", "AMZN 2999.566016", "AAPL 120.211998"]


class Grouping(c.Structure):
    _fields_ = (("size", c.c_size_t), ("keys", View), ("groups", c.c_int64))


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "u8", "f2", "f4", "f8"])
def test_the_library_against_numpy_and_exact_sums(runtime, rng, dtype):
    keys = rng.permutation(np.arange(600) % 7).reshape(20, 30)
    if dtype[0] == "f":
        values = rng.normal(size=keys.shape) * 2.0 ** rng.integers(-12, 8, keys.shape)
    else:
        values = rng.integers(0, 2 if dtype == "?" else 2**64, keys.shape, "u8")
    values = values.astype(dtype)
    by = Grouping(c.sizeof(Grouping), runtime.array(keys, parts=2), 7)
    view = runtime.array(values, tile=(8, 7))
    groups = [values[keys == key] for key in range(7)]
    exact = np.array([math.fsum(group.astype("f8")) for group in groups])
    sums = np.array([group.sum() for group in groups])
    expected = {
        1: exact.astype(dtype) if dtype[0] == "f" else sums,
        3: [group.min() for group in groups],
        4: [group.max() for group in groups],
        5: (exact / np.bincount(keys.ravel())).astype(values.mean().dtype),
    }
    for reduction, result in expected.items():
        found = runtime.output("groupby", view, reduction, c.byref(by), None)
        assert_same(runtime.numpy(found), result)
