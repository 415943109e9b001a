"""Defines the reader's network: one pass over a document's windows, and small heads over the words.

A mention is known by one word, its *anchor* (Dobrovolskii 2021, "Word-Level Coreference Resolution"). So mentions may
nest, corpora that disagree on extents can teach together, and no head ever looks at all spans or at all pairs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pairedrl.model.candidates import pair_features
from pairedrl.model.grid import split
from pairedrl.model.linear import Mlp, gelu, use_onednn
from pairedrl.model.name_head import NameHead
from pairedrl.model.packed import Packed, encode
from pairedrl.model.reader_arrays import Anchored, Tokens
from pairedrl.model.roles import RoleHead
from pairedrl.model.segments import offsets_of
from pairedrl.model.transfer import Movable
from pairedrl.model.vector_score import VectorScore
from pairedrl.vocabulary import KINDS, TYPES

if TYPE_CHECKING:
    from pairedrl.model.detail_head import DetailHead
    from pairedrl.model.event_head import EventHead

SHAPES = 20
PAIR_FEATURES = 64
REACH = 24, 12
"""The most words that a found mention has before and after its anchor."""
TAPS = 3
NEVER = -1e4
MENTIONS_A_PIECE = 256
"""The edge and vector heads need some 30 kB for each mention, which in a book would be gigabytes."""
_GPU_PIECES = 128
_LEAD_WORDS = 100


@dataclass
class Windows(Movable):
    """Holds the encoder's input. Every token is wanted."""

    packed: Packed
    shapes: Tensor
    """Per token."""
    firsts: Tensor
    lasts: Tensor
    sentences: Tensor
    """These three are per word: its first and last token, and its sentence. Words of context have no row."""

    @classmethod
    def of(cls, documents: Sequence[Tokens], most: int | None = None) -> list["Windows"]:
        """Cuts the documents' windows into batches of at most so many, or gives them all as one."""
        ids, shapes, lengths, counts = (np.concatenate([each[column] for each in documents]) for column in range(4))
        starts = offsets_of(np.array([len(each.ids) for each in documents]))
        ends = np.concatenate([each.ends + start for each, start in zip(documents, starts, strict=False)], 1)
        sentences = np.concatenate(
            [each.sentences[:, 0] + start for each, start in zip(documents, starts, strict=False)]
        )
        cuts = np.append(np.arange(0, len(lengths), most or len(lengths)), len(lengths))
        tokens, words = offsets_of(lengths)[cuts], np.add.reduceat(counts, cuts[:-1])
        packed = Packed.of_batches(ids, np.zeros_like(ids), lengths, np.arange(len(ids)), cuts)
        by_word = (split(each, words) for each in (*(ends - tokens[:-1].repeat(words)), sentences))
        return list(map(cls, packed, split(shapes, np.diff(tokens)), *by_word))


@dataclass
class Anchors(Movable):
    """Has a row per mention. Each value is the number of a word, but for the kind."""

    words: Tensor
    kinds: Tensor
    sentences: Tensor
    leads: Tensor
    """[mention, 2]: the first and the stop of its sentence, and of its document's opening."""

    @classmethod
    def of(cls, documents: Sequence[Tokens], anchored: Sequence[Anchored]) -> "Anchors":
        """Numbers the words as if the documents lay end to end."""
        rows, at = [], 0
        for tokens, (words, kinds) in zip(documents, anchored, strict=True):
            lead = np.array([[at, at + min(len(tokens.sentences), _LEAD_WORDS)]])
            rows.append((words + at, kinds, tokens.sentences[words] + at, lead.repeat(len(words), 0)))
            at += len(tokens.sentences)
        return cls(*(torch.from_numpy(np.concatenate(column)) for column in zip(*rows, strict=True)))

    def among(self, rows: Tensor) -> "Anchors":
        return Anchors(*(getattr(self, field.name)[rows] for field in fields(self)))

    def pieces(self) -> list["Anchors"]:
        size = MENTIONS_A_PIECE if self.words.is_cpu else MENTIONS_A_PIECE * _GPU_PIECES
        columns = (getattr(self, field.name).split(size) for field in fields(self))
        return [Anchors(*piece) for piece in zip(*columns, strict=True)]


@dataclass
class Pairs(Movable):
    """Lists each mention with each of its candidates."""

    earlier: Tensor
    later: Tensor
    traits: Tensor
    """[mention, TRAITS]"""

    @classmethod
    def of(cls, traits: Sequence[np.ndarray], candidates: Sequence[np.ndarray]) -> "Pairs":
        """Takes each document's rows for its mentions, and numbers those as if the documents lay end to end."""
        present, starts = [each >= 0 for each in candidates], offsets_of(np.array([len(each) for each in traits]))
        earlier = np.concatenate([each[mask] + at for each, mask, at in zip(candidates, present, starts, strict=False)])
        later = np.arange(starts[-1]).repeat(np.concatenate([mask.sum(1) for mask in present]))
        return cls(*map(torch.from_numpy, (earlier, later, np.concatenate(traits))))


