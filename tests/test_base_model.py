"""`base` on a few raw articles: its paired encoder reads the reader's roles, with a budget and without."""

import pytest
from scipy.special import expit

from pairedrl import Resolver
from pairedrl.pairs.combined import Combined
from pairedrl.runs.run import Run
from tests.builders import marked, pairedrl_here

BASE = Resolver.load("base")
ARTICLES = [
    {"id": "a", "date": "2024-05-04", "text": "Police arrested Nora Ames in Brackwater on Friday."},
    {"id": "b", "date": "2024-05-04", "text": "Officers detained Nora Ames on Friday."},
    {"id": "c", "date": "2024-05-04", "text": "Customs officials arrested Pedro Salas in Lima on Monday."},
]


def arrests(result):
    rows = (row for row in result.mentions.to_pylist() if row["text"] in ("arrested", "detained"))
    return {f"{row['doc_id']}:{row['mention_id']}": row["cluster_id"] for row in rows}


@pytest.mark.parametrize("settings", [{}, {"candidates": "all"}, {"candidates": "all", "reader": "none"}], ids=str)
def test_it_links_by_the_roles_and_explain_shows_them(settings, tmp_path):
    result = BASE.resolve(ARTICLES, topics="none", out=tmp_path, **settings)
    (first, second, third), clusters = arrests(result), list(arrests(result).values())
    assert clusters[0] == clusters[1] != clusters[2]
    assert Run.open(tmp_path).manifest.scored.sentence_pairs >= 3
    same, other = result.explain(first, second), result.explain(first, third)
    assert same.scorer == "paired" and same.with_roles > 0.5 > other.with_roles
    roles = {each.role: each for each in same.roles}
    assert roles["arg1"].texts == ("Nora Ames", "Nora Ames")
    assert roles["arg1"].match > next(each.match for each in other.roles if each.role == "arg1")
    assert "Each role is removed alone" in pairedrl_here("explain", tmp_path, first, second).stdout


def test_match_and_add_read_the_roles_as_resolve_does():
    result = BASE.resolve([ARTICLES[0], ARTICLES[2]], topics="none")
    [matched] = (row["cluster_id"] for row in result.match(ARTICLES[1:2]).to_pylist() if row["text"] == "detained")
    first, second, third = arrests(result.add(ARTICLES[1:2])).values()
    assert sorted([first, second, third]).count(matched) == 2


def test_explain_gives_the_runs_own_score_for_given_entities_beside_a_raw_article(monkeypatch):
    used, blended = [], Combined.blended

    def record(self, *pairs):
        logits = blended(self, *pairs)
        used.extend(expit(logits) if self.kind == "entity" else [])
        return logits

    given = [marked("a", "The police [held] {the suspect}."), marked("b", "Officers [held] {the man}.")]
    with monkeypatch.context() as patch:
        patch.setattr(Combined, "blended", record)
        result = BASE.resolve([*given, ARTICLES[2]], topics="none")
    told = result.explain("a:m1", "b:m1")
    assert told.scorer == "paired" and any(each == pytest.approx(told.probability, abs=1e-4) for each in used)
