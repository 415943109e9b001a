"""Gives mentions to the documents that have none."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np
import torch

from pairedrl.documents.formats.markup import blank_tags
from pairedrl.mentions.edges import trim
from pairedrl.mentions.folder import DetectorFolder
from pairedrl.mentions.tagger import Tagger
from pairedrl.mentions.tags import Found, best_tags, from_tags, read_words
from pairedrl.model.folders.loaded import kept, visible_device
from pairedrl.model.linear import pack_weights
from pairedrl.schema import Document, Mention
from pairedrl.text.sentences import sentences_of
from pairedrl.text.spans import spans_outside
from pairedrl.text.subwords import SubwordTokenizer
from pairedrl.vocabulary import Span

_BATCH_SUBWORDS = {"cpu": 2048, "cuda": 32768}


class Detector:
    def __init__(self, tagger: Tagger, tokenizer: SubwordTokenizer) -> None:
        self._tagger, self._tokenizer = tagger, tokenizer
        self._template = [special for special, _ in tokenizer.template(1)]

    @classmethod
    def load(cls, folder: DetectorFolder, device: torch.device) -> Self:
        tagger = folder.load_model().to(device)
        pack_weights(tagger, _BATCH_SUBWORDS["cpu"])
        return cls(tagger, folder.load_tokenizer())

    @torch.inference_mode()
    def find(self, sentences: Iterable[str]) -> dict[str, list[Found]]:
        """Returns the mentions of each distinct sentence, in order."""
        found: dict[str, list[Found]] = {sentence: [] for sentence in sentences}
        pieces = [
            (text, words) for text in found for words in read_words(blank_tags(text), self._tokenizer, self._template)
        ]
        pieces.sort(key=lambda piece: (len(piece[1].ids), piece[0]))
        budget = _BATCH_SUBWORDS[self._tagger.classifier.weight.device.type]
        batch_of = np.cumsum([len(words.ids) for _, words in pieces]) // budget
        for number in np.unique(batch_of):
            batch = pieces[slice(*np.searchsorted(batch_of, [number, number + 1]))]
            scores = self._tagger([words for _, words in batch]).log_softmax(1).cpu()
            for (text, words), rows in zip(batch, scores.split([len(each.starts) for _, each in batch]), strict=True):
                tagged = from_tags(words, best_tags(rows.numpy()))
                found[text] += (trimmed for each in tagged for trimmed in trim(text, each))
        return {sentence: sorted(mentions) for sentence, mentions in found.items()}

    def mark(self, documents: Sequence[Document], boilerplate: Mapping[str, list[Span]] = {}) -> list[Document]:
        """Finds mentions outside the boilerplate. Given mentions stay as they are, an empty list too."""
        sentences = {each.id: sentences_of(each) for each in documents if each.mentions is None}
        spans = {
            each.id: spans_outside(each.text, sentences[each.id], boilerplate.get(each.id, []))
            for each in documents
            if each.id in sentences
        }
        found = self.find(each.text[start:end] for each in documents for start, end in spans.get(each.id, []))

        def marked(document: Document) -> Document:
            inside = ((at, each) for at, end in spans[document.id] for each in found[document.text[at:end]])
            mentions = [
                Mention(id=f"m{number}", kind=each.kind, start=at + each.start, end=at + each.end)
                for number, (at, each) in enumerate(inside, 1)
            ]
            return document.model_copy(update={"sentences": sentences[document.id], "mentions": mentions})

        return [marked(each) if each.id in spans else each for each in documents]


def load_detector(folder: DetectorFolder) -> Detector:
    return kept("detector", folder.fingerprint, lambda: Detector.load(folder, visible_device()))
