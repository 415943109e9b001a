from functools import cache

from pairedrl.mentions.reader.layout import Layout
from pairedrl.model.folders.model_folder import ModelFolder
from pairedrl.text.sentences import split_sentences


@cache
def tokenizer():
    return ModelFolder.open("small-v1").load_tokenizer()


def layout_of(text):
    return Layout.of(text, split_sentences(text), tokenizer())
