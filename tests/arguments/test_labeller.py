import json
import shutil
from pathlib import Path

import pytest
import torch
import typer
from peft import PeftModel
from typer.testing import CliRunner

from pairedrl.arguments.labeller.folder import DEFAULT_LABELLER, LabellerFolder
from pairedrl.arguments.labeller.labeller import Candidate, RoleLabeller, choose
from pairedrl.arguments.labeller.loss import RoleTargets, summed_loss
from pairedrl.arguments.labeller.network import SpanScores
from pairedrl.arguments.labeller.windows import WINDOW, in_batches, windows_of
from pairedrl.arguments.source import Predicates
from pairedrl.cli.roles import evaluate_roles, train_roles
from pairedrl.errors import ConfigError, InputError, ModelError, StorageError
from pairedrl.evaluation.corpora.propbank import Proposition, Sentence, read_propbank
from pairedrl.evaluation.roles import RoleCounts, predicates_of, score_roles
from pairedrl.model.adapters import weights_hash
from pairedrl.model.encoder import load_pretrained
from pairedrl.storage import Location
from pairedrl.text.subwords import SubwordTokenizer
from tests.arguments.grammar import SMALL, write_corpus
from tests.tiny import write_tiny_encoder


def run(command, *arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def about(text, *triggers):
    return Predicates(text, tuple((text.index(trigger), text.index(trigger) + len(trigger)) for trigger in triggers))


def in_words(labeller, sentence):
    return [{role: sentence.text[slice(*span)] for role, span in one.items()} for one in labeller.label([sentence])[0]]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("propbank"))


@pytest.fixture(scope="module")
def model(corpus, tiny_encoder, tmp_path_factory):
    out = tmp_path_factory.mktemp("labeller")
    settings = SMALL | {"encoder": tiny_encoder, "epochs": 12}
    printed = run(train_roles, corpus, "--out", out, *(f"--set={key}={value}" for key, value in settings.items()))
    assert "epoch 12: loss" in printed
    return out


@pytest.fixture(scope="module")
def labeller(model):
    return RoleLabeller.load(str(model))


def test_span_probabilities_match_an_enumeration_of_spans():
    first, last = torch.randn(2, 3, 2, 6, generator=torch.Generator().manual_seed(0))
    starts, ends, probabilities = SpanScores(first, last, torch.arange(6).expand(3, 1, 6) >= 2).best()
    spans = [(i, j) for i in range(6) for j in range(i, 6) if not i < 2 <= j]
    scores = torch.stack([first[..., i] + last[..., j] for i, j in spans] + [torch.zeros(3, 2)], 2)
    expected, which = scores.softmax(2)[..., :-1].max(2)
    torch.testing.assert_close(probabilities, expected)
    assert torch.equal(torch.stack([starts, ends], 2), torch.tensor(spans)[which])


def test_the_loss_is_the_cross_entropy_of_soft_answers_over_an_enumeration_of_spans():
    first, last = torch.randn(2, 1, 5, 4, generator=torch.Generator().manual_seed(0))
    scores, tag_logits = SpanScores(first, last, torch.ones(1, 1, 4, dtype=torch.bool)), torch.tensor([[1.0, -1.0]])
    spans = [(i, j) for i in range(4) for j in range(i, 4)]
    table = torch.stack([first[0, :, i] + last[0, :, j] for i, j in spans] + [torch.zeros(5)], 1).softmax(1)
    likelihood = [dict(zip([*spans, None], row, strict=True)) for row in table]
    # Label 0 has two rival answers, of which the first is either of two spans. Label 4 is a side label.
    rows = torch.tensor([[0, 0, 0, 1], [0, 0, 3, 3], [0, 0, 1, 2], [0, 4, 2, 3]])
    targets = RoleTargets(rows, torch.tensor([0, 0, 1, 2]), torch.tensor([0.5, 0.3, 1]), torch.tensor([[0.25, 0.75]]))
    zero = likelihood[0]
    expected = 0.5 * (zero[0, 1] + zero[3, 3]).log() + 0.3 * zero[1, 2].log() + 0.2 * zero[None].log()
    expected += sum(each[None].log() for each in likelihood[1:4]) + 0.5 * likelihood[4][2, 3].log()
    expected += 0.2 * (targets.tags * tag_logits.log_softmax(1)).sum()
    torch.testing.assert_close(summed_loss(scores, tag_logits, targets), -expected)


def test_the_likelier_of_overlapping_spans_wins():
    candidates = [(0.5, "arg0", (0, 9)), (0.6, "arg1", (5, 12)), (0.4, "loc", (12, 20)), (0.2, "time", (30, 35))]
    assert choose(map(Candidate._make, candidates), 0.3) == {"arg1": (5, 12), "loc": (12, 20)}


