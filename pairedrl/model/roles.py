"""Scores every span of a sentence as the filler of each role of each predicate.

The encoder never sees which word is the predicate, so one pass serves all of them. A narrow BiLSTM then reads the
words once per predicate and gives each word three numbers per label, from which

    score(i..j) = opens[i] + inside[i] + ... + inside[j] + closes[j]        score(no span) = 0

A softmax over "no span" and all spans that leave out the predicate gives probabilities. Running sums make that
linear in the sentence's length.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from pairedrl.model.linear import scores_on_onednn
from pairedrl.model.segments import ranges
from pairedrl.model.transfer import upload
from pairedrl.vocabulary import ROLES

_REACH = 24
"""Words further than this from the predicate share one position embedding."""
_NEVER = -1e4
_ROWS_ON_CPU, _ROW_STEP, _WORD_STEP = 48, 16, 4


@dataclass(frozen=True)
class Asked:
    """Describes sentences that lie end to end, and the predicates in them. The counts may stay on the host."""

    word_counts: Tensor
    predicate_sentences: Tensor
    predicate_words: Tensor


@dataclass(frozen=True)
class SpanScores:
    """score(i..j) = first[i] + last[j], for i <= j on one side of the predicate. Both are [predicate, label, word]."""

    first: Tensor
    last: Tensor
    is_after: Tensor
    """[predicate, 1, word]: whether the word follows the predicate."""

    def _by_side(self) -> Tensor:
        return torch.stack([self.first, self.first.masked_fill(~self.is_after, _NEVER)])

    def _own_side(self, running: Tensor) -> Tensor:
        return torch.where(self.is_after, running[1], running[0])

    def log_partition(self) -> Tensor:
        """Returns, as [predicate, label], the logarithm of the softmax's denominator."""
        return nn.functional.softplus((self._own_side(self._by_side().logcumsumexp(3)) + self.last).logsumexp(2))

    def best(self) -> tuple[Tensor, Tensor, Tensor]:
        """Returns the first word, last word and probability of the likeliest span, each as [predicate, label]."""
        best_first, where = map(self._own_side, self._by_side().cummax(3))
        score, last = (best_first + self.last).max(2)
        return where.gather(2, last[..., None])[..., 0], last, (score - self.log_partition()).exp()


def _run(lstm: nn.LSTM, states: Tensor) -> Tensor:
    rows, words, _ = states.shape
    if scores_on_onednn(states):
        states = nn.functional.pad(states, (0, 0, 0, -words % _WORD_STEP, 0, -rows % _ROW_STEP))
    return lstm(states)[0][:rows, :words]


