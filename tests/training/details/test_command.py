"""`train-details` on a tiny reader, and a run that uses what it wrote."""

import json
import random
import re

import pytest

from pairedrl import Resolver
from pairedrl.mentions.reader.folder import ReaderFolder
from tests.builders import pairedrl_here
from tests.tiny import write_tiny_stories

SENTENCES = [
    ("{Police} [arrested] the {mayor} on Monday.", "happened", "2024-03-04", ("agent", "patient")),
    ("The {team} is to [hit] the {port} on Monday.", "planned", "2024-03-11", ("agent", "place")),
    ("A {firm} was [bought] by the {city}.", "not_happened", None, ("patient", "agent")),
]


def document(number, sentences):
    text, mentions = "", []
    for marked, status, date, roles in sentences:
        spans = {"{": [], "[": []}
        for at, found in enumerate(re.finditer(r"[\[{]\w+.", marked)):
            spans[found[0][0]].append([len(text) + found.start() - 2 * at, len(text) + found.end() - 2 * at - 2])
        detail = {"status": status, "date": date} | {role: [span] for role, span in zip(roles, spans["{"], strict=True)}
        listed = [("event", spans["["][0], {"detail": detail}), *(("entity", span, {}) for span in spans["{"])]
        for kind, (start, end), meta in listed:
            mentions.append({"id": f"m{len(mentions)}", "kind": kind, "start": start, "end": end, "meta": meta})
        text += re.sub(r"[][{}]", "", marked) + " "
    return {"id": str(number), "text": text, "mentions": mentions, "date": "2024-03-06", "gold_topic": str(number)}


@pytest.fixture(scope="module")
def taught(random_reader, tmp_path_factory):
    folder, draw = tmp_path_factory.mktemp("details"), random.Random(0)
    rows = [json.dumps(document(number, draw.sample(SENTENCES, 3))) for number in range(24)]
    (file := folder / "train.jsonl").write_text("\n".join(rows))
    options = [f"--set={each}" for each in ("epochs=12", "width=32", "layers=1", "learning_rate=0.01", "documents=3")]
    done = pairedrl_here(
        "train-details", "--reader", random_reader.name, "--train", file, "--out", folder / "out", *options
    )
    assert done.returncode == 0, done.stderr
    return ReaderFolder.open(folder / "out")


def test_only_the_head_for_details_is_new_and_it_learns(taught, random_reader):
    before, after = (each.load_model().state_dict() for each in (random_reader, taught))
    assert all(after[name].equal(before[name]) for name in before) and taught.info.format == 2
    assert {name.split(".")[0] for name in after.keys() - before.keys()} == {"details"}
    assert min(taught.info.training["details"]["dev"][-1].values()) > 0.95


def test_a_run_gives_given_mentions_what_it_learnt(taught):
    given = document(0, SENTENCES) | {"date": "2020-01-01"}
    result = Resolver.load("small").resolve([given], reader=taught.name, thresholds={"event": 0.99, "entity": 0.99})
    events = {row["label"]: row for row in result.events.to_pylist()}
    assert {label: (row["status"], row["date"], sorted(row["roles"])) for label, row in events.items()} == {
        "arrested": ("happened", "2019-12-30", ["agent", "patient"]),
        "hit": ("planned", "2020-01-06", ["agent"]),
        "bought": ("not_happened", None, ["agent", "patient"]),
    }


def test_documents_without_details_are_refused(random_reader, tmp_path):
    file = write_tiny_stories(tmp_path / "train.jsonl")
    done = pairedrl_here("train-details", "--reader", random_reader.name, "--train", file, "--out", tmp_path / "out")
    assert done.returncode and "a `detail`" in done.stderr


@pytest.mark.parametrize(
    ("detail", "cause"), [(None, "is wrong"), ({"date": "7 March"}, "YYYY-MM-DD"), ({"agent": [[0, 999]]}, "no span")]
)
def test_a_wrong_detail_is_refused_with_its_place(random_reader, tmp_path, detail, cause):
    row = document(0, SENTENCES)
    row["mentions"][0]["meta"]["detail"] = detail
    (file := tmp_path / "train.jsonl").write_text(json.dumps(row))
    done = pairedrl_here("train-details", "--reader", random_reader.name, "--train", file, "--out", tmp_path / "out")
    assert done.returncode and cause in done.stderr and "document '0', mention 'm0'" in done.stderr