def test_repeated_roles_count_and_references_and_continuations_do_not():
    verb = (("ARG0", (0, 1)), ("R-ARG0", (2, 3)), ("ARGM-TMP", (6, 7)), ("ARGM-TMP", (8, 9)), ("ARG2", (10, 11)))
    noun = (("ARG1", (0, 1)), ("C-ARG1", (8, 9)))
    sentence = Sentence("a b c d e f", (), (), (Proposition((4, 5), "VBD", verb), Proposition((6, 7), "NN", noun)))
    tallies = score_roles([sentence], [[{"arg0": (2, 3), "time": (8, 9), "loc": (10, 11)}, {"arg1": (0, 1)}]])
    assert tallies["verbs"]["all"] == RoleCounts(predicates=1, gold=3, predicted=3, correct=1)
    assert tallies["nouns"]["all"] == RoleCounts(predicates=1, gold=1, predicted=1, correct=1)
    time = tallies["all"]["time"]
    assert (time.precision, time.recall, time.f1) == (1, 0.5, 2 / 3)


def test_the_commands_learn_and_score_a_small_grammar(corpus, model):
    scores = json.loads(run(evaluate_roles, corpus, "--model", model, "--split", "test", "--json"))
    assert (scores["all"]["all"]["gold"], scores["all"]["all"]["f1"]) == (72, 1)
    table = run(evaluate_roles, corpus, "--model", model).splitlines()
    assert table[1].split() == ["all", "(24)", "all", "72", "100.0", "100.0", "100.0"]


def test_the_folder_holds_an_adapter_that_peft_itself_loads(model, tiny_encoder):
    names = {"adapter_config.json", "adapter_model.safetensors", "head.safetensors", "labeller.json"}
    assert {file.name for file in model.iterdir() if file.is_file()} == names
    base = load_pretrained(str(tiny_encoder))
    merged = PeftModel.from_pretrained(base.module, model).merge_and_unload()
    assert weights_hash(LabellerFolder.open(model).load()[0].encoder) == weights_hash(merged) != base.sha256


def test_the_description_has_the_keys_of_format_1_and_a_copy_has_the_same_bytes(model, tmp_path):
    shipped = LabellerFolder.open(DEFAULT_LABELLER)
    ours, theirs = json.loads((model / "labeller.json").read_text()), (shipped.location / "labeller.json").read_json()
    for part in (lambda it: it, lambda it: it["settings"], lambda it: it["training"]["epochs"][0]):
        assert list(part(ours)) == list(part(theirs))
    assert ours["format_version"] == 1 and list(ours["training"]) == list(theirs["training"])
    shipped.copy_to(Location.of(tmp_path))
    assert all(file.read_bytes() == (shipped.location / file.name).read_bytes() for file in tmp_path.glob("[!.]*"))
    assert len({each.fingerprint for each in (shipped, LabellerFolder.open(model))}) == 2


def test_a_seed_fixes_the_weights_and_roberta_works_too(corpus, tmp_path):
    sentences = read_propbank(corpus)["train"].sentences
    settings = SMALL | {"encoder": write_tiny_encoder(tmp_path, "roberta"), "epochs": 1}
    found = []
    for out in (tmp_path / "first", tmp_path / "second"):
        run(train_roles, corpus, "--out", out, *(f"--set={key}={value}" for key, value in settings.items()))
        found.append(RoleLabeller.load(str(out)).candidates(predicates_of(sentences)))
    assert found[0] == found[1]


def test_a_trigger_may_be_a_phrase_or_part_of_a_word(labeller):
    sentence = about("  The crew  arrested the mayor in town", "arrested", "rrest")
    assert in_words(labeller, sentence) == [{"arg0": "The crew", "arg1": "the mayor", "loc": "in town"}] * 2
    phrases = about("monday a team was hit by police", "hit", "was hit", "hit by")
    assert in_words(labeller, phrases) == [{"arg0": "by police", "arg1": "a team", "time": "monday"}] * 3


def test_neighbours_in_a_batch_change_nothing(labeller):
    short = about("the crew arrested the mayor", "arrested")
    others = [about("monday a team was hit by police in the port after a fire", "hit", "fire"), about("fire", "fire")]
    (alone,) = labeller.candidates([short])[0]
    together = labeller.candidates([*others, about(short.text, "mayor", "arrested")])[2][1]
    assert [each.span for each in together] == [each.span for each in alone]
    assert [each.probability for each in together] == pytest.approx([each.probability for each in alone], abs=1e-4)


def test_sentences_with_nothing_to_label(labeller):
    sentences = [about(""), about("no trigger"), about("", ""), about("a \u200b b", "\u200b"), about("fire", "fire")]
    assert labeller.label(sentences) == [[], [], [{}], [{}], [{}]]
    assert labeller.label([]) == []
    with pytest.raises(InputError, match=r"trigger at \[2, 9\] lies outside"):
        labeller.label([Predicates("fire", ((2, 9),))])


