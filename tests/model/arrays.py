"""Seeded segments and tiny models, made without a tokenizer or files."""

from collections import Counter

import numpy as np
import torch
import transformers

from pairedrl.model.architecture import Architecture
from pairedrl.model.encoder import without_pooler
from pairedrl.model.pairwise import PairModel
from pairedrl.model.segments import Segments, offsets_of
from pairedrl.vocabulary import KINDS, ROLES

BOTH = Architecture(kinds=KINDS, arguments=True, head_width=16, head_layers=2, activation="tanh")
EVERYTHING = Architecture(kinds=KINDS, arguments=True, position=True, similarity=True, head_width=16)
_BERT = [(2, 0), (None, 0), (3, 0), (None, 1), (3, 1)]
TEMPLATES = {"bert": _BERT, "roberta": [(0, 0), (None, 0), (2, 0), (2, 0), (None, 0), (2, 0)], "electra": _BERT}
CPU = torch.device("cpu")
_VOCABULARY = 40


def tiny_model(family="bert", architecture=BOTH):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    config = transformers.AutoConfig.for_model(
        family, vocab_size=_VOCABULARY, type_vocab_size=1 if family == "roberta" else 2, initializer_range=0.1, **sizes
    )
    torch.manual_seed(1)
    return PairModel(without_pooler(transformers.AutoModel.from_config(config)), architecture).eval()


def random_segments(count, seed=0):
    """Three to a document. Spans nest, roles are often absent, and some texts repeat or are shuffled copies."""
    random = np.random.default_rng(seed)
    texts, spans, kinds, ranks, seen = [], [], [], [], Counter()
    mentions = random.integers(1, 6, count)
    for row in range(count):
        text = random.integers(4, _VOCABULARY, random.integers(3, 15))
        texts.append({4: texts[-1], 5: texts[-1][::-1]}.get(row % 6, text) if row else text)
        for start in np.sort(random.integers(len(texts[-1]), size=mentions[row])):
            starts = np.append(start, random.integers(len(texts[-1]), size=len(ROLES)))
            ends = np.minimum(starts + np.append(random.integers(1, 3), random.integers(3, size=4)), len(texts[-1]))
            spans.append(np.stack([starts, ends], axis=1))
            kinds.append(random.integers(len(KINDS)))
            ranks.append(seen[row // 3, kinds[-1]])
            seen[row // 3, kinds[-1]] += 1
    return Segments(
        documents=np.arange(count) // 3,
        indices=np.cumsum(random.geometric(0.2, count)),
        token_offsets=offsets_of([len(text) for text in texts]),
        token_ids=np.concatenate(texts),
        mention_offsets=offsets_of(mentions),
        keys=random.integers(2**63, size=len(kinds)),
        kinds=np.array(kinds),
        ranks=np.array(ranks),
        spans=np.array(spans),
        lemmas=random.integers(3, size=len(kinds)),
        gold=random.integers(3, size=len(kinds)),
    )


def all_pairs(count=6, seed=0):
    """Segments, and the rows of all their pairs."""
    return random_segments(count, seed), *np.triu_indices(count)
