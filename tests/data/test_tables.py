from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from repcause_datasets.errors import DamagedData, InvalidInput
from repcause_datasets.readers import text_files
from repcause_datasets.readers.matrices import read_matrix
from repcause_datasets.readers.tables import read_table

VALUES = [[1.5, -2.25], [0.05, 4.0], [7.0, 8.125]]
SAVED_AS = {
    "plain": "1.5,-2.25\n0.05,4\n7,8.125",
    "header": "a,b\n1.5,-2.25\n0.05,4\n7,8.125\n",
    "windows": "\ufeffa,b\r\n1.5,-2.25\r\n0.05,4\r\n7,8.125\r\n",
    "tabs": "a\tb\n1.5\t-2.25\n0.05\t4\n7\t8.125\n",
    "decimal commas": "1,5;-2,25\n0,05;4\n7;8,125\n",
    "quoted decimal commas": 'a,b\n"1,5","-2,25"\n"0,05",4\n7,"8,125"\n',
    "aligned": "# made by me, today\n  1.5   -2.25\n 5e-2    4\n  7      8.125\n",
    "titles": "Run 3; final,\n,\na,b\n1.5,-2.25\n\n,\n0.05,4\n7,8.125\n",
    "title without header": "Embeddings of 2024\n1.5,-2.25\n0.05,4\n7,8.125\n",
    "pandas": ",0,1\n7,1.5,-2.25\n3,0.05,4.0\n5,7.0,8.125\n",
    "pandas without index": "0,1\n1.5,-2.25\n0.05,4.0\n7.0,8.125\n",
    "pandas with a named index": "id,0,1\nu,1.5,-2.25\nv,0.05,4.0\nw,7.0,8.125\n",
    "R": '"V1" "V2"\n"1" 1.5 -2.25\n"2" 0.05 4\n"3" 7 8.125\n',
    "id last": 'a,b,ID\n1.5,-2.25,"x, y"\n0.05,4,z\n7,8.125,w\n',
    "margins": ",1.5,-2.25,\n,0.05,4,\n,7,8.125,\n",
    "typed": "a, b\n1.5 , −2.25\n.05, +4\n7., 8.125\n",
}
FAULTS = {
    "a,b\n1,2.5\n3,oops\n": "line 3, column 'b': 'oops'",
    "oops,2.5\n3,4.5\n": "line 1, column 1: 'oops'",
    "1.5,2,7\n3,4.5\n5,6\n": "line 1, column 3",
    "1.5,oops\n3,4.5\n": "line 1, column 2: 'oops'",
    "1.5,2\n\n3,\n5,6\n": "line 3, column 2: the cell is empty",
    "1.5 2\nnan 4\n": "line 2, column 1: 'nan'",
    "1.5,2\n#DIV/0!,4\n": "line 2, column 1: '#DIV/0!'",
    "1.5,2\n3\n5,6\n": "line 2, column 2: this row has 1 cells",
    "1.5\n3,4\n5,6\n": "line 1, column 2: this row has 1 cells",
    'value\n""\n2.5\n': "line 2, column 'value': the cell is empty",
    "value\n~1.5\n2.5\n": "line 2, column 'value': '~1.5'",
    "1,5;2,5\n1.234;4,5\n": "line 2, column 1: '1.234'",
    "1,234\t5\n2,500\t6\n": "line 1, column 1: the comma in 1,234",
    "1,5\n2,25\n": "line 1: 1,5 could be one number or two",
    "0\t1\n2\t5\n1\t3\n": "line 1: 0, 1 could be a header",
    "id\n4\n9\n": "holds no numbers",
    "id,0,\n": "holds no",
    "\n\n": "is empty",
    "1,1.5\n2,0.5\n3,7\n": "may number the rows or be a measurement. Name the columns",
    "index,a\n1,1.5\n2,0.5\n": "add index if it is a measurement",
    "index,a\n1523,1.5\n871,0.5\n": "as in m.csv:a",
    "mass,a\n1.5 kg,1.5\n2 kg,0.5\n": "'1.5 kg' is not a finite number",
}


def saved(text):
    Path("m.csv").write_bytes(text.encode())
    return Path("m.csv")


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_matrix_as_people_save_it(form):
    assert read_matrix(saved(SAVED_AS[form])).tolist() == VALUES


@pytest.mark.parametrize(
    "text",
    ["1.5\n0.05\n7\n", "my value\n1.5\n0.05\n7\n", "0\n1.5\n0.05\n7.0\n", "v\n1,5\n0,05\n7\n"],
)
def test_one_column(text):
    assert read_matrix(saved(text)).tolist() == [[1.5], [0.05], [7.0]]


@pytest.mark.parametrize("text", FAULTS)
def test_a_fault_is_named_with_its_place(text):
    with pytest.raises(InvalidInput) as raised:
        read_matrix(saved(text))
    assert "m.csv" in str(raised.value)
    assert FAULTS[text] in str(raised.value)


@pytest.mark.parametrize("seed", range(12))
def test_what_numpy_and_pandas_write_comes_back_exactly(seed, monkeypatch):
    monkeypatch.setattr(text_files, "BATCH_CELLS", 100)
    rng, file = np.random.RandomState(seed), Path("m")
    values = rng.standard_normal((rng.randint(20, 300), 1 + seed % 4)) * 10.0 ** rng.randint(-8, 8)
    frame = pd.DataFrame(values)
    for write in (
        lambda: np.savetxt(file, values, header="a b"),
        lambda: frame.to_csv(file),
        lambda: frame.to_csv(file, index=False, sep="\t"),
        lambda: frame.to_csv(file, sep=";", decimal=","),
        lambda: frame.rename(columns=str, index=hex).to_parquet(file),
        lambda: pd.DataFrame({"id": frame.index.map(hex), "e": list(values)}).to_parquet(file),
    ):
        write()
        np.testing.assert_array_equal(read_matrix(file), values)


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ([[1.0, 2.0], [3.0], [5.0, 6.0]], "row 2, column 'e': this row has 1 values"),
        ([[1.0, 2.0], [3.0, 4.0], [5.0, None]], "row 3, column 'e': the cell is empty"),
        ([1.0, np.inf], "row 2, column 'e': 'inf'"),
        (pd.Series([], dtype=str), "holds no rows"),
        (["a", "b"], "row 1, column 'e': 'a' is not a finite number"),
    ],
)
def test_a_fault_in_parquet_is_named_with_its_place(column, cause):
    pd.DataFrame({"e": column}).to_parquet("m.parquet")
    with pytest.raises(InvalidInput, match=cause):
        read_matrix(Path("m.parquet"))


def test_files_that_are_no_table(monkeypatch):
    file = Path("m.csv")
    with pytest.raises(InvalidInput, match="missing"):
        read_matrix(file)
    file.write_bytes(b"\x7fELF\x02\x00\x00\x90")
    with pytest.raises(InvalidInput, match="neither Parquet nor CSV"):
        read_matrix(file)
    file.write_bytes(b"PAR1 and no more")
    with pytest.raises(DamagedData, match="Parquet"):
        read_matrix(file)
    monkeypatch.setattr(text_files, "MAX_CELLS", 5)
    with pytest.raises(InvalidInput, match="more than 5 values"):
        read_matrix(saved(SAVED_AS["plain"]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_as_excel_saves_it_keeps_its_letters(encoding):
    (file := Path("t.txt")).write_text("Größe\tcafé\r\n1.5\t2\r\n3\t4\r\n", encoding, newline="")
    assert list(read_table(file).cells) == ["Größe", "café"]
    assert read_matrix(file).tolist() == [[1.5, 2], [3, 4]]
