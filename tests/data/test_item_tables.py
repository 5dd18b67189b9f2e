"""Row i of a table of items is its row i, with each cell as it was written."""

from pathlib import Path

import pandas as pd
import pytest

from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.item_tables import item_column, read_items

TEXTS = [
    *("2020-01-01", "", "text", "  padded ", "NA", "007", '"', ",", '"Open', 'a 12"', "# tag"),
    *("two\nlines", "two\r\n\r\nparagraphs", "a\tb; c|d, e", "a\u2028b", "long " * 40_000),
]
WRITERS = {
    "t.csv": lambda table, file: table.to_csv(file, index=False),
    "indexed.csv": pd.DataFrame.to_csv,
    "t.tsv": lambda table, file: table.to_csv(file, sep="\t", index=False),
    "windows.csv": lambda table, file: table.to_csv(file, sep=";", lineterminator="\r\n"),
    "t.jsonl": lambda table, file: table.to_json(file, orient="records", lines=True),
    "t.parquet": pd.DataFrame.to_parquet,
}


def read(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return item_column(read_items(Path(name)).cells, "text", None).tolist()


@pytest.mark.parametrize("file", WRITERS)
@pytest.mark.parametrize("name", ["text", "review"])
@pytest.mark.parametrize("others", [{}, {"label": "x"}])
def test_every_text_comes_back_as_it_was(file, name, others):
    texts = TEXTS if name == "text" else ["review" if t == "text" else t for t in TEXTS]
    if file == "t.tsv" and not others:  # there, a cell of several lines is ambiguous
        texts = [text for text in texts if "\n" not in text]
    WRITERS[file](pd.DataFrame({name: texts, **others}), file)
    assert read_items(Path(file)).cells[name].tolist() == texts


@pytest.mark.parametrize("options", [{}, {"sep": "\t"}, {"sep": ";"}, {"index": False}])
def test_texts_come_through_as_they_are(tmp_path, options):
    texts = ["a small dog", "# a puppy, very young", "the rate of income tax"]
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "t.csv", **options)
    assert read_items(tmp_path / "t.csv").cells["text"].tolist() == texts


@pytest.mark.parametrize(
    ("header", "end", "texts"),
    [
        ("review text", "", ["good, really", "bad, sadly", "so, so, so", "fine, yes"]),
        ("text", "", ["good, really", "bad, sadly", "fine, yes"]),
        ("text", "", ['"Good" is the word', '"half a quote', 'a 5" screen']),
        ("text\tlabel", "\tpos", ['"Good" is the word', "plain", '"half a quote', 'a 5" screen']),
    ],
)
def test_texts_that_were_joined_by_hand_are_neither_cut_nor_merged(tmp_path, header, end, texts):
    (tmp_path / "t.txt").write_text("\n".join([header, *(text + end for text in texts)]))
    assert read_items(tmp_path / "t.txt").cells.iloc[:, 0].tolist() == texts


@pytest.mark.parametrize("file", ["t.csv", "t.tsv"])
@pytest.mark.parametrize("name", ["review", "my review"])
@pytest.mark.parametrize("texts", [["a, b", "c, d"], ["a; b", "c; d"], ["a b"], ["# a", "text"]])
def test_the_wanted_column_shows_the_header(file, name, texts):
    WRITERS[file](pd.DataFrame({name: texts}), file)
    assert read_items(Path(file), name).cells.to_dict("list") == {name: texts}


def test_the_header_of_a_joined_list_of_files_is_no_file(capsys):
    Path("t.csv").write_text("image,n\na.png,1\nimage,n\nb.png,2\n")
    assert read_items(Path("t.csv")).cells["image"].tolist() == ["a.png", "b.png"]
    assert "line 3 of t.csv, as it repeats the header" in capsys.readouterr().err


def test_json_keeps_dates_and_numbers_as_written():
    assert read("t.jsonl", '{"text": "2020-01-01"}\n' * 2) == ["2020-01-01"] * 2
    assert read("t.jsonl", '{"text": 1.50, "emb": [1]}\n\n{"text": "a"}') == ["1.50", "a"]


