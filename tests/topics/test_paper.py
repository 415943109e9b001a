import numpy as np
from sklearn.metrics import adjusted_rand_score

from pairedrl.topics.paper import paper_topics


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


def test_the_stories_and_their_number_are_found():
    texts, truth = stories(5, 8)
    assert adjusted_rand_score(truth, paper_topics(texts)) == 1


def test_twenty_articles_on_one_story_stay_together():
    assert set(paper_topics(stories(1, 20)[0])) == {0}


def test_copies_and_tiny_vocabularies_are_one_topic():
    for texts in (["the same words again"] * 30, ["one", "two"], ["", "", "", ""], ["word"]):
        assert paper_topics(texts).tolist() == [0] * len(texts)
