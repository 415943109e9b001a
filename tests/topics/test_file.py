import pytest

from pairedrl.errors import InputError
from pairedrl.topics.file import read_topics_file


def read(folder, content):
    (folder / "topics.csv").write_text(content, "utf-8", newline="")
    return read_topics_file(str(folder / "topics.csv"))


@pytest.mark.parametrize(
    "content",
    [
        'a,"x, y"\nb, z \n',
        "a\tx, y\nb\tz\n",
        "Topics, 2009\r\n;\r\nTopic ID;Note;Doc-ID\r\nx, y;;a\r\nz;ok;b\r\n;;\r\n",
        'doc_id,"My\nnote",topic\na,, "x, y"\nb,,z\n',
    ],
)
def test_with_or_without_a_header(tmp_path, content):
    assert read(tmp_path, content) == {"a": "x, y", "b": "z"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [("id,topic\na\n", "line 2: expected a document id and a topic"), ("a,x\n\na,y\n", "line 3: .* already has")],
)
def test_a_bad_row_is_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"topics.csv, {cause}"):
        read(tmp_path, content)
