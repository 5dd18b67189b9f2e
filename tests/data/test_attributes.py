from pathlib import Path

import pandas as pd
import pytest

from repcause_datasets.errors import InvalidInput
from repcause_datasets.managing import loading

TABLE = {"image": ["a/1.jpg", "a/2.jpg"], "age": ["007", "9-Mar"], "place": ["NA", "São Tomé"]}


@pytest.fixture
def read(data):
    def run(text, *options):
        Path("t.csv").write_bytes(text.encode())
        data("import", "my-attributes", "t.csv", *options)
        return loading.load("my-attributes").to_dict("list")

    return run


@pytest.mark.parametrize(
    "text",
    [
        "file,age,place\na/1.jpg,007,NA\na/2.jpg,9-Mar,São Tomé\n",
        "\ufeffage;photo;place;\r\n007;a\\1.jpg;NA;\r\n;;;\r\n9-Mar;a\\2.jpg;São Tomé;\r\n",
        'Labels, 2024\n\nimage,age,place\n./a/1.jpg, 007 ,"NA"\nimage,age,place\n'
        "./a/2.jpg,9-Mar,Sa\u0303o\xa0Tome\u0301",
    ],
)
def test_a_table_as_people_save_it_stays_text(read, text):
    assert read(text) == TABLE


def test_parquet_and_a_row_counter(data):
    table = pd.DataFrame(
        {"path": ["1.png", "2.png", "3.png"], "a": [3, 4, 3], "b": ["u", None, "v"]}
    )
    table.to_parquet("t.parquet")
    table.to_csv("t.csv")
    note = "Leaving out the column '1': it only counts the rows.\n"
    from_parquet = data("import", "my-attributes", "t.parquet")
    assert data("import", "my-attributes", "t.csv") == note + from_parquet
    assert loading.load("my-attributes").iloc[1].tolist() == ["2.png", "4", ""]


def test_columns_and_codes_can_be_named(read):
    names = ["image=2", "identity=1", "age=3", "age:0=young", "hat=4"]
    found = read("p,1.jpg,0,no\nq,2.jpg,1,no\n", *(f"--map={name}" for name in names))
    assert found == {
        "image": ["1.jpg", "2.jpg"],
        "identity": ["p", "q"],
        "age": ["young", "1"],
        "hat": ["no", "no"],
    }


def test_classes_that_differ_only_in_case_are_pointed_out(data):
    Path("t.csv").write_text("image,a,b\n1.jpg,Male,u\n2.jpg,male,v\n")
    assert "both 'Male' and 'male'" in data("import", "my-attributes", "t.csv")


def test_every_spelling_stays_and_all_that_look_alike_are_pointed_out(data):
    spellings = ["Male", "male", "cat", "cat.", "caf\u00e9", "cafe\u0301", "NA"]
    images = [f"{number}.jpg" for number in range(6)]
    table = pd.DataFrame({"image": [*images, "Total"], "dose": range(7), "a": spellings})
    table.to_csv("t.csv", index=False)
    said = data("import", "my-attributes", "t.csv")
    assert "both 'Male' and 'male'; both 'cat' and 'cat.', which stay" in said
    assert r"both 'café' and 'cafe\u0301', which print the same" in said
    assert "'Total', which looks like no image" in said
    found = loading.load("my-attributes")
    assert found["a"].tolist() == [*spellings[:5], "caf\u00e9", "NA"]
    assert found["dose"].tolist() == list("0123456")


def test_celeba_with_its_identities(read):
    Path("identity_CelebA.txt").write_text("000002.jpg 17\n000001.jpg 2880\n")
    text = "2\n5_o_Clock_Shadow Smiling Young \n000001.jpg -1  1  1\n000002.jpg  1 -1  1\n"
    assert read(text) == {
        "image": ["000001.jpg", "000002.jpg"],
        "identity": ["2880", "17"],
        "5_o_Clock_Shadow": ["no", "yes"],
        "Smiling": ["yes", "no"],
        "Young": ["yes", "yes"],
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,a,b\n1.jpg,u,v\n1.jpg,u,w\n", "1.jpg more than once"),
        ("image,a,b\n1.jpg,u,v\n,u,w\n", "row 2 of the data names no image"),
        ("image,a,b\n,u,w\n1.jpg,u,v\n", "row 1 of the data names no image"),
        ("image,a,b\n1.jpg,u,v\n2.jpg,u\n3.jpg,u,v\n", "line 3, column 3"),
        ("image,a,a\n1.jpg,u,v\n", "two columns named 'a'"),
        ("image,a\n1.jpg,u\n", "needs two attributes"),
        ("key,a,b\nk,u,v\n", "--map image=COLUMN"),
        ("image,a,b\n", "no rows"),
    ],
)
def test_a_table_that_cannot_be_used(read, text, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(text)


def test_fairface(data, outside_data):
    file = outside_data / "fairface/fairface_label_val.csv"
    options = "--pair", "race", "gender", "--train", 1000, "--test", 500
    data("build", "fairface-splits", "--attributes", file, *options)
    table = loading.load("fairface-attributes")
    assert table.shape == (10_954, 5)
    assert {"9-Mar", "19-Oct"} < set(table["age"])
    assert len(loading.load("fairface-splits")) == 24 * 1500


def test_a_class_can_be_left_out_and_a_mistyped_one_is_refused(read):
    text = "image,a,b\n1.jpg,cat,x\n2.jpg,dog,y\n"
    assert read(text, "--map", "a:cat=")["a"] == ["", "dog"]
    with pytest.raises(InvalidInput, match="Did you mean 'cat'"):
        read(text, "--map", "a:cta=dog")