class Words(NamedTuple):
    states: Tensor
    static: Tensor
    """The encoder's embedding of the word alone."""
    layers: Tensor
    """For the late heads, which need what the last layer has shed: TAPS layers abreast, or nothing."""


def _small_embedding(rows: int, width: int) -> nn.Embedding:
    embedding = nn.Embedding(rows, width)
    nn.init.normal_(embedding.weight, std=0.02)
    return embedding


def running_totals(rows: Tensor) -> Tensor:
    """Returns the sum of the rows before each, and of all. In single precision a mean would depend on where it lies."""
    # A GPU sums along the last dimension in parallel, and along the first in turn.
    return functional.pad(rows.T, (1, 0)).double().contiguous().cumsum_(1).T


class EdgeHead(nn.Module):
    """Scores the words on one side of an anchor, the anchor first, as the mention's last on that side."""

    def __init__(self, hidden: int, width: int, reach: int, step: int) -> None:
        super().__init__()
        self.reach, self.step = reach, step
        self.anchor, self.word = nn.Linear(hidden, width), nn.Linear(hidden, 2 * width)
        self.distance = _small_embedding(len(KINDS) * (reach + 1), width)
        self.output = nn.Linear(width, 2 * len(KINDS))

    def forward(self, states: Tensor, anchors: Anchors) -> Tensor:
        """Returns [mention, distance] logits. A mention pays for each word that it takes in, and for its edge."""
        as_words = self.word(states)
        return torch.cat([self._logits(states, as_words, piece) for piece in anchors.pieces()])

    def _logits(self, states: Tensor, as_words: Tensor, anchors: Anchors) -> Tensor:
        distances = torch.arange(self.reach + 1, device=states.device)
        places = anchors.words[:, None] + self.step * distances
        outside = (places < anchors.sentences[:, :1]) | (places >= anchors.sentences[:, 1:])
        word, factor = functional.embedding(places.clamp(0, len(states) - 1), as_words).chunk(2, 2)
        anchor = self.anchor(states[anchors.words])[:, None]
        distance = self.distance(anchors.kinds[:, None] * len(distances) + distances)
        by_kind = self.output(gelu(word + anchor + factor * anchor + distance)).unflatten(2, (-1, 2))
        inside, edge = by_kind[torch.arange(len(places), device=states.device), :, anchors.kinds].float().unbind(2)
        return (inside.cumsum(1) + edge).masked_fill(outside, NEVER)


