"""Groups labelled documents into those that were labelled together: a sheet, or a gold topic."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate, groupby, pairwise

from pydantic import ValidationError

from pairedrl.errors import InputError, describe
from pairedrl.evaluation.labelled import read_labelled
from pairedrl.evaluation.sheets.sheet import Detail
from pairedrl.mentions.reader.folder import ReaderFolder
from pairedrl.schema import Document
from pairedrl.storage.hashing import fingerprint
from pairedrl.vocabulary import EVENT_ROLES

Stories = list[list[Document]]
_UNLINKED = 0.4


def _has_link(story: Sequence[Document]) -> bool:
    clusters = [name for each in story for name in {one.cluster for one in each.mentions or [] if one.cluster}]
    return len(set(clusters)) < len(clusters)


def has_details(story: Sequence[Document]) -> bool:
    return any("detail" in one.meta for each in story for one in each.mentions or [])


def _check_details(document: Document, file: str) -> None:
    for mention in (each for each in document.mentions or [] if "detail" in each.meta):
        where = f"{file}, document {document.id!r}, mention {mention.id!r}: its `detail`"
        try:
            detail = Detail.model_validate(mention.meta["detail"])
        except ValidationError as error:
            raise InputError(f"{where} is wrong: {describe(error)}") from error
        for start, end in (span for role in EVENT_ROLES for span in getattr(detail, role)):
            if not 0 <= start < end <= len(document.text):
                raise InputError(f"{where} has [{start}, {end}], which is no span of the text")


def read_stories(files: Sequence[str], warn: Callable[[list[str]], None], *, linked: bool = True) -> Stories:
    """Reads the documents that have an event mention. If `linked`, an event of each file must span two of them."""
    stories: Stories = []
    for file in files:
        documents, warnings = read_labelled(file)
        warn(warnings)
        by_topic = defaultdict(list)
        for each in documents:
            _check_details(each, file)
            if any(one.kind == "event" for one in each.mentions or []) and each.text.strip():
                if not (topic := each.gold_topic or each.topic):
                    raise InputError(
                        f"{file}, document {each.id!r}: has no `gold_topic`, which names its sheet or story"
                    )
                by_topic[topic].append(each)
        if linked and not any(_has_link(list(map(events_only, each))) for each in by_topic.values()):
            raise InputError(f"{file}: no `cluster` of events spans two documents of one `gold_topic`")
        stories += [by_topic[topic] for topic in sorted(by_topic)]
    return stories


def hold_out(stories: Stories, share: float) -> tuple[Stories, Stories]:
    """Returns the stories to learn from and those held out. These are evenly spaced, so that every sort has some.

    Of stories without a link fewer are held out, since the learnt score has no use for those.
    """
    totals = accumulate((1 if _has_link(each) else _UNLINKED for each in stories), initial=0.0)
    is_held = [int(after * share + 0.5) > int(before * share + 0.5) for before, after in pairwise(totals)]
    train, dev = ([each for each, held in zip(stories, is_held, strict=True) if held == side] for side in (False, True))
    if not (train and dev):
        raise InputError(
            f"--train: has {len(stories)} stories, too few to hold out {share:g} of them; label more sheets"
        )
    return train, dev


def name_of(story: Sequence[Document]) -> str:
    return fingerprint(sorted(each.id for each in story))


def _subtopic(document: Document) -> str:
    return document.gold_subtopic or ""


def unseen_by(reader: ReaderFolder, stories: Stories) -> Stories:
    """Drops the stories that taught the heads for events and details. A score fitted to them would be too trusting.

    It cuts the others by `gold_subtopic`, since `resolve` compares no look-alike stories either.
    """
    notes = (reader.info.training.get(head, {}) for head in ("events", "details"))
    learnt = {name for each in notes for name in each.get("learnt_from", "").split()}
    unseen = (sorted(each, key=_subtopic) for each in stories if name_of(each) not in learnt)
    return [list(part) for story in unseen for _, part in groupby(story, _subtopic)]


def events_only(document: Document) -> Document:
    return document.model_copy(update={"mentions": [each for each in document.mentions or [] if each.kind == "event"]})
