import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from pairedrl.topics.dense import predict_topics


def stories(count, articles, seed=0):
    """Articles that draw two thirds of their words from their story's own vocabulary."""
    random = np.random.default_rng(seed)
    common = [f"common{number}" for number in range(200)]
    texts = [
        " ".join(
            [*random.choice([f"story{story}word{number}" for number in range(40)], 80), *random.choice(common, 40)]
        )
        for story in range(count)
        for _ in range(articles)
    ]
    return texts, np.repeat(np.arange(count), articles)


@pytest.fixture(params=["neighbours", "paper"])
def method(request):
    return request.param


def test_the_stories_and_their_number_are_found(method):
    texts, truth = stories(5, 8)
    assert adjusted_rand_score(truth, predict_topics(texts, method)) == 1


def test_reprints_do_not_part_an_article_from_its_story():
    texts, truth = stories(5, 8)
    reprints = [f"{texts[0]} Reprinted by paper{number}." for number in range(30)]
    assert adjusted_rand_score([*truth, *[0] * 30], predict_topics(texts + reprints)) == 1


def test_twenty_articles_on_one_story_stay_together(method):
    assert set(predict_topics(stories(1, 20)[0], method)) == {0}


def test_copies_and_tiny_vocabularies_are_one_topic(method):
    for texts in (["the same words again"] * 30, ["one", "two"], ["", "", "", ""], ["word"]):
        assert predict_topics(texts, method).tolist() == [0] * len(texts)
