"""Encoders with random weights, small enough to train in a test."""

import string

WORDS = """the a an of in on at to and was were is by after police arrested arrest fire burned storm hit quake struck
bought sale won victory monday tuesday friday city town port mayor crew firm team he she it they said"""


def write_tiny_encoder(folder, family="bert"):
    import torch
    import transformers
    from tokenizers import ByteLevelBPETokenizer

    if family == "roberta":
        bpe = ByteLevelBPETokenizer()
        specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        bpe.train_from_iterator([WORDS] * 2, vocab_size=400, special_tokens=specials, show_progress=False)
        bpe.save_model(str(folder))
        tokenizer = transformers.RobertaTokenizer.from_pretrained(folder)
    else:
        letters = string.ascii_lowercase + string.digits
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS.split(), *letters, *string.punctuation]
        pieces = dict.fromkeys(pieces + ["##" + letter for letter in letters])
        tokenizer = transformers.BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)})
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    if family == "roberta":
        sizes["type_vocab_size"] = 1
    config = transformers.AutoConfig.for_model(family, vocab_size=len(tokenizer), **sizes)
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def write_tiny_reader(encoder, folder):
    """A reader with random weights. Its limits are such that it finds both kinds, and links some of each."""
    import torch

    from pairedrl.mentions.reader.folder import Finding, ReaderFolder, ReaderInfo, ReaderSettings
    from pairedrl.model.encoder import load_pretrained
    from pairedrl.model.folders.network_folder import EncoderRecord
    from pairedrl.model.reader import ReaderNetwork
    from pairedrl.storage import Location
    from pairedrl.text.subwords import SubwordTokenizer

    base = load_pretrained(str(encoder))
    torch.manual_seed(0)
    network = ReaderNetwork(base.module, 16, 8)
    info = ReaderInfo(
        encoder=EncoderRecord(name=str(encoder), revision=None, sha256=base.sha256),
        settings=ReaderSettings(
            encoder=str(encoder), corpora={"none": {"train": "none"}}, head_width=16, vector_width=8
        ),
        kinds=("event", "entity"),
        finding=Finding(),
        thresholds={"event": 0.35, "entity": 0.35},
    )
    return ReaderFolder.save(Location.of(folder), network, SubwordTokenizer(base.tokenizer_definition), info)


def write_tiny_stories(file, stories=6, documents=4, *, partly_labelled=False):
    """Stories in which each word of an event is one event, and each story has its own town."""
    import json
    import random
    import re

    chance, rows = random.Random(0), []
    sentences = ["A [storm] hit the {}.", "A [fire] burned the {} on Monday.", "Police [arrested] the mayor of the {}."]
    sentences += ["The {} team [won] on Friday.", "A firm [bought] the {}."]
    for story in range(stories):
        for number in range(documents):
            marked = " ".join(chance.sample(sentences, 4)).replace("{}", ("city", "town", "port")[story % 3])
            mentions = [
                {"id": f"m{at}", "kind": "event", "start": found.start() - 2 * at, "end": found.end() - 2 * at - 2}
                | {"cluster": f"{story} {found[1]}"}
                for at, found in enumerate(re.finditer(r"\[(\w+)]", marked))
            ]
            text, labels = re.sub(r"[][]", "", marked), {"gold_topic": f"s{story}", "partly_labelled": partly_labelled}
            rows.append({"id": f"s{story}d{number}", "text": text, "mentions": mentions, "date": "2024-03-05"} | labels)
    file.write_text("".join(json.dumps(each) + "\n" for each in rows))
    return file
