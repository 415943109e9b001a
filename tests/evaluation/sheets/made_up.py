"""Random articles with random labels."""

import random
from collections import defaultdict

from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents
from pairedrl.evaluation.sheets.making import blank_sheet
from pairedrl.evaluation.sheets.sheet import STATUSES, Event, Sheet
from pairedrl.schema import Document, Mention
from pairedrl.vocabulary import RANKS

WORDS = ["raid", "Zoë", "🎉", "vote", "[7]", "état", "a\u2028b", "x\r\n", "said", "\n\n"]


def random_articles(order: random.Random, prefix="a"):
    articles = []
    for number in range(order.randint(2, 5)):
        text, mentions = "", []
        for word in ["raid", *order.choices(WORDS, k=order.randint(3, 25))]:
            if word.isalpha() and (not text or order.random() < 0.8):
                mentions.append(Mention(id=f"m{len(mentions)}", kind="event", start=len(text), end=len(text + word)))
            text += f"{word} "
        articles.append(Document(id=f"{prefix}{number}", text=text, mentions=mentions, meta={"date": "2020-03-04"}))
    return articles


def random_sheet(order: random.Random, name="s"):
    """Returns articles, their blank sheet and page, and the same sheet with labels."""
    articles = random_articles(order, name)
    blank, page = blank_sheet(name, articles, {})
    places, statuses = defaultdict(list), {status: [] for status in STATUSES}
    for number in range(len(blank.candidates)):
        places[order.choice([*range(6), "junk", "unsure", None, None, None])].append(number)
        statuses.get(order.choice([*STATUSES, None, None]), []).append(number)
    events = [
        Event(
            rank=order.choice(RANKS),
            date=order.choice([None, "2020", "2020-02", "2020-02-29"]),
            who=order.choice([None, "Zoë O'Neil-Smith"]),
            what="junk: 5 dead, they say",
            mentions=numbers,
        )
        for place, numbers in places.items()
        if isinstance(place, int)
    ]
    sheet = Sheet(
        **blank.model_dump(include={"sheet", "text_hashes", "candidates"}),
        events=[each for each in events if blank.is_shared(each)],
        single_article_events=[each for each in events if not blank.is_shared(each)],
        junk=places["junk"],
        unsure=places["unsure"],
        statuses=statuses,
    )
    return articles, blank, page, sheet


def demo_sheets(split="train"):
    """Returns the demo's documents as partly labelled ones, with a sheet for each story and only shared clusters."""
    documents = list(read_documents(DEMO / f"{split}.jsonl"))
    holders = defaultdict(set)
    for each in documents:
        for one in each.mentions:
            holders[one.cluster].add(each.id)

    def partly(document):
        events = [one for one in document.mentions if one.kind == "event"]
        mentions = [
            one if len(holders[one.cluster]) > 1 else one.model_copy(update={"cluster": None}) for one in events
        ]
        labels = {"gold_topic": document.gold_subtopic, "gold_subtopic": None, "partly_labelled": True}
        return document.model_copy(update=labels | {"mentions": mentions})

    return list(map(partly, documents))


def written(file, documents):
    file.write_text("".join(each.to_json() + "\n" for each in documents))
    return file
