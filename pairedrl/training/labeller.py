"""Trains the adapter and the head on PropBank, and keeps the epoch and threshold that are best on dev."""

import random
import time
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from pairedrl.arguments.labeller import folder
from pairedrl.arguments.labeller.labeller import RoleLabeller, choose, usable_device
from pairedrl.arguments.labeller.network import RoleNetwork
from pairedrl.arguments.labeller.settings import RoleSettings
from pairedrl.arguments.labeller.windows import Window, collate, in_batches, windows_of
from pairedrl.corpora.propbank import Sentence
from pairedrl.evaluation.roles import LABEL_OF, predicates_of, score_roles
from pairedrl.model.encoder import load_pretrained
from pairedrl.storage import Location
from pairedrl.text.subwords import SubwordTokenizer
from pairedrl.vocabulary import ROLES

_LABELS = 16
"""The four roles and the commonest other labels, which are learnt only to teach the four their limits."""
_SIDE_LABEL_WEIGHT = 0.5
_TAG_WEIGHT = 0.2
_WARM_UP = 0.05
_THRESHOLDS = [step / 20 for step in range(2, 15)]


class _Objective(nn.Module):
    """The likelihood of the gold spans, plus that of each word's part of speech as a side task."""

    def __init__(self, sentences: Sequence[Sentence], encoder_width: int) -> None:
        super().__init__()
        self.sentences = sentences
        counts = Counter(label for one in sentences for each in one.propositions for label, _ in each.arguments)
        labels = dict.fromkeys([*(LABEL_OF[role] for role in ROLES), *(label for label, _ in counts.most_common())])
        self.labels = {label: number for number, label in enumerate(list(labels)[:_LABELS])}
        tags = sorted({tag for sentence in sentences for tag in sentence.tags})
        self.tags = {tag: number for number, tag in enumerate(tags)}
        self.tagger = nn.Linear(encoder_width, len(tags))

    def _gold_spans(self, windows: Sequence[Window]) -> Tensor:
        """One row per span: predicate, label, first word, last word."""
        spans = []
        predicates = ((window, triggers[0]) for window in windows for triggers in window.predicates.values())
        for row, (window, trigger) in enumerate(predicates):
            for label, span in self.sentences[window.sentence].propositions[trigger].arguments:
                first, stop = window.words_in(span)
                if label in self.labels and first < stop:
                    spans.append((row, self.labels[label], first, stop - 1))
        return torch.tensor(spans, dtype=torch.long).reshape(-1, 4)

    def _gold_tags(self, windows: Sequence[Window]) -> Tensor:
        tags = []
        for window in windows:
            sentence = self.sentences[window.sentence]
            tokens = np.searchsorted([end for _, end in sentence.tokens], window.starts, side="right")
            tags += [self.tags[sentence.tags[token]] for token in tokens]
        return torch.tensor(tags)

    def forward(self, network: RoleNetwork, windows: Sequence[Window]) -> Tensor:
        device = self.tagger.weight.device
        scores, words = network(collate(windows).to(device))
        partition = scores.log_partition()
        row, label, first, last = self._gold_spans(windows).to(device).unbind(1)
        gold = scores.first[row, label, first] + scores.last[row, label, last]
        # Any span of a repeated role is a right answer, so their probabilities add; an absent role scores 0.
        slot = row * len(self.labels) + label
        same_role = slot[:, None] == slot
        shares = torch.where(same_role, gold, -torch.inf).logsumexp(1) / same_role.sum(1)
        losses = partition - torch.zeros_like(partition).index_put((row, label), shares, accumulate=True)
        roles = losses[:, : len(ROLES)].sum() + _SIDE_LABEL_WEIGHT * losses[:, len(ROLES) :].sum()
        tags = nn.functional.cross_entropy(self.tagger(words), self._gold_tags(windows).to(device), reduction="sum")
        return (roles + _TAG_WEIGHT * tags) / len(words)


