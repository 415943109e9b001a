"""Runs the reader's network over batches of documents, from arrays to arrays.

Each head runs once for a batch. The host has to choose three times between them: the anchors, the mentions, and
their candidates. So a batch is a generator that pauses wherever it would wait for the device, and several take turns.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pairedrl.model.candidates import earlier_mentions, worth_linking
from pairedrl.model.detail_head import Scene
from pairedrl.model.event_head import surroundings
from pairedrl.model.finding import (
    Limits,
    choose_anchors,
    choose_reaches,
    extents,
    is_entity,
    without_overlapping_events,
)
from pairedrl.model.grid import views
from pairedrl.model.linear import only_products_on_onednn
from pairedrl.model.name_mentions import anchors_with_names, extents_with_names
from pairedrl.model.name_tags import decode_names, name_hints
from pairedrl.model.precision import checked
from pairedrl.model.questions import questions_of
from pairedrl.model.reader import Anchors, Pairs, ReaderNetwork, Windows, Words
from pairedrl.model.reader_arrays import (
    CASE,
    ENTITY,
    EVENT,
    OF_ANYTHING,
    Anchored,
    Details,
    Questions,
    Scores,
    Text,
    Tokens,
)
from pairedrl.model.threads import map_on_cores
from pairedrl.model.transfer import BatchLimit, Download, upload
from pairedrl.vocabulary import ROLES

GPU_WINDOWS = 96
"""Those of a batch. They hold about 32,000 subwords, or 25 articles of 800 words."""
_PAIRS_A_WINDOW, CELLS_A_WINDOW = 8192, 4096
"""The most that the link head and the role head take at once. On a GPU, only a book exceeds them."""
_PAIRS_IN_CACHE, _PAIR_STEP = 2048, 256
_UNREAD = -12.0
"""A candidate that the link head does not read has this for both logits."""


def _by_document(download: Download, sizes: Iterable[int]) -> list[np.ndarray]:
    return views(download.wait(), np.fromiter(sizes, np.int64))


def name_inputs(texts: Sequence[Text]) -> list[Tensor]:
    """Returns what the name head takes besides the words: their hints, and whether each opens a sentence."""
    opens = [each.tokens.sentences[:, 0] == np.arange(len(each.traits)) for each in texts]
    return [torch.from_numpy(np.concatenate(each)) for each in (list(map(name_hints, texts)), opens)]


def _names(texts: Sequence[Text], tags: Download | None) -> Sequence[np.ndarray | None]:
    if tags is None:
        return [None] * len(texts)
    return list(map(decode_names, texts, map(checked, _by_document(tags, (len(each.traits) for each in texts)))))


def _anchors(text: Text, chances: np.ndarray, names: np.ndarray | None, limits: Limits) -> Anchored:
    checked(chances)
    if isinstance(text.mentions, Anchored):
        return text.mentions
    anchored = choose_anchors(text.traits[:, CASE], chances, limits, event_nouns=True)
    return anchored if names is None else anchors_with_names(anchored, names, text.traits[:, CASE], chances, limits)


def _mentions(
    text: Text, chances: np.ndarray, names: np.ndarray | None, anchored: Anchored, *edges: np.ndarray, limits: Limits
) -> tuple[Anchored, np.ndarray]:
    """Returns the anchors that give a mention, and their spans."""
    if isinstance(text.mentions, Anchored):
        return anchored, np.zeros((len(anchored.words), 2), np.int64)
    reaches = choose_reaches(anchored, *edges)
    if names is None:
        found = extents(text.mentions, text.tokens.sentences, anchored, reaches)
    else:
        is_added = ~is_entity(chances, limits, event_nouns=True)[anchored.words]
        found = extents_with_names(text.mentions, text.tokens.sentences, anchored, reaches, names, is_added)
    found = without_overlapping_events(found, chances[anchored.words, EVENT])
    rows = np.fromiter(found.values(), np.int64)
    spans, order = np.array(list(found), np.int64).reshape(-1, 3)[:, :2], rows.argsort()
    return Anchored(anchored.words[rows[order]], anchored.kinds[rows[order]]), spans[order]


def _with_events(anchored: Anchored, rows: np.ndarray) -> Anchored:
    return Anchored(
        np.append(anchored.words, anchored.words[rows]), np.append(anchored.kinds, np.full_like(rows, EVENT))
    )


def _with_unread(earlier: np.ndarray, read: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """Returns `Scores.links`, from the logits of the candidates that were read."""
    links = np.full((np.count_nonzero(earlier >= 0), 2), _UNREAD, np.float32)
    links[read[earlier >= 0]] = logits
    return links


def _details(questions: Sequence[Questions], chances: Sequence[Download]) -> list[tuple[Questions, Details]]:
    rows = [[len(each.events)] * 3 + [len(each.times), len(each.actors.askers)] for each in questions]
    columns = map(_by_document, chances, zip(*rows, strict=True))
    return list(zip(questions, map(Details, *columns), strict=True))


class BatchReader:
    """Reads on the network's device. A batch has whole documents, and a longer one than fits is read in pieces."""

    def __init__(self, network: ReaderNetwork, limits: Limits, *, windows: int = 0, quick: bool = False) -> None:
        """Sets the `windows` of a batch. A CPU has one by default, so that no document can change another's reading.

        In a `quick` reader, the link head reads only the likelier candidates.
        """
        self._quick = quick
        self.network, self._limits, self._device = network, limits, network.norm.weight.device
        self._limit = BatchLimit(windows or (1 if self._device.type == "cpu" else GPU_WINDOWS), "window of a document")

    def words(self, documents: Sequence[Tokens], *, tapped: bool) -> Words:
        """Runs the encoder, and returns the documents' words end to end."""
        batches = Windows.of(documents, self._limit.size)
        read = [self.network.read(each.to(self._device), tapped=tapped) for each in batches]
        return read[0] if len(read) == 1 else Words(*map(torch.cat, zip(*read, strict=True)))

    def _name_tags(self, words: Words, texts: Sequence[Text]) -> Download | None:
        head = self.network.names
        return Download(head(*words, *(upload(each, self._device) for each in name_inputs(texts)))) if head else None

    def anchors(self, words: Words, text: Text) -> Anchored:
        """Returns a document's anchors, before any of them is dropped for its span."""
        chances, [names] = self.network.anchor(words.states).sigmoid(), _names([text], self._name_tags(words, [text]))
        return _anchors(text, Download(chances).wait(), names, self._limits)

    def _worth_linking(self, text: Text, found: Anchored, earlier: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """Given mentions keep all their candidates, since nothing has told their pronouns from the others."""
        if not self._quick or isinstance(text.mentions, Anchored):
            return earlier >= 0
        return worth_linking(earlier, vectors, text.pronouns[found.words] > 0)

    def _links(self, words: Words, anchors: Anchors, pairs: Pairs) -> Tensor:
        """Returns the logits of the pairs. Both arguments are still on the host. Events may have their own head."""
        size = _PAIRS_A_WINDOW * self._limit.size if self._limit.size > 1 else _PAIRS_IN_CACHE
        network, logits = self.network, torch.empty(len(pairs.later), 2, device=self._device)
        for kind, head in (EVENT, (network.events or network).link), (ENTITY, network.link):
            mentions = anchors.kinds == kind
            rows, numbers = mentions[pairs.later].nonzero()[:, 0], mentions.cumsum(0) - 1
            ours = Pairs(numbers[pairs.earlier[rows]], numbers[pairs.later[rows]], pairs.traits[mentions]).to(
                self._device
            )
            sides = head.sides_of(words.states, anchors.among(mentions).to(self._device))
            # Pairs that nobody reads round their number up, so that a CPU's kernels meet few shapes.
            filled = (functional.pad(each, (0, -len(rows) % _PAIR_STEP)) for each in (ours.earlier, ours.later))
            pieces = zip(*(each.split(size) for each in filled), strict=True)
            found = torch.cat([head(sides, Pairs(earlier, later, ours.traits)) for earlier, later in pieces])
            logits[upload(rows, self._device)] = found[: len(rows)]
        return logits

    def _vectors(self, words: Words, anchors: Anchors) -> Tensor:
        """Returns a row for each of `anchors`, which are still on the host."""
        head, is_event = self.network.events, anchors.kinds == EVENT
        if not head or not is_event.any():
            return self.network.vector(words, anchors.to(self._device)).half()
        events, entities = (anchors.among(each).to(self._device) for each in (is_event, ~is_event))
        vectors = torch.cat([self.network.vector(words, entities), head.vectors(surroundings(words, events))])
        vectors = vectors[upload(is_event.argsort(stable=True).argsort(), self._device)]
        return vectors.half()

    def _roles(self, words: Words, anchors: Anchors, *, wanted: bool) -> Tensor:
        """Returns the rows of `Scores.roles`, for `anchors` that are still on the host."""
        roles = torch.zeros(len(anchors.words), len(ROLES), 3, device=self._device)
        if wanted and self.network.roles:
            events, cells = np.flatnonzero(anchors.kinds.numpy() == EVENT), CELLS_A_WINDOW * self._limit.size
            predicates, sentences = anchors.words.numpy()[events], anchors.sentences.numpy()[events]
            roles[upload(torch.from_numpy(events), self._device)] = self.network.roles.best_spans(
                words.layers, predicates, sentences, cells
            )
        return roles

    def _answers(self, words: Words, tokens: Sequence[Tokens], questions: Sequence[Questions]) -> list[Download]:
        """Returns the columns of `Details`, if anything is asked."""
        if not (questions and (head := self.network.details)):
            return []
        logits = head(words.layers, Scene.of(tokens, questions).to(self._device), CELLS_A_WINDOW * self._limit.size)
        return [Download(each.softmax(1)) for each in logits]

    def _steps(self, texts: Sequence[Text], *, roles: bool, details: bool) -> Iterator[list[Scores]]:
        """Yields an empty list at each pause, and at last the scores."""
        network, tokens = self.network, [each.tokens for each in texts]
        words = self.words(tokens, tapped=bool(roles or network.names or network.events or network.details))
        pending, tags = Download(network.anchor(words.states).sigmoid()), self._name_tags(words, texts)
        yield []
        names = _names(texts, tags)
        shaping = names if self._limits.entity <= 1 else [None] * len(texts)  # It may find only events.
        chances = _by_document(pending, (len(each.traits) for each in texts))
        anchored = [_anchors(*each, self._limits) for each in zip(texts, chances, shaping, strict=True)]
        anchors = Anchors.of(tokens, anchored).to(self._device)
        edges = [Download(head(words.states, anchors)) for head in (network.before, network.after)]
        yield []
        logits = [_by_document(side, (len(each.words) for each in anchored)) for side in edges]
        found, spans = zip(
            *map(partial(_mentions, limits=self._limits), texts, chances, shaping, anchored, *logits), strict=True
        )
        mentions = Anchors.of(tokens, found)
        types = Download(network.kind_of_thing(words.states[upload(mentions.words, self._device)]))
        # Only the chains, which are built later, tell whether an "it" is an event. So it is read as both kinds.
        pronouns = [
            np.flatnonzero((text.pronouns[each.words] == OF_ANYTHING) & (each.kinds == ENTITY))
            for text, each in zip(texts, found, strict=True)
        ]
        anchors = Anchors.of(tokens, both := list(map(_with_events, found, pronouns)))
        vectors = Download(self._vectors(words, anchors))
        fillers = Download(self._roles(words, anchors, wanted=roles))
        questions = list(map(questions_of, texts, both)) if details and network.details else []
        answers = self._answers(words, tokens, questions)
        yield []
        by_row = [_by_document(each, (len(one.words) for one in both)) for each in (vectors, fillers)]
        earlier = [earlier_mentions(text.traits, each) for text, each in zip(texts, found, strict=True)]
        read = list(map(self._worth_linking, texts, found, earlier, by_row[0]))
        traits = [text.traits[each.words] for text, each in zip(texts, found, strict=True)]
        pairs = Pairs.of(traits, [np.where(kept, each, -1) for kept, each in zip(read, earlier, strict=True)])
        links = Download(self._links(words, mentions, pairs))
        yield []
        linked = list(map(_with_unread, earlier, read, _by_document(links, map(np.count_nonzero, read))))
        by_mention = _by_document(types, map(len, spans)), earlier, linked, pronouns
        said = _details(questions, answers) if answers else [None] * len(texts)
        yield list(map(Scores, chances, found, spans, *by_mention, *by_row, names, said))

    def _in_turns(self, texts: Sequence[Text], **wanted: bool) -> list[Scores]:
        """Starts a batch in each turn, so that the device has work while the host takes the earlier ones a step on."""
        waiting, done = deque(range(len(texts))), dict[int, Scores]()
        running: list[tuple[list[int], int, Iterator[list[Scores]]]] = []
        while waiting or running:
            rows, windows = list[int](), 0
            while waiting and (not rows or windows + len(texts[waiting[0]].tokens.lengths) <= self._limit.size):
                rows.append(waiting.popleft())
                windows += len(texts[rows[-1]].tokens.lengths)
            if rows:
                running.insert(
                    0, (rows, min(windows, self._limit.size), self._steps([texts[row] for row in rows], **wanted))
                )
            turn, running = running, []
            for rows, windows, steps in turn:
                scores = self._limit.attempt(steps.__next__, windows, is_single=windows == 1)
                if scores is None:
                    waiting.extendleft(reversed(rows))
                elif scores:
                    done.update(zip(rows, scores, strict=True))
                else:
                    running.append((rows, windows, steps))
        return [done[row] for row in range(len(texts))]

    @torch.inference_mode()
    def read(self, texts: Sequence[Text], *, roles: bool = False, details: bool = True) -> list[Scores]:
        """Returns the scores of each document. The heads for `roles` and for `details` run only if they are wanted."""
        read = partial(self._in_turns, roles=roles, details=details)
        with only_products_on_onednn(self.network):
            if self._device.type != "cpu" or self._limit.size > 1:
                return read(texts)
            order = np.argsort([-len(each.tokens.ids) for each in texts])  # No core ends on a long one alone.
            scores = map_on_cores(read, [[texts[row]] for row in order])
        return [scores[row][0] for row in order.argsort()]
