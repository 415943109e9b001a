"""Labels the names in raw text with a larger tagger that has CoNLL-2003's tags, and mends its commonest slips."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from pairedrl.errors import ModelError
from pairedrl.model.linear import HAS_BF16
from pairedrl.model.name_tags import GROUP
from pairedrl.schema import Document
from pairedrl.text.sentences import sentences_of
from pairedrl.text.words import Word, split_words
from pairedrl.training.names.conventions import CONLL_TYPES, Name, named_document, tidied
from pairedrl.vocabulary import Span

_TAGS = ["O", *(f"{place}-{label}" for label in CONLL_TYPES for place in "BI")]
_TYPES = list(CONLL_TYPES.values())
_SUBWORDS_A_BATCH = 768
_SURE = 0.75
_JOINT = re.compile(r"(?<=\b[A-Z]) ?\. ?|(?<=\b[A-Z])['’&]|(?<=\b[a-z]{2})-|(?<=\b(?:St|Ft|Mt))\. ")
_NICKNAMES_EDGE = re.compile(' ?["“”] ?')


class Tagged(NamedTuple):
    """Holds a sentence, and each word's probability of each tag."""

    words: list[Word]
    chances: np.ndarray


class Teacher:
    def __init__(self, name: str, device: torch.device) -> None:
        from transformers import AutoModelForTokenClassification, AutoTokenizer

        dtype = torch.bfloat16 if device.type == "cpu" and HAS_BF16 else torch.float32
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(name)
            self._model = AutoModelForTokenClassification.from_pretrained(name, dtype=dtype).to(device).eval()
        except (OSError, ValueError) as error:
            raise ModelError(f"--teacher {name}: cannot be loaded: {' '.join(str(error).split())[:300]}") from error
        columns = {tag: column for column, tag in self._model.config.id2label.items()}
        if columns.keys() != {*_TAGS}:
            raise ModelError(f"--teacher {name}: must have the tags {', '.join(_TAGS)}")
        self._columns = [columns[tag] for tag in _TAGS]

    @torch.inference_mode()
    def tag(self, document: Document) -> list[Tagged]:
        """Gives each word the tags of its first subword. A word beyond the tagger's reach gets zeros."""
        sentences = sorted(
            filter(None, (split_words(document.text, *each) for each in sentences_of(document))), key=len
        )
        tagged = []
        while sentences:
            count = max(_SUBWORDS_A_BATCH // (2 * len(sentences[-1])), 1)
            sentences, batch = sentences[:-count], sentences[-count:]
            forms = [[word.form for word in each] for each in batch]
            inputs = self._tokenizer(
                forms, is_split_into_words=True, truncation=True, max_length=512, padding=True, return_tensors="pt"
            )
            logits = self._model(**inputs.to(self._model.device)).logits[..., self._columns]
            for row, (words, chances) in enumerate(zip(batch, logits.float().softmax(2).cpu().numpy(), strict=True)):
                firsts = {word: at for at, word in reversed(list(enumerate(inputs.word_ids(row)))) if word is not None}
                tagged.append(Tagged(words, np.zeros((len(words), len(_TAGS)), np.float16)))
                tagged[-1].chances[list(firsts)] = chances[list(firsts.values())]
        return sorted(tagged, key=lambda each: each.words[0].start)


def _is_loud(words: list[Word]) -> bool:
    """Tells whether a sentence is in Title Case or capitals, where the tagger takes most words for names."""
    initials = [word.form[0] for word in words if word.form[0].isalpha() and len(word.form) > 3]
    return len(initials) > 3 and sum(map(str.isupper, initials)) > 0.85 * len(initials)


def _goes_on(text: str, words: list[Word], chances: np.ndarray, run: list[int], at: int) -> bool:
    """Tells whether a word belongs to the name before it. The tagger breaks "F.B.I.", "al-Assad" and "Smith-Jones"."""
    last = next((each for each in reversed(run) if words[each].form.isalnum()), None)
    if last is None:
        return False
    (opens, goes_on), end, start = chances[at].sum(0), words[last].end, words[at].start
    is_person = chances[[last, at], 0].sum(1).min() > 0.5
    if _JOINT.fullmatch(text, end, start) and (is_person or text[end:start] != ". " or goes_on > opens):
        return True
    if is_person and text[end:start] == "-" and (len(run) > 1 or words[at].form.islower()):
        return True
    return bool(is_person and _NICKNAMES_EDGE.fullmatch(text, end, start)) or (run[-1] == at - 1 and goes_on > opens)


def _marked(text: str, sentence: Tagged) -> Iterator[tuple[Name, np.ndarray]]:
    """Yields each name with its chance of each type."""
    words, chances = sentence.words, sentence.chances[:, 1:].astype(np.float32).reshape(-1, len(_TYPES), 2)
    runs: list[list[int]] = []
    for at in np.flatnonzero(chances.sum((1, 2)) > 0.5).tolist():
        if runs and _goes_on(text, words, chances, runs[-1], at):
            runs[-1].append(at)
        else:
            runs.append([at])
    for run in runs:
        types = chances[run].sum((0, 2))
        for name in tidied(text, Name(words[run[0]].start, words[run[-1]].end, _TYPES[types.argmax()])):
            yield name, types / types.sum()


def _key(text: str, name: Name) -> str:
    return text[name.start : name.end].lower().replace(".", "")


def _mean_types(found: Sequence[tuple[str, np.ndarray]]) -> dict[str, np.ndarray]:
    rows = defaultdict(list)
    for key, types in found:
        rows[key].append(types)
    return {key: np.mean(each, 0) for key, each in rows.items()}


def _voted(name: Name, key: str, here: dict[str, np.ndarray], everywhere: dict[str, np.ndarray]) -> Name:
    """Types a name by all its uses in the document and in the corpus. A full name follows a person's surname."""
    if name.type == GROUP:
        return name
    surname = key.partition(" ")[2]
    is_person = surname in here and min(here[surname][0], everywhere[surname][0]) > _SURE
    return name._replace(type="person" if is_person else _TYPES[(here[key] + 2 * everywhere[key]).argmax()])


def _doubtful(sentence: Tagged, usually_named: set[str]) -> Iterator[Span]:
    if _is_loud(sentence.words):
        yield sentence.words[0].start, sentence.words[-1].end
    for word, outside, inside in zip(
        sentence.words, sentence.chances[:, 0], sentence.chances[:, 1:].sum(1), strict=True
    ):
        if word.form.isalnum() and (max(outside, inside) < _SURE or (outside > 0.5 and word.form in usually_named)):
            yield word.start, word.end


def labelled(
    documents: Sequence[Document], tagged: Sequence[list[Tagged]], types: Mapping[str, str]
) -> Iterator[Document]:
    """Yields the documents with their names as mentions. What the tagger is unsure of lies outside `annotated`.

    `types` outranks the tagger for the names that it lists, and an empty type says that the words are no name.
    """
    listed = {_key(name, Name(0, len(name), type)): type for name, type in types.items()}
    found, votes = [], Counter[str]()
    for document, sentences in zip(documents, tagged, strict=True):
        quiet = [each for each in sentences if not _is_loud(each.words)]
        found.append(
            [(name, _key(document.text, name), row) for each in quiet for name, row in _marked(document.text, each)]
        )
        for words, chances in quiet:
            for word, outside in zip(words, chances[:, 0].tolist(), strict=True):
                votes[word.form] += 1 if outside < 0.5 else -3
    usually_named = {form for form, vote in votes.items() if vote > 0}
    everywhere = _mean_types([each[1:] for names in found for each in names])
    for document, sentences, names in zip(documents, tagged, found, strict=True):
        here = _mean_types([each[1:] for each in names])
        unknown = [span for each in sentences for span in _doubtful(each, usually_named)]
        voted = (
            name._replace(type=listed[key]) if key in listed else _voted(name, key, here, everywhere)
            for name, key, _ in names
        )
        yield named_document(document.id, document.text, (name for name in voted if name.type), unknown)
