"""Makes articles and a reader from random numbers, with the sizes of news and of `reader-v2`."""

import numpy as np
import torch
import transformers

from pairedrl.model.batch_reader import BatchReader
from pairedrl.model.detail_head import DetailHead
from pairedrl.model.encoder import without_pooler
from pairedrl.model.event_head import EventHead
from pairedrl.model.finding import Limits
from pairedrl.model.reader import SHAPES, TAPS, ReaderNetwork
from pairedrl.model.reader_arrays import CASE, OPENS, POSITION, SENTENCE, TRAITS, WORD, Edges, Text, Tokens

LIMITS = Limits(0.5, 0.5, 0.6)
_VOCABULARY, _WORDS_A_TIME = 30_522, 80
_WINDOWS, _TOKENS, _WORDS, _SENTENCE = 4, 280, 240, 24
"""An article has 800 words and 160 signs. A window's other tokens are its context."""
_ANCHOR_SHARES = 0.11, 0.27, 0.27


def article(seed: int) -> Text:
    random, words = np.random.default_rng(seed), np.arange(_WINDOWS * _WORDS)
    ids, shapes = (random.integers(size, size=_WINDOWS * _TOKENS) for size in (_VOCABULARY, SHAPES))
    places = words + (words // _WORDS + 1) * (_TOKENS - _WORDS)
    sentences = (words[:, None] // _SENTENCE + np.arange(2)) * _SENTENCE
    sizes = np.full(_WINDOWS, _TOKENS), np.full(_WINDOWS, _WORDS)
    traits = np.zeros((len(words), TRAITS), np.int32)
    traits[:, WORD : OPENS + 1] = random.integers(1, 300, (len(words), 1))
    traits[:, POSITION], traits[:, SENTENCE], traits[:, CASE] = (
        words,
        words // _SENTENCE,
        random.random(len(words)) < 0.2,
    )
    edges = Edges(
        2 * words, 2 * words + 1, words < 0, np.full(len(words), 2 * len(words)), lambda _, span, __: span, 0 * words
    )
    tokens = Tokens(ids, shapes, *sizes, np.stack([places, places]), sentences)
    return Text(tokens, traits, random.random(len(words)) < 0.1, edges, words[::_WORDS_A_TIME])


@torch.no_grad()
def random_reader(layers: int, width: int) -> ReaderNetwork:
    """Makes a network that finds about as many mentions as the shipped one, with scores from near 0 to near 1."""
    sizes = {"hidden_size": width, "num_attention_heads": width // 32, "intermediate_size": 4 * width}
    config = transformers.BertConfig(vocab_size=_VOCABULARY, num_hidden_layers=layers, **sizes)
    torch.manual_seed(0)
    network = ReaderNetwork(without_pooler(transformers.BertModel(config)), 256, 128)
    network.events = EventHead(width, 256, 128, 256)
    network.details = DetailHead(TAPS * width, 160, 2)
    [scores] = BatchReader(network.eval(), LIMITS).read([article(0)])
    logits = torch.tensor(scores.chances).logit()
    middles = torch.stack([each.quantile(1 - share) for each, share in zip(logits.T, _ANCHOR_SHARES, strict=True)])
    network.anchor[-1].bias -= middles
    for head in (network.before, network.after):  # Each further word then costs something, as in a trained reader.
        head.output.bias[::2] -= 1
    for layer, spread in ((network.anchor[-1], logits.std(0).mean()), (network.link.output[-1], scores.links.std())):
        for parameter in layer.parameters():
            parameter *= 1.5 / float(spread)
    return network
