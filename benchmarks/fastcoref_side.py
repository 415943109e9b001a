"""Times fastcoref on the texts in a JSON list, and prints the seconds. It runs in fastcoref's own environment.

Without `--model` it builds F-coref's network over distilroberta-base with random heads, which does the same arithmetic.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import spacy
from fastcoref import FCoref
from fastcoref.coref_models.modeling_fcoref import FCorefModel
from transformers import AutoConfig, AutoTokenizer

_ENCODER = "distilbert/distilroberta-base"
_HEAD = {"max_span_length": 30, "top_lambda": 0.25, "ffnn_size": 1024, "dropout_prob": 0.3, "max_segment_len": 512}


def random_model(folder: str) -> str:
    config = AutoConfig.from_pretrained(_ENCODER)
    config.coref_head = _HEAD
    FCorefModel(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(_ENCODER).save_pretrained(folder)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--model", help="such as biu-nlp/f-coref")
    options = parser.parse_args()
    texts = json.loads(options.texts.read_text())
    with tempfile.TemporaryDirectory() as folder:
        name = options.model or random_model(folder)
        model = FCoref(name, device="cpu", nlp=spacy.blank("en"), enable_progress_bar=False)
        model.predict(texts[:2])
        started = time.perf_counter()
        model.predict(texts)
        print(time.perf_counter() - started)


if __name__ == "__main__":
    main()
