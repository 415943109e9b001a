"""Trains a mention detector in the caller's process, and keeps the epoch that is best on dev."""

import random
from collections.abc import Sequence
from copy import deepcopy
from statistics import fmean

import numpy as np
import torch
from peft import LoraConfig, get_peft_model
from torch import nn

from pairedrl.evaluation.mentions import Example, score_spans
from pairedrl.mentions.detector import Detector
from pairedrl.mentions.folder import DetectorFolder, DetectorInfo, DetectorSettings
from pairedrl.mentions.tagger import Tagger
from pairedrl.mentions.tags import read_words, to_tags
from pairedrl.model.encoder import load_pretrained
from pairedrl.progress import Progress
from pairedrl.storage import Location
from pairedrl.text.subwords import SubwordTokenizer
from pairedrl.weights.network_folder import EncoderRecord

_WARM_UP = 0.05
_HEAD_DROPOUT = 0.25


def _trainable(tagger: Tagger, settings: DetectorSettings) -> torch.optim.Optimizer:
    for name, module in tagger.encoder.named_modules():
        if isinstance(module, nn.Dropout):  # Dropout inside attention is slow on a CPU.
            module.p = 0.0 if name.endswith("attention.self.dropout") else settings.dropout
    tagger.dropout.p = _HEAD_DROPOUT
    lora = LoraConfig(r=settings.lora_rank, lora_alpha=2 * settings.lora_rank, target_modules="all-linear")
    tagger.encoder = get_peft_model(tagger.encoder, lora)
    adapter = [each for each in tagger.encoder.parameters() if each.requires_grad]
    head = [each for name, each in tagger.named_parameters() if not name.startswith("encoder.")]
    groups = [{"params": adapter, "lr": settings.learning_rate}, {"params": head, "lr": settings.head_learning_rate}]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)


def train_detector(
    train: Sequence[Example],
    dev: Sequence[Example],
    out: Location,
    settings: DetectorSettings,
    device: torch.device,
    progress: Progress,
) -> DetectorFolder:
    base = load_pretrained(settings.encoder)
    record = EncoderRecord(name=settings.encoder, revision=base.revision, sha256=base.sha256)
    tokenizer = SubwordTokenizer(base.tokenizer_definition)
    template = [special for special, _ in tokenizer.template(1)]
    pieces = [(each, to_tags(each, found)) for text, found in train for each in read_words(text, tokenizer, template)]
    torch.manual_seed(settings.seed)
    order, tagger = random.Random(settings.seed), Tagger(base.module, settings.head_width).to(device)
    optimizer = _trainable(tagger, settings)
    starts = range(0, len(pieces), settings.batch_size)
    steps = settings.epochs * len(starts)
    rate = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (_WARM_UP * steps), (1 - step / steps) / (1 - _WARM_UP), 1)
    )

    best = -1.0
    with progress.bar("Training", steps, "steps") as update:
        for epoch in range(1, settings.epochs + 1):
            order.shuffle(pieces)
            tagger.train()
            for start in starts:
                words, tags = zip(*pieces[start : start + settings.batch_size], strict=True)
                loss = nn.functional.cross_entropy(tagger(words), torch.as_tensor(np.concatenate(tags), device=device))
                loss.backward()
                nn.utils.clip_grad_norm_(tagger.parameters(), 1.0, foreach=True)
                optimizer.step()
                optimizer.zero_grad()
                rate.step()
                update(rate.last_epoch, f"loss {loss.item():.3f}")
            merged = deepcopy(tagger).eval()
            merged.encoder = merged.encoder.merge_and_unload()
            scores = score_spans(dev, Detector(merged, tokenizer).find(text for text, _ in dev))
            progress.say(f"Epoch {epoch}, dev F1: " + ", ".join(f"{k} {100 * v['f1']:.1f}" for k, v in scores.items()))
            if (score := fmean(each["f1"] for each in scores.values())) > best:
                best, notes = score, {"sentences": len(train), "best_epoch": epoch, "dev_scores": scores}
                info = DetectorInfo(settings=settings, encoder=record, training=notes)
                kept = DetectorFolder.save(out, merged, tokenizer, info)
    return kept