@pytest.mark.parametrize(
    ("name", "content", "texts", "note"),
    [
        ("t.csv", 'id, text\n1, a b\n2, "c, d"\n', ["a b", "c, d"], ""),
        ("t.txt", '"text"\t"n"\n"1"\t"a b"\t5\n"2"\t"c"\t6\n', ["a b", "c"], ""),
        ("t.txt", '"text"\n"1" "a b"\n"2" "c\td"\n', ["a b", "c\td"], ""),
        ("t.txt", '"n" "text"\n"1" 5 "a, b"\n"2" 6 "c, d"\n', ["a, b", "c, d"], ""),
        ("t.csv", 'id,text\n1, "a, b"\n2,c\n', ["a, b", "c"], ""),
        ("t.csv", 'text,"n, m"\n a,1\n b,2\n', [" a", " b"], ""),
        ("t.csv", 'text,n\nmy key,"a, b",1\nkey,c,2\n', ["a, b", "c"], ""),
        ("t.csv", 'My report\n""\ntext\na b\nc\n\n\n', ["a b", "c"], "as it is a title"),
        ("t.csv", "text\na b\n\nc\n", ["a b", "c"], "line 3 of t.csv, as its cells are empty"),
        ("t.csv", "text,n\na b,1\n,\nc,2\n", ["a b", "c"], "line 3 of t.csv, as its cells"),
        ("t.csv", "text,n\na,1\ntext,n\n", ["a", "text"], "Line 3 of t.csv repeats the header"),
        ("t.tsv", 'n\ttext\n1\t"a\n2\tb\n', ['"a', "b"], "line 2: a quotation mark"),
        ("t.csv", 'n,text\n1,"a\n2,12"\n', ["a\n2,12"], "line 2: a quotation mark opens"),
        ("t.csv", "text\ncafé\n".encode("cp1252"), ["café"], "as windows-1252"),
        ("t.jsonl", '{"text": "é"}'.encode("utf-16"), ["é"], ""),
        ("t.csv", "text\né\n".encode("utf-8-sig"), ["é"], ""),
    ],
)
def test_whatever_is_skipped_or_guessed_is_said(capsys, name, content, texts, note):
    assert read(name, content) == texts
    said = capsys.readouterr().err
    assert note in said if note else not said


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", 'text\na b\n""\nc d\n', "Row 2 of the data, on line 3, has nothing"),
        ("t.tsv", 'n\ttext\n1\t"a\n2\tb\n3\t12"\n4\tc\n', "line 2: a quotation mark .* line 4"),
        ("t.tsv", 'text\tn\nz\t0\n"a\t1\nb\t2\n12"\t3\n', "line 3: a quotation mark .* line 5"),
        ("t.tsv", 'n\ttext\t\n1\t"a\t\n2\n3\t12"\t\n', "line 2: a quotation mark .* line 4"),
        ("t.txt", 'text\n"a\nb\n12"\n', "line 2: a quotation mark .* line 4"),
        ("t.csv", "text,n\ngood, really,1\nbad, sadly,2\n", "line 1: the header has 2 names"),
        ("t.csv", "id,text\n1,good, really\n2,bad, sadly\n", "line 1: the header has 2 names"),
        ("t.csv", "text\na b\n  \nc d\n", "Row 2 of the data, on line 3, has nothing"),
        ("t.txt", '"n" "text"\n"1" 5 "a \\"b\\""\n', "line 2: a quotation mark .* write.csv"),
        ("t.csv", "text,n\na,1\nb, c,2\nd,3\n", "line 3, column 3"),
        ("t.csv", "text\na\rb\nc\n", "line 2: a carriage return"),
        ("t.csv", "my text\na b\nc d\n", "header names 'my text'"),
        ("t.jsonl", '{"text": "a"}\n\n{"text": ["b"]}', "on line 3, has a list"),
        ("t.jsonl", '{"text": "a"}\n{}', "on line 2, has nothing"),
        ("t.jsonl", '{"text": "a"}\n{"text": "b",}', "line 2 is not JSON"),
        ("t.csv", "text\né\n".encode() + b"caf\xe9\n", "line 3: a byte is not UTF-8"),
        ("t.csv", "text\n鸟\n".encode("utf-8-sig") + b"\x81\n", "line 3: a byte is not UTF-8"),
        ("t.csv", 'text\n"a, b"\n"half" a quote\n', "line 3: .* Those of line 2 do"),
        ("t.jsonl", '["a"]', "line 1 is no JSON object"),
        ("t.jsonl", r'{"text": "\ud83d"}', "line 1 holds half a character"),
        ("t.parquet", pd.DataFrame({"text": [["a"]]}).to_parquet(), "Row 1 of the data has a list"),
    ],
    ids=range(21),
)
def test_a_row_that_is_unclear_is_refused_with_its_line(name, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(name, content)


def test_spaces_separate_columns_that_hold_no_texts():
    Path("t.txt").write_text("texture colour\nrough red\n")
    assert read_items(Path("t.txt")).cells.to_dict("list") == {
        "texture": ["rough"],
        "colour": ["red"],
    }


def test_a_files_name_loses_its_padding():
    Path("t.csv").write_text("a\\1.png ,x\n b.png,y\n")
    found = item_column(read_items(Path("t.csv")).cells, "image", None)
    assert found.tolist() == ["a/1.png", "b.png"]