def test_a_sentence_of_5000_words_is_read_in_bounded_windows(labeller, tiny_encoder):
    clause = "the crew arrested the mayors "
    sentence = Predicates(clause * 1000, tuple((at + 9, at + 17) for at in range(0, 1000 * len(clause), len(clause))))
    windows = windows_of([sentence], SubwordTokenizer((tiny_encoder / "tokenizer.json").read_text()))
    assert max(len(window.ids) for window in windows) == WINDOW + 2
    assert all(sum(len(window.ids) for window in batch) <= 1024 for batch in in_batches(windows, 1024))
    heads = [(at, one.starts[word]) for one in windows for word, triggers in one.predicates.items() for at in triggers]
    assert sorted(heads) == [(at, start) for at, (start, _) in enumerate(sentence.triggers)]

    for (start, end), candidates in zip(sentence.triggers, labeller.candidates([sentence])[0], strict=True):
        assert len(candidates) == 4
        for _, _, span in candidates:
            assert span[1] <= start or end <= span[0]
            assert sentence.text[span[1]] == " "


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "has format 2"),
        ({"encoder_sha256": "0" * 64}, "trained over other weights"),
        ({"threshold": 7}, "labeller.json: threshold"),
        ({"labels": ["ARG0"]}, "head.safetensors does not fit"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused(model, tmp_path, change, message):
    manifest = shutil.copytree(model, tmp_path / "copy") / "labeller.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(ModelError, match=message):
        RoleLabeller.load(str(manifest.parent))


def test_missing_and_damaged_files_are_named(model, tmp_path):
    with pytest.raises(ModelError, match="has no labeller.json"):
        RoleLabeller.load(str(tmp_path))
    adapter = shutil.copytree(model, tmp_path / "copy") / "adapter_model.safetensors"
    adapter.write_bytes(adapter.read_bytes()[:-10])
    with pytest.raises(ModelError, match="adapter_model.safetensors is damaged"):
        RoleLabeller.load(str(adapter.parent))
    adapter.unlink()
    with pytest.raises(ModelError, match="lacks .*adapter_model.safetensors"):
        RoleLabeller.load(str(adapter.parent))


def test_loading_over_a_copy_of_the_encoder_and_closing(model, tiny_encoder, labeller, tmp_path):
    state = torch.get_rng_state()
    other = RoleLabeller.load(f"file://{model}", encoder=str(shutil.copytree(tiny_encoder, tmp_path / "encoder")))
    assert torch.equal(torch.get_rng_state(), state)
    sentences = [about("the crew arrested the mayor", "arrested")]
    assert other.candidates(sentences) == labeller.candidates(sentences)
    other.close()
    with pytest.raises(ModelError, match="closed"):
        other.label(sentences)


def test_bad_options_fail_before_training(corpus, tiny_encoder, tmp_path):
    with pytest.raises(ConfigError, match="--set epocs: .* The settings are encoder, rank"):
        run(train_roles, corpus, "--out", tmp_path, "--set", "epocs=3")
    with pytest.raises(ConfigError, match="cannot use the device 'abacus'"):
        run(train_roles, corpus, "--out", tmp_path, "--device", "abacus")
    with pytest.raises(ConfigError, match="engine.zero_stage: Input should be 1, 2 or 3"):
        run(train_roles, corpus, "--out", tmp_path, "--set", "engine.zero_stage=4")
    with pytest.raises(ConfigError, match="--device cuda:1: Ray chooses"):
        run(train_roles, corpus, "--out", tmp_path, "--device", "cuda:1", "--set", "resources.workers=2")
    (tmp_path / "role-training/models").mkdir(parents=True)
    with pytest.raises(ConfigError, match="its role-training holds something else"):
        run(train_roles, corpus, "--out", tmp_path)
    with pytest.raises(StorageError, match="cannot write .*out/role-training"):
        run(train_roles, corpus, "--out", corpus / "ewt.dev.txt" / "out", "--set", f"encoder={tiny_encoder}")


def test_the_shipped_labeller_is_small_and_accurate(public_data):
    assert (
        sum(file.stat().st_size for file in Path(LabellerFolder.open(DEFAULT_LABELLER).location.path).iterdir())
        < 10_000_000
    )
    shipped = RoleLabeller.load()
    assert in_words(shipped, about("Police arrested Ames in Boston on Monday.", "arrested")) == [
        {"arg0": "Police", "arg1": "Ames", "loc": "in Boston", "time": "on Monday"}
    ]
    sample = read_propbank(public_data / "propbank-ewt", ("dev",))["dev"].sentences[::8]
    assert score_roles(sample, shipped.label(predicates_of(sample)))["all"]["all"].f1 > 0.78
