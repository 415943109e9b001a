"""The manual's examples run as they are written, with the model `small`, and print what the page shows.

| block | what is done with it |
| --- | --- |
| `sh` | each line is run |
| `console` | each line after `$ ` is run, and must print the lines below it |
| `python` | it is run in the page's one namespace, and must print the `text` block that comes next, if one does |
| `csv` | it is saved under the name that ends the paragraph above it: "save this as `NAME`:" |

In shown output, `...` stands for any lines, or inside a line for any characters. Spacing and empty lines do not count,
and a score may be off by `SCORE_GAP`, as it is between processors. All else must be the same, so show only results
that are far from a threshold. What cannot run here is named in `Session.command` and `Session.python`.
"""

import inspect
import io
import re
import shlex
import shutil
import subprocess
from contextlib import chdir, redirect_stdout
from dataclasses import fields
from pathlib import Path
from typing import NamedTuple

import pytest
from markdown_it import MarkdownIt

import pairedrl
from pairedrl.demo import NEWS
from pairedrl.result import Cluster, Member
from tests.builders import pairedrl_here

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SCORE, SCORE_GAP = r"\b[01]\.\d{2,}\b", 0.05
EVERY_BLOCK = ("sh", "console", "python", "csv")


class Block(NamedTuple):
    language: str
    text: str
    paragraph_above: str


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def blocks_of(page):
    blocks, paragraph = [], ""
    for token in tokens_of(page):
        if token.type == "inline":
            paragraph = " ".join(token.content.split())
        elif token.type == "fence":
            blocks.append(Block(token.info, token.content, paragraph))
    return blocks


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def line_fits(shown, printed):
    pattern = f"({SCORE})".join(".*".join(map(re.escape, part.split("..."))) for part in re.split(SCORE, shown))
    found = re.fullmatch(pattern, printed)
    scores = zip(re.findall(SCORE, shown), found.groups(), strict=True) if found else ()
    return bool(found) and all(abs(float(one) - float(other)) <= SCORE_GAP for one, other in scores)


def lines_fit(shown, printed):
    if not shown:
        return not printed
    if shown[0] == "...":
        return any(lines_fit(shown[1:], printed[skipped:]) for skipped in range(len(printed) + 1))
    return bool(printed) and line_fits(shown[0], printed[0]) and lines_fit(shown[1:], printed[1:])


class Session:
    """A reader who follows one page in `folder`, which stands for the checkout."""

    def __init__(self, folder):
        self.folder, self.names, self.compared, self.faults = folder, {}, 0, []
        shutil.copytree(NEWS, folder / NEWS.relative_to(ROOT), dirs_exist_ok=True)

    def command(self, line):
        match shlex.split(line, comments=True):
            case ["pairedrl", *arguments]:
                done = pairedrl_here(*arguments, cwd=self.folder)
            case ["mkdir" | "cp" | "cat", *_] as words:
                done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True)
            case ["make", target]:
                # This test is itself installed and started by make, so of a recipe only `pairedrl` is run.
                rule = re.search(rf"^{target}:.*\n((?:\t.*\n)*)", (ROOT / "Makefile").read_text(), re.MULTILINE)
                assert rule, f"the Makefile has no target {target}"
                return "".join(map(self.command, re.findall(r"\$\(BIN\)/(pairedrl .*)", rule[1])))
            case ["source", ".venv/bin/activate"]:
                assert "-m venv .venv\n" in (ROOT / "Makefile").read_text()
                return ""
            case _:
                pytest.fail(f"no way to run: {line}")
        assert done.returncode == 0, f"{line}\n{done.stderr}"
        return done.stdout

    def python(self, source):
        code = compile(source, "<the manual>", "exec")
        if "import ray" in source:  # It needs a cluster and a bucket. tests/distributed runs `resolve_dataset`.
            return ""
        with chdir(self.folder), redirect_stdout(io.StringIO()) as printed:
            exec(code, self.names)
        return printed.getvalue()

    def compare(self, example, shown, printed):
        self.compared += 1
        if not lines_fit(lines_of(shown), lines_of(printed)):
            self.faults.append(f"{example}\n--- the page shows\n{shown}--- but it prints\n{printed}")

    def follow(self, page, languages=EVERY_BLOCK):
        blocks = blocks_of(ROOT / page)
        if languages == EVERY_BLOCK:
            assert {block.language for block in blocks} <= {*EVERY_BLOCK, "text"}, "a block would not be run"
        for block, following in zip(blocks, [*blocks[1:], None], strict=True):
            match block.language if block.language in languages else None:
                case "sh":
                    for line in block.text.splitlines():
                        self.command(line)
                case "console":
                    for step in re.split(r"^\$ ", block.text, flags=re.MULTILINE)[1:]:
                        line, shown = step.split("\n", 1)
                        self.compare(line, shown, self.command(line))
                case "python":
                    printed = self.python(block.text)
                    if following and following.language == "text":
                        self.compare(block.text, following.text, printed)
                case "csv":
                    name = re.search("save this as `(.+?)`:$", block.paragraph_above)[1]
                    (self.folder / name).write_text(block.text)
        return self

    def check(self):
        assert self.compared, "the page shows no output"
        if self.faults:
            pytest.fail("\n\n".join(self.faults), pytrace=False)


