"""Plans which documents each step reads. That follows from the seed alone, and not from the number of workers."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from pairedrl.mentions.reader.folder import CorpusSettings, ReaderSettings
from pairedrl.schema import Document
from pairedrl.text.subwords import SubwordTokenizer
from pairedrl.training.reader.lessons import Lesson, lesson_of, mark, mark_all
from pairedrl.training.reader.variations import excerpt, recased

Group = tuple[Lesson, ...]
"""An example. Documents that may share clusters are read together, so that their vectors can be compared."""
_GROUP_SUBWORDS, _JOINED = 1000, 3


def crosses_documents(lessons: Sequence[Lesson]) -> bool:
    counts = Counter(cluster for lesson in lessons for cluster in set(lesson.clusters.tolist()))
    return max(counts.values(), default=0) > 1


def _has_room(group: Sequence[Lesson]) -> bool:
    """Tells whether a group takes another document. A sheet's article is long, but alone it teaches no vector much."""
    is_lone_article = len(group) == 1 and group[0].is_partly_labelled
    return is_lone_article or 0 < subwords_in(group) < _GROUP_SUBWORDS


class Course:
    """Holds the lessons of one corpus."""

    def __init__(self, documents: Sequence[Document], settings: CorpusSettings, tokenizer: SubwordTokenizer) -> None:
        self.settings, self._tokenizer = settings, tokenizer
        self._marked, self.conventions = mark_all(documents, tokenizer)
        self.lessons = [lesson_of(each, self.conventions, settings) for each in self._marked]
        self.crosses = crosses_documents(self.lessons)

    def _lesson(self, document: Document) -> Lesson | None:
        marked = mark(document, self._tokenizer)
        return marked and lesson_of(marked, self.conventions, self.settings)

    def _excerpts(self, order: random.Random, count: int) -> Iterator[Group]:
        """Draws excerpts. Where clusters cross documents, each joins some of a topic, to teach event links."""
        topics = defaultdict(list)
        for marked, whole in zip(self._marked, self.lessons, strict=True):
            if not whole.is_partly_labelled:  # An excerpt passes for a fully labelled document.
                topics[whole.topic].append(marked)
        for number in order.choices(range(len(self.lessons)), k=count):
            if self.lessons[number].is_partly_labelled:
                continue
            first, topic = self._marked[number], topics[self.lessons[number].topic]
            drawn = order.sample(topic, min(len(topic), _JOINED)) if self.crosses else []
            sources = [first, *(each for each in drawn if each is not first)][:_JOINED]
            if (lesson := self._lesson(excerpt(sources, order))) and len(lesson.kinds) > 1:
                yield (lesson,)

    def _endless(self, order: random.Random, fraction: float) -> Iterator[Group]:
        while True:
            groups: list[list[Lesson]] = []
            open_groups: dict[str | None, list[Lesson]] = defaultdict(list)
            for number in order.sample(range(len(self.lessons)), len(self.lessons)):
                changed = order.random() < fraction and self._lesson(recased(self._marked[number], order))
                lesson = changed or self.lessons[number]
                group = open_groups[lesson.topic]
                if not (self.crosses and _has_room(group)):
                    groups.append(group := [])
                    open_groups[lesson.topic] = group
                group.append(lesson)
            yield from map(tuple, order.sample(groups, len(groups)))

    def epochs(self, order: random.Random, recased_fraction: float) -> Iterator[list[Group]]:
        groups, documents = self._endless(order, recased_fraction), self.settings.passes * len(self.lessons)
        while True:
            taken, left = [], documents
            while left > 0:
                taken.append(next(groups))
                left -= len(taken[-1])
            yield [*taken, *self._excerpts(order, round(documents * self.settings.excerpts))]


def subwords_in(lessons: Sequence[Lesson]) -> int:
    return sum(len(lesson.layout.ids) for lesson in lessons)


def plan_epochs(courses: Sequence[Course], settings: ReaderSettings) -> list[list[list[Group]]]:
    """Returns the examples of each step of each epoch."""
    order, epochs = random.Random(settings.seed), []
    for parts in islice(zip(*(each.epochs(order, settings.recased) for each in courses), strict=True), settings.epochs):
        groups, size = [group for part in parts for group in part], settings.batch_subwords
        steps: list[list[Group]] = []
        for group in order.sample(groups, len(groups)):
            if size >= settings.batch_subwords:
                steps.append([])
                size = 0
            steps[-1].append(group)
            size += subwords_in(group)
        epochs.append(steps)
    return epochs
