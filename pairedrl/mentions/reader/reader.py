"""Reads documents, each by itself, so that no other document can change its reading."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from pairedrl.documents.formats.markup import blank_tags
from pairedrl.errors import ModelError
from pairedrl.mentions.reader.anchors import Anchored, anchor_given, pronouns_among
from pairedrl.mentions.reader.chains import Chains
from pairedrl.mentions.reader.event_nouns import fold_into_events
from pairedrl.mentions.reader.finding import choose_anchors, choose_reaches, extents, without_overlapping_events
from pairedrl.mentions.reader.folder import ReaderFolder
from pairedrl.mentions.reader.layout import WINDOW, Layout
from pairedrl.mentions.reader.one_pass import Pass
from pairedrl.mentions.reader.roles import role_candidates, with_arguments
from pairedrl.model.folders.loaded import kept, visible_device
from pairedrl.model.linear import only_products_on_onednn
from pairedrl.model.precision import ready_on_cpu
from pairedrl.model.reader import EVENT
from pairedrl.model.threads import map_on_cores
from pairedrl.schema import Document, Mention
from pairedrl.text.sentences import sentences_of
from pairedrl.text.spans import spans_outside
from pairedrl.vocabulary import KINDS, Kind, Span


class Reading(NamedTuple):
    """The arrays have a row for each of the document's mentions."""

    document: Document
    chains: np.ndarray
    """The row of the first mention of its chain."""
    antecedents: np.ndarray
    """The row of the earlier member that it was linked to, or -1."""
    scores: np.ndarray
    """How sure that link is, from 0 to 1; nan without one."""
    pronouns: np.ndarray
    vectors: np.ndarray


class _Linked(NamedTuple):
    mentions: list[Mention]
    rows: np.ndarray
    """For each of them, its row in the other two."""
    anchored: Anchored
    chains: Chains


class Reader:
    def __init__(self, folder: ReaderFolder, device: torch.device, precision: str = "fp32") -> None:
        """On a GPU it reads in fp32, whatever the `precision`."""
        self.network, self._tokenizer, self.info = folder.load_model().to(device), folder.load_tokenizer(), folder.info
        self._template = [special for special, _ in self._tokenizer.template(1)]
        self._on_cpu = device.type == "cpu"
        if self._on_cpu:
            ready_on_cpu(self.network, precision, WINDOW)

    def _find(self, text: str, read: Pass, thresholds: np.ndarray, event_nouns: bool) -> _Linked:
        chances = read.chances()
        anchored = choose_anchors(read.layout, chances, self.info.finding, self.info.kinds, event_nouns=True)
        found = extents(text, read.layout, anchored, *choose_reaches(anchored, *read.edges(anchored)))
        found = without_overlapping_events(found, chances[anchored.words, EVENT])
        spans = sorted(found, key=found.__getitem__)
        anchored = Anchored(*(column[[found[each] for each in spans]] for column in anchored))
        chains = read.chains(anchored, thresholds)
        if not event_nouns:
            pronouns = pronouns_among(read.layout, anchored.words, [each.start for each in spans])
            kept, anchored, chains = fold_into_events(anchored, chains, pronouns)
            spans = [spans[row]._replace(kind=KINDS[kind]) for row, kind in zip(kept, anchored.kinds, strict=True)]
        rows = sorted(range(len(spans)), key=lambda row: (spans[row].start, -spans[row].end, spans[row].kind))
        mentions = [Mention(id=f"m{number}", **spans[row]._asdict()) for number, row in enumerate(rows, 1)]
        return _Linked(mentions, np.array(rows, np.int64), anchored, chains)

    def _with_arguments(self, read: Pass, mentions: list[Mention], anchors: np.ndarray) -> list[Mention]:
        if not (self.network.roles and self.info.roles):
            raise ModelError("this reader has no head for arguments; `pairedrl train-roles --reader` adds one")
        events = [place for place, each in enumerate(mentions) if each.kind == "event"]
        found = role_candidates(self.network.roles, read.layout, read.layers, anchors[events])
        candidates = dict(zip(events, found, strict=True))
        return with_arguments(mentions, read.layout.sentences[anchors], candidates, self.info.roles.threshold)

    def _without_words(self, document: Document) -> Reading:
        count = len(mentions := document.mentions or [])
        vectors = np.zeros((count, self.network.vector.direct.out_features), np.float16)
        links = np.arange(count, dtype=np.int32), np.full(count, -1, np.int32), np.full(count, np.nan, np.float32)
        return Reading(document.model_copy(update={"mentions": mentions}), *links, np.zeros(count, bool), vectors)

    def _read(
        self, document: Document, ignored: list[Span], thresholds: np.ndarray, event_nouns: bool, roles: bool
    ) -> Reading:
        text, sentences = blank_tags(document.text), sentences_of(document)
        if document.mentions is None:
            document = document.model_copy(update={"sentences": sentences})
            sentences = spans_outside(text, sentences, ignored)
        layout = Layout.of(text, sentences, self._tokenizer)
        if not len(layout) or document.mentions == []:
            return self._without_words(document)
        read = Pass(self.network, layout, self._template, roles=roles)
        if document.mentions is None:
            mentions, rows, anchored, chains = self._find(document.text, read, thresholds, event_nouns)
        else:
            anchored, order = anchor_given(text, layout, document.mentions)
            mentions, rows, chains = document.mentions, order.argsort(), read.chains(anchored, thresholds)
        places, types = rows.argsort().astype(np.int32), read.types(anchored)
        typed = [
            one.model_copy(update={"type": one.type or types[row]}) for one, row in zip(mentions, rows, strict=True)
        ]
        if roles:
            typed = self._with_arguments(read, typed, anchored.words[rows])
        return Reading(
            document.model_copy(update={"mentions": typed}),
            places[chains.firsts][rows],
            np.where(chains.antecedents < 0, -1, places[chains.antecedents])[rows],
            chains.scores[rows],
            pronouns_among(layout, anchored.words[rows], [each.start for each in mentions]),
            read.vectors(anchored)[rows],
        )

    @torch.inference_mode()
    def read(
        self,
        documents: Sequence[Document],
        boilerplate: Mapping[str, list[Span]] = {},
        thresholds: Mapping[Kind, float] = {},
        event_nouns: bool = False,
        roles: bool = False,
    ) -> list[Reading]:
        """Given mentions stay as they are, but for a missing type. None is looked for in a document's boilerplate.

        With `roles`, every event gets its arguments anew.
        """
        cuts = np.array([{**self.info.thresholds, **thresholds}[kind] for kind in KINDS])

        def read(document: Document) -> Reading:
            return self._read(document, boilerplate.get(document.id, []), cuts, event_nouns, roles)

        order = np.argsort([-len(each.text) for each in documents], kind="stable")  # No core ends on a long one alone.
        longest_first = [documents[row] for row in order]
        with only_products_on_onednn(self.network):
            readings = map_on_cores(read, longest_first) if self._on_cpu else list(map(read, longest_first))
        return [readings[row] for row in order.argsort()]


def load_reader(folder: ReaderFolder, precision: str = "fp32") -> Reader:
    return kept("reader", (folder.fingerprint, precision), lambda: Reader(folder, visible_device(), precision))