class _BiLSTM(nn.Module):
    """Reverses each row within its own length, so padding has no effect and the fused kernels still apply."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(inputs, outputs // 2, batch_first=True)
        self.leftward = nn.LSTM(inputs, outputs // 2, batch_first=True)

    def forward(self, states: Tensor, reversal: Tensor) -> Tensor:
        def reverse(rows: Tensor) -> Tensor:
            return rows.flatten(0, 1).index_select(0, reversal).unflatten(0, rows.shape[:2])

        return torch.cat([_run(self.rightward, states), reverse(_run(self.leftward, reverse(states)))], 2)


class PredicateReader(nn.Module):
    """Reads a sentence once for each of its predicates."""

    def __init__(self, encoder_width: int, width: int, layers: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.1)
        self.word = nn.Linear(encoder_width, 2 * width)
        self.predicate = nn.Linear(encoder_width, 2 * width)
        self.distance = nn.Embedding(2 * _REACH + 1, width)
        self.norm = nn.LayerNorm(width)
        self.layers = nn.ModuleList(_BiLSTM(width, width) for _ in range(layers))
        nn.init.normal_(self.distance.weight, std=0.2)

    def states(self, words: Tensor, batch: Asked) -> Tensor:
        """Returns [predicate, word, width] from [word, encoder width], sentence after sentence."""
        words = self.dropout(words)
        counts, sentences = upload(batch.word_counts, words.device), batch.predicate_sentences
        starts, positions = counts.cumsum(0) - counts, torch.arange(int(batch.word_counts.max()), device=words.device)
        grid = self.word(words)[(starts[:, None] + positions).clamp(max=len(words) - 1)]  # Padding may hold anything.
        word, word_factor = (half.index_select(0, sentences) for half in grid.chunk(2, 2))
        rows = starts[sentences] + batch.predicate_words
        predicate, predicate_factor = self.predicate(words[rows])[:, None].chunk(2, 2)

        distances = positions - batch.predicate_words[:, None]
        lengths = counts[sentences, None]
        is_padding = positions >= lengths
        row_starts = torch.arange(len(sentences), device=words.device)[:, None] * len(positions)
        reversal = (row_starts + torch.where(is_padding, positions, lengths - 1 - positions)).flatten()

        distance = self.distance(distances.clamp(-_REACH, _REACH) + _REACH)
        states = self.norm(word + predicate + word_factor * predicate_factor + distance)
        for layer in self.layers:
            states = 0.5 * states + layer(states, reversal)
        return states

    def batches(
        self, layers: Tensor, predicates: np.ndarray, sentences: np.ndarray, cells: int
    ) -> Iterator[tuple[np.ndarray, Tensor, Asked]]:
        """Yields the rows of some predicates, with the arguments of `states` for them.

        `sentences` has the first word and the stop of each predicate's. Memory grows with predicates times words, so
        those in sentences of like length are taken together, about so many `cells` at once.
        """
        lengths = np.diff(sentences)[:, 0]
        order = np.lexsort((predicates, lengths))
        cuts = np.flatnonzero(np.diff(lengths[order].cumsum() // cells)) + 1
        if scores_on_onednn(layers):
            cuts = np.union1d(np.arange(0, len(order), _ROWS_ON_CPU), cuts[lengths[order][cuts] * _ROWS_ON_CPU > cells])
        for rows in filter(len, np.split(order, cuts)):
            starts, firsts, which = np.unique(sentences[rows, 0], return_index=True, return_inverse=True)
            counts = lengths[rows[firsts]]
            columns = ranges(starts, counts), which, predicates[rows] - starts[which]
            words, *asked = (upload(torch.from_numpy(each), layers.device) for each in columns)
            yield rows, layers[words].to(self.norm.weight.dtype), Asked(torch.from_numpy(counts), *asked)


class RoleHead(PredicateReader):
    def __init__(self, encoder_width: int, width: int, layers: int, labels: int) -> None:
        super().__init__(encoder_width, width, layers)
        self.output = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, 3 * labels))

    def forward(self, words: Tensor, batch: Asked) -> SpanScores:
        """Scores the spans of `words`, which are as `states` takes them."""
        states = self.states(words, batch)
        positions = torch.arange(states.shape[1], device=words.device)
        distances = positions - batch.predicate_words[:, None]
        is_padding = positions >= upload(batch.word_counts, words.device)[batch.predicate_sentences, None]
        # Running sums, and their differences, need more digits than half precision has.
        opens, inside, closes = self.output(states).float().transpose(1, 2).chunk(3, 1)
        through = inside.cumsum(2)
        first, last = opens + inside - through, closes + through
        barred = (is_padding | (distances == 0))[:, None]
        return SpanScores(first.masked_fill(barred, _NEVER), last.masked_fill(barred, _NEVER), (distances > 0)[:, None])

    def best_spans(self, layers: Tensor, predicates: np.ndarray, sentences: np.ndarray, cells: int) -> Tensor:
        """Returns [predicate, role, 3]: the likeliest span's first and last word in the sentence, and its chance."""
        best = layers.new_zeros(len(predicates), len(ROLES), 3, dtype=torch.float32)
        for rows, *inputs in self.batches(layers, predicates, sentences, cells):
            best[upload(torch.from_numpy(rows), layers.device)] = torch.stack(self(*inputs).best(), 2)[:, : len(ROLES)]
        return best
