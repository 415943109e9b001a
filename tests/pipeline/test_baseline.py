import json

from pairedrl import Resolver
from pairedrl.documents.validation import read_documents
from tests.builders import pairedrl


def test_lemma_is_within_a_point_of_the_published_figure_on_ecb_plus(public_data, tmp_path):
    assert pairedrl("convert", public_data / "ecbplus", tmp_path / "ecb").returncode == 0
    key, topics = tmp_path / "ecb" / "test.jsonl", str(public_data / "ecbplus" / "barhom_test_topics.csv")
    Resolver.load("lemma").resolve(read_documents(key), kind="event", topics_file=topics, out=tmp_path / "run")
    scores = json.loads(pairedrl("evaluate", key, tmp_path / "run", "--kind", "event", "--json").stdout)
    assert abs(100 * scores["conll_f1"] - 76.5) <= 1.0