class LinkHead(nn.Module):
    """Gives two logits for a mention and an earlier one: of being its antecedent, and of being in its chain."""

    def __init__(self, hidden: int, width: int) -> None:
        super().__init__()
        self.kind = _small_embedding(len(KINDS), hidden)
        self.sides = Mlp(hidden, 2 * width, 4 * width)
        self.features = _small_embedding(PAIR_FEATURES, width)
        self.product = nn.Linear(width, width)
        self.output = Mlp(width, width // 2, 2)

    def sides_of(self, states: Tensor, anchors: Anchors) -> Tensor:
        return self.sides(states[anchors.words].to(self.kind.weight.dtype) + self.kind(anchors.kinds))

    def forward(self, sides: Tensor, pairs: Pairs) -> Tensor:
        as_earlier, as_later = sides.chunk(2, 1)
        earlier, earlier_factor = functional.embedding(pairs.earlier, as_earlier).chunk(2, 1)
        later, later_factor = functional.embedding(pairs.later, as_later).chunk(2, 1)
        numbers = pair_features(*(pairs.traits.index_select(0, each) for each in (pairs.earlier, pairs.later)))
        present = sides.new_zeros(len(numbers), PAIR_FEATURES).scatter_(1, numbers, 1.0)
        features = present @ self.features(torch.arange(PAIR_FEATURES, device=sides.device))
        mixed = self.product(earlier_factor * later_factor).add_(features).add_(earlier).add_(later)
        return self.output(gelu(mixed)).float()


class VectorHead(nn.Module):
    """Makes a unit vector from a mention's anchor, its sentence and its document's opening."""

    def __init__(self, hidden: int, width: int, vector_width: int) -> None:
        super().__init__()
        self.kind = _small_embedding(len(KINDS), 4 * hidden)
        self.direct, self.mixed = nn.Linear(2 * hidden, vector_width), Mlp(4 * hidden, width, vector_width)

    def forward(self, words: Words, anchors: Anchors) -> Tensor:
        totals = running_totals(words.states)
        return torch.cat([self._vectors(words, totals, piece) for piece in anchors.pieces()])

    def _vectors(self, words: Words, totals: Tensor, anchors: Anchors) -> Tensor:
        means = [(totals[at[:, 1]] - totals[at[:, 0]]) / at.diff() for at in (anchors.sentences, anchors.leads)]
        parts = (words.states[anchors.words], words.static[anchors.words], *means)
        inputs = torch.cat([functional.layer_norm(each.float(), each.shape[1:]) for each in parts], 1)
        inputs = inputs.to(words.states.dtype) + self.kind(anchors.kinds)
        return functional.normalize((self.direct(inputs.chunk(2, 1)[0]) + self.mixed(inputs)).float())


class Answers(NamedTuple):
    """Holds all that the heads say of a batch."""

    anchors: Tensor
    types: Tensor
    before: Tensor
    after: Tensor
    links: Tensor
    by_cosine: Tensor
    by_head: Tensor
    layers: Tensor | None = None
    """[layer, subword, width]: the output of each of the encoder's layers, if it was asked for."""


class ReaderNetwork(nn.Module):
    def __init__(self, encoder: Any, width: int, vector_width: int) -> None:
        super().__init__()
        hidden = encoder.config.hidden_size
        self.encoder, self.checkpointing = encoder, False
        self.shape = _small_embedding(SHAPES, hidden)
        self.dropout = nn.Dropout(0.0)
        self.neighbours, self.norm = Mlp(3 * hidden, width, hidden), nn.LayerNorm(hidden)
        self.anchor = Mlp(hidden, width, 3)
        self.kind_of_thing = Mlp(hidden, width // 2, sum(map(len, TYPES.values())))
        self.before = EdgeHead(hidden, width // 4, REACH[0], -1)
        self.after = EdgeHead(hidden, width // 4, REACH[1], 1)
        self.link = LinkHead(hidden, width)
        self.vector = VectorHead(hidden, width, vector_width)
        self.vector_score = VectorScore(vector_width)
        self.roles: RoleHead | None = None
        self.names: NameHead | None = None
        self.events: EventHead | None = None
        self.details: DetailHead | None = None
        """These four are trained afterwards, on the finished encoder."""
        use_onednn(self.encoder)

    def read(self, windows: Windows, *, tapped: bool = False, every_layer: list[Tensor] | None = None) -> Words:
        """`every_layer` receives the output of each of the encoder's layers, with a row for each subword."""
        taps: list[Tensor] = []
        packed, hints = windows.packed, self.shape(windows.shapes)
        wanted = taps if tapped or every_layer is not None else None
        subwords = encode(self.encoder, packed, checkpointing=self.checkpointing, hints=hints, taps=wanted)
        if every_layer is not None:
            every_layer += [each[: len(subwords)] for each in taps or [subwords]]
        firsts, subwords = windows.firsts, subwords if self.training else subwords.to(hints.dtype)
        states = self.dropout((subwords[firsts] + subwords[windows.lasts]) / 2) + hints[firsts]
        joined = (windows.sentences[1:] == windows.sentences[:-1])[:, None]
        left = functional.pad(states[:-1] * joined, (0, 0, 1, 0))
        right = functional.pad(states[1:] * joined, (0, 0, 0, 1))
        states = self.norm(states + self.neighbours(torch.cat([left, states, right], 1)))
        taps = taps or [subwords if tapped else subwords[:, :0]]
        layers = torch.cat([taps[-(-len(taps) * (at + 1) // TAPS) - 1][firsts] for at in range(TAPS)], 1)
        return Words(states, self.encoder.get_input_embeddings()(packed.ids[firsts]), layers.detach().half())

    def forward(
        self, windows: Windows, anchors: Anchors, candidates: Pairs, compared: Tensor, *, with_layers: bool = False
    ) -> Answers:
        """Runs every head at once, as training needs it. `compared` is [2, pair]: mentions for the vector score."""
        layers: list[Tensor] = []
        words = self.read(windows, every_layer=layers if with_layers else None)
        states, vectors = words.states, self.vector(words, anchors)
        by_cosine, by_head = self.vector_score(*functional.embedding(compared, vectors.to(states.dtype)))
        return Answers(
            self.anchor(states).float(),
            self.kind_of_thing(states[anchors.words]).float(),
            self.before(states, anchors),
            self.after(states, anchors),
            self.link(self.link.sides_of(states, anchors), candidates),
            by_cosine,
            by_head,
            torch.stack(layers) if with_layers else None,
        )
