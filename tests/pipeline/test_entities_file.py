"""A table of entities is the same in every format, and a faulty row is named."""

import gzip
import json
import random

import pandas as pd
import pyarrow as pa
import pytest

from pairedrl.errors import InputError
from pairedrl.pipeline.entities_file import read_entities

ROWS = [
    {"id": "007", "name": "Zoë Ames", "type": "person", "aliases": ["Zo Ames", "Ames"]},
    {"id": "12", "name": "Acme, Inc.", "type": "organization", "aliases": []},
    {"id": "x", "name": "Port Ellery", "type": None, "aliases": ["Ellery"]},
]
FRAME = pd.DataFrame(ROWS)
FLAT = FRAME.assign(aliases=FRAME.aliases.map("|".join))
TYPED = """Our clients

 Name ;Owner;ID;ALIASES;Type
Port Ellery;me;x;Ellery|;

Acme, Inc.;;12;-;Company
 Zoë  Ames ;;007; Zo Ames | Ames;PERSON
;;;;
"""
WRITERS = {
    "excel.csv": lambda file: FLAT.to_csv(file, index=False, encoding="utf-8-sig", lineterminator="\r\n"),
    "typed.csv": lambda file: file.write_text(TYPED),
    "lists.csv": FRAME.to_csv,
    "unicode.txt": lambda file: FLAT.to_csv(file, index=False, sep="\t", encoding="utf-16"),
    "packed.tsv.gz": lambda file: file.write_bytes(gzip.compress(FLAT.to_csv(sep="\t").encode())),
    "book.xlsx": lambda file: FLAT.to_excel(file, index=False),
    "lists.parquet": FRAME.to_parquet,
    "lines.jsonl": lambda file: file.write_text("\n\n".join(map(json.dumps, ROWS))),
    "array.json": lambda file: FLAT.to_json(file, orient="records"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_table(name, tmp_path):
    WRITERS[name](tmp_path / name)
    table, expected = read_entities(tmp_path / name), read_entities(ROWS)
    assert table.keyed == expected.keyed and table.record.fingerprint == expected.record.fingerprint
    assert set(table.keyed["known_id"].to_pylist()) == {"007", "12", "x"} and table.record.rows == 3


def test_frames_and_arrow_tables_do_too_and_a_number_is_an_id():
    assert all(read_entities(each).keyed == read_entities(ROWS).keyed for each in (FRAME, FLAT, pa.table(FRAME)))
    assert read_entities(pd.DataFrame({"id": [7, None], "name": ["Acme", None]})).keyed["known_id"].to_pylist() == ["7"]


@pytest.mark.parametrize("seed", range(20))
def test_random_tables_keep_each_id_and_name_however_they_are_saved(seed, tmp_path):
    draw = random.Random(seed)
    words = ["Zoë", "Ames", "O'Neil", '"Big"', "A&B", "Łódź", "Пётр", "3M", "St.", "name", "#1"]
    forms = draw.choice([["{}"], ["{}", "00{}", "{}.0", "{}.10", 'a,"{}"', "é;{}"]])
    ids = [draw.choice(forms).format(number) for number in range(1, draw.randint(2, 9))] + ["99"]
    names = {id: [" ".join(draw.choices(words, k=draw.randint(1, 3))) for _ in range(draw.randint(1, 3))] for id in ids}
    between = draw.choice(["|", " | ", "; ", "\n"])
    rows = [
        {"id": int(id) if len(forms) == 1 else id, "name": name, "aliases": between.join(aliases), "note": "x"}
        for id, (name, *aliases) in names.items()
    ]
    rows += [{}] * draw.randint(0, 1)  # With a blank row, pandas makes floats of whole numbers.
    frame = pd.DataFrame(draw.sample(rows, len(rows)), columns=draw.sample(list(rows[0]), 4))
    saving = {"sep": draw.choice(",;\t"), "encoding": draw.choice(["utf-8", "utf-8-sig", "utf-16"])}
    frame.rename(columns=draw.choice([str, str.title])).to_csv(tmp_path / "t.csv", index=False, **saving)
    for keyed in (read_entities(tmp_path / "t.csv").keyed, read_entities(frame).keyed):
        read = {row["known_id"]: row["names"].split("\n") for row in keyed.to_pylist()}
        assert read == {id: list(dict.fromkeys(own)) for id, own in names.items()}


def test_it_is_read_from_a_bucket(root):
    (root / "table.csv").write_bytes(FLAT.to_csv().encode())
    assert read_entities((root / "table.csv").uri).record.rows == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,name\n1,Acme\n,Halvex\n", "t.csv, line 3: 'Halvex' has no id"),
        ("id,name\n1, \n", "t.csv, line 2: the row '1' has no name"),
        ("id,name\n1,Acme\n\n1,Halvex\n", "t.csv, line 4: repeats the id '1' of .*t.csv, line 2"),
        ("id,name,type\n1,Acme,firm\n", "t.csv, line 2: the type of '1' must be person, .* not 'firm'"),
        ("id,name\n1,???\n", r"t.csv, line 2: the name '\?\?\?' of '1' has no letter"),
        ("id,name\n", "t.csv: has no row of entities"),
        ("", "t.csv: has no row of entities"),
        ("id,name\n1,Acme, Inc.\n", "t.csv, line 2: has 3 cells"),
        ("key,name\n1,Acme\n", "t.csv: no header row has a column 'id'; it needs id and name, and has 'key', 'name'"),
    ],
)
def test_a_fault_is_named_with_its_row(text, cause, tmp_path):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_entities(tmp_path / "t.csv")