def _best_threshold(labeller: RoleLabeller, dev: Sequence[Sentence]) -> tuple[float, float]:
    """The highest F1, and the threshold that gives it."""
    candidates = labeller.candidates(predicates_of(dev))

    def f1(threshold: float) -> float:
        found = [[choose(each, threshold) for each in sentence] for sentence in candidates]
        return score_roles(dev, found)["all"]["all"].f1

    return max((f1(threshold), threshold) for threshold in _THRESHOLDS)


def train_labeller(
    train: Sequence[Sentence],
    dev: Sequence[Sentence],
    out: Location,
    settings: RoleSettings,
    *,
    device: str = "cpu",
    on_step: Callable[[int, int], None] | None = None,
    on_epoch: Callable[[dict[str, float]], None] | None = None,
) -> folder.Manifest:
    """Write the best labeller so far to `out` after each epoch. `on_step` hears of steps done and steps in all."""
    target = usable_device(device)
    base = load_pretrained(settings.encoder)
    folder.check_writable(out)
    torch.manual_seed(settings.seed)
    order = random.Random(settings.seed)
    tokenizer = SubwordTokenizer(base.tokenizer_definition)
    windows = windows_of(predicates_of(train), tokenizer)
    schedule = []
    for _ in range(settings.epochs):
        batches = list(in_batches(order.sample(windows, len(windows)), settings.batch_subwords))
        schedule.append(order.sample(batches, len(batches)))
    steps = sum(map(len, schedule))

    objective = _Objective(train, base.module.config.hidden_size).to(target)
    adapted, head = folder.adapt(base.module, settings, len(objective.labels))
    # The encoder stays in eval mode: its dropout is slow on a CPU, and a few epochs of LoRA do not need it.
    network = RoleNetwork(adapted.get_base_model(), head).to(target).eval()
    adapter = [parameter for parameter in adapted.parameters() if parameter.requires_grad]
    heads = [*head.parameters(), *objective.parameters()]
    optimizer = torch.optim.AdamW(
        [
            {"params": adapter, "lr": settings.adapter_learning_rate},
            {"params": heads, "lr": settings.head_learning_rate},
        ],
        betas=(0.9, 0.98),
        fused=True,
    )
    rate = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (_WARM_UP * steps), (1 - step / steps) / (1 - _WARM_UP), 1)
    )

    history: list[dict[str, float]] = []
    kept = None
    for epoch, batches in enumerate(schedule, 1):
        started, total = time.monotonic(), 0.0
        head.train()
        for batch in batches:
            loss = objective(network, batch)
            loss.backward()
            nn.utils.clip_grad_norm_(adapter + heads, 1.0, foreach=True)
            optimizer.step()
            optimizer.zero_grad()
            rate.step()
            total += loss.item()
            if on_step:
                on_step(rate.last_epoch, steps)
        head.eval()
        f1, threshold = _best_threshold(RoleLabeller(network, tokenizer, 0.0), dev)
        is_best = all(f1 > earlier["dev_f1"] for earlier in history)
        seconds = round(time.monotonic() - started)
        history.append({"epoch": epoch, "loss": total / len(batches), "dev_f1": f1, "seconds": seconds})
        if is_best:
            kept = folder.Manifest(
                settings=settings,
                encoder_revision=base.revision,
                encoder_sha256=base.sha256,
                labels=list(objective.labels),
                threshold=threshold,
                training={
                    "train_predicates": sum(len(sentence.propositions) for sentence in train),
                    "dev_predicates": sum(len(sentence.propositions) for sentence in dev),
                    "device": target.type,
                    "threads": torch.get_num_threads(),
                    "kept_epoch": epoch,
                    "epochs": list(history),
                },
            )
            folder.save(out, kept, adapted, head)
        if on_epoch:
            on_epoch(history[-1])
    assert kept is not None
    return kept