@pytest.fixture(scope="module")
def readme(tmp_path_factory):
    return Session(tmp_path_factory.mktemp("readme")).follow("README.md")


def test_the_readme_runs_and_prints_what_it_shows(readme):
    readme.check()


def test_the_tutorial_runs_and_prints_what_it_shows(tmp_path):
    Session(tmp_path).follow("docs/tutorial.md").check()


@pytest.mark.parametrize(
    ("page", "languages"),
    [
        ("python.md", EVERY_BLOCK),
        ("how-it-works.md", EVERY_BLOCK),
        ("resolving.md", ("console",)),
        ("adding.md", ("console", "csv", "python")),
        ("corrections.md", ("console", "csv", "python")),
        ("daily-feed.md", ("console", "python")),
        ("own-entities.md", ("console", "csv", "python")),
    ],
)
def test_examples_beside_the_demos_run_print_what_they_show(readme, tmp_path, page, languages):
    shutil.copytree(readme.folder / "runs/demo", tmp_path / "runs/demo")
    Session(tmp_path).follow(f"docs/{page}", languages).check()


@pytest.mark.parametrize(
    ("shown", "fits"),
    [
        ("2024-03-07   won [a:m2]\n\nscore 0.80\nend", True),
        ("...\nscore 0.783\n...", True),
        ("2024-03-07 ... [a:m2]\n...", True),
        ("2024-03-08 won [a:m2]\n...", False),
        ("2024-03-07 won [a:m3]\n...", False),
        ("...\nscore 0.70\n...", False),
        ("2024-03-07 won [a:m2]\nend", False),
        ("...\nscore 0.783", False),
        ("...\nend\n...\nscore 0.783\n...", False),
    ],
)
def test_stale_output_is_told_from_shortened_output(shown, fits):
    assert lines_fit(lines_of(shown), ["2024-03-07 won [a:m2]", "score 0.783", "end"]) == fits


def test_the_python_reference_names_everything_public():
    code = " ".join(re.findall("`([^`\n]+)`", (ROOT / "docs/python.md").read_text()))
    names = {*pairedrl.__all__, *pairedrl.Document.model_fields, *pairedrl.Mention.model_fields}
    names |= {field.name for each in (Cluster, Member) for field in fields(each)}
    for each in (pairedrl.Resolver, pairedrl.Result):
        for name in (name for name in vars(each) if not name.startswith("_")):
            member = getattr(each, name)
            names |= {name, *(inspect.signature(member).parameters if callable(member) else ())}
    assert not names - {"self"} - set(re.findall(r"\w+", code))


def links_of(page):
    """(file, anchor) for each link and picture that stays in the checkout."""
    inline = (child for token in tokens_of(page) for child in token.children or ())
    for target in filter(None, (child.attrGet("href") or child.attrGet("src") for child in inline)):
        if not re.match(r"\w+:", target):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors_of(page):
    """As GitHub names headings."""
    tokens = tokens_of(page)
    headings = (tokens[place + 1] for place, token in enumerate(tokens) if token.type == "heading_open")
    texts = ("".join(child.content for child in heading.children) for heading in headings)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in texts}


def test_links_lead_to_files_and_headings():
    links = {(page.name, *link) for page in PAGES for link in links_of(page)}
    anchors = {file: anchors_of(file) for file in {file for _, file, anchor in links if anchor and file.exists()}}
    broken = [
        f"{page}: {file.name}#{anchor}"
        for page, file, anchor in links
        if not file.exists() or (anchor and anchor not in anchors[file])
    ]
    assert links
    assert not broken, "\n".join(sorted(broken))


def test_the_readme_links_to_every_page():
    assert not set(PAGES[1:]) - {file for file, _ in links_of(PAGES[0])}
