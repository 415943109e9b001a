"""Trains a tiny SrlBert archive. Runs in AllenNLP's environment: `python train_tiny_srl.py FOLDER`.

Its sentences are one or two clauses, each `the X VERB the Y [in the PLACE] [on DAY]` or the same around a noun, so
the right roles depend on which word is marked as the predicate.
"""

import json
import random
import sys
from pathlib import Path

import torch
from allennlp.data import Batch, Token, Vocabulary
from allennlp.models.archival import archive_model
from allennlp_models.structured_prediction import SrlBert, SrlReader
from transformers import BertConfig, BertModel

AGENTS, PATIENTS = ["police", "crew", "storm"], ["mayor", "firm", "team"]
VERBS, NOUNS = ["arrested", "hit", "bought"], ["arrest", "sale"]
PLACES, DAYS = ["city", "port"], ["monday", "friday"]
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "of", "by", "in", "on", "and", ".", "mon", "##day"]


def clause(draw):
    """(phrase, label) pairs."""
    agent, patient = (f"the {draw.choice(AGENTS)}", "ARG0"), (f"the {draw.choice(PATIENTS)}", "ARG1")
    if draw.random() < 0.7:
        parts = [agent, (draw.choice(VERBS), "V"), patient]
    else:
        parts = [("the", None), (draw.choice(NOUNS), "V"), ("of", None), patient, ("by", None), agent]
    extras = [(f"in the {draw.choice(PLACES)}", "ARGM-LOC"), (f"on {draw.choice(DAYS)}", "ARGM-TMP")]
    return parts + [extra for extra in extras if draw.random() < 0.5]


def example(reader, draw):
    parts = clause(draw)
    if draw.random() < 0.5:
        other = [(phrase, None) for phrase, _ in clause(draw)]
        parts = [*parts, ("and", None), *other] if draw.random() < 0.5 else [*other, ("and", None), *parts]
    elif draw.random() < 0.3:  # As it would look in a window that fills the encoder.
        parts = [(". " * draw.randint(22, 28), None), *parts, (". " * 19, None)]
    words, tags = [], []
    for phrase, label in [*parts, (".", None)]:
        for number, word in enumerate(phrase.split()):
            words.append(Token(word))
            tags.append(f"{'I' if number else 'B'}-{label}" if label else "O")
    return reader.text_to_instance(words, [int(tag == "B-V") for tag in tags], tags)


def main(folder):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    draw = random.Random(0)
    bert, run = folder / "bert-uncased", folder / "run"
    run.mkdir(parents=True)
    # "monday" is left out so that one word takes two wordpieces. AllenNLP probes the tokenizer with "a" and "b".
    pieces = [*PIECES, *AGENTS, *PATIENTS, *VERBS, *NOUNS, *PLACES, "friday", "a", "b"]
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 64}
    dropout = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    config = BertConfig(vocab_size=len(pieces), max_position_embeddings=64, initializer_range=0.1, **sizes, **dropout)
    BertModel(config).save_pretrained(bert)
    (bert / "vocab.txt").write_text("\n".join(pieces) + "\n")

    reader = SrlReader(bert_model_name=str(bert))
    instances = [example(reader, draw) for _ in range(960)]
    vocabulary = Vocabulary.from_instances(instances)
    batches = [Batch(instances[first : first + 24]) for first in range(0, len(instances), 24)]
    for batch in batches:
        batch.index_instances(vocabulary)
    tensors = [batch.as_tensor_dict() for batch in batches]
    model = SrlBert(vocabulary, str(bert), ignore_span_metric=True)
    steps = 600
    optimizer = torch.optim.Adam(model.parameters(), lr=6e-3)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 30, 1 - step / steps))
    for step in range(steps):
        optimizer.zero_grad()
        loss = model(**tensors[step % len(tensors)])["loss"]
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    print(f"last loss {loss.item():.4f}")

    settings = {
        "dataset_reader": {"type": "srl", "bert_model_name": str(bert)},
        "model": {"type": "srl_bert", "bert_model": str(bert), "ignore_span_metric": True},
    }
    (run / "config.json").write_text(json.dumps(settings))
    vocabulary.save_to_files(str(run / "vocabulary"))
    torch.save(model.state_dict(), run / "best.th")
    archive_model(run, archive_path=folder / "model.tar.gz")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
