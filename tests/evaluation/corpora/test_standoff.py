"""KBP and ACE, on invented files with the quirks of the licensed ones."""

import re
from xml.sax.saxutils import escape

import pytest

from pairedrl.errors import InputError
from pairedrl.storage import Location
from tests.evaluation.corpora.files import ids, mentions, only_document, read, write

FORUM = (
    '<post author="wren" id="p1">\n<quote>Café 😀 R&amp;D</quote>\nRebels killed the\nMayor in Orl on Monday. '
    'The <a href="x">counter-attack</a> failed.\n'
)


def _at(words, source=FORUM):
    return f'offset="{source.index(words)}" length="{len(words)}"'


def _entity(name, words):
    quoted = escape(" ".join(words.split()))
    mention = f'<entity_mention id="{name}" {_at(words)}><mention_text>{quoted}</mention_text></entity_mention>'
    return f'<entity id="ent-{name}" type="PER">{mention}</entity>'


def _event(name, subtype, words, arguments=""):
    trigger = f"<trigger {_at(words)}>{words}</trigger>"
    return f'<event_mention id="{name}" type="life" subtype="{subtype}">{trigger}{arguments}</event_mention>'


ARGUMENTS = """<em_arg role="agent" entity_mention_id="m3"/><em_arg role="victim" entity_mention_id="m4"/>
    <em_arg role="time" filler_id="f1"/><em_arg role="instrument" entity_mention_id="m2"/>"""
ERE = f"""<deft_ere doc_id="d"><entities>
    {_entity("m1", "wren")}{_entity("m2", "R&amp;D")}{_entity("m3", "Rebels")}{_entity("m4", "the" + chr(10) + "Mayor")}
    </entities><fillers><filler id="f1" {_at("Monday")}/></fillers>
    <relations><relation><relation_mention><trigger {_at("failed")}/></relation_mention></relation></relations>
    <hoppers><hopper id="h1">{_event("e1", "die", "killed", ARGUMENTS)}</hopper>
    <hopper id="h2">{_event("e2", "attack", "killed")}{_event("e3", "attack", "attack")}</hopper>
    </hoppers></deft_ere>"""
HOPPERS = f'<any><hoppers><hopper id="h1">{_event("e1", "die", "-")}</hopper></hoppers></any>'


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_rich_ere(tmp_path, line_end):
    write(tmp_path, {"ere/d.rich_ere.xml": ERE, "source/d.mpdf.xml": FORUM.replace("\n", line_end)})
    document = only_document(tmp_path / "ere")
    assert mentions(document, "event") == [("killed", "d/h1"), ("killed", "d/h2"), ("attack", "d/h2")]
    assert [words for words, _ in mentions(document, "entity")] == ["wren", "R&amp;D", "Rebels", "the\nMayor"]
    death = next(mention for mention in document.mentions if mention.id == "e1")
    assert (death.start, death.type, len(death.meta["roles"])) == (FORUM.index("killed"), "life.die", 4)
    arguments = {role: document.text[start:end] for role, (start, end) in death.arguments.items()}
    assert arguments == {"arg0": "Rebels", "arg1": "the\nMayor", "time": "Monday"}
    sentences = [" ".join(document.text[start:end].split()) for start, end in document.sentences]
    assert sentences == [
        "wren",
        "Café 😀 R&amp;D",
        "Rebels killed the Mayor in Orl on Monday.",
        "The counter-attack failed.",
    ]


def test_the_papers_years(tmp_path):
    layout = {
        "E02/data/2015/training/{}/a": ("event_hopper", ".event_hoppers.xml", HOPPERS, ".txt"),
        "E02/data/2015/eval/{}/b": ("hopper", ".event_hoppers.xml", HOPPERS, ".cmp.txt"),
        "E02/data/2016/eval/eng/df/{}/c": ("ere", ".rich_ere.xml", ERE, ".xml"),
        "E02/data/2016/eval/spa/df/{}/x": ("ere", ".rich_ere.xml", ERE, ".xml"),
        "LDC2017E54_eval/data/eng/nw/{}/e": ("ere", ".rich_ere.xml", ERE, ".xml"),
    }
    for path, (folder, suffix, content, text_suffix) in layout.items():
        write(tmp_path, {path.format(folder) + suffix: content, path.format("source") + text_suffix: FORUM})
    name, corpus = read(tmp_path)
    assert (name, ids(corpus)) == ("ere", {"train": ["b", "a"], "dev": ["c"], "test": ["e"]})
    assert mentions(corpus.splits["train"][0]) == [("-", "b/h1")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"d.rich_ere.xml": ERE}, "no source text for d; .* --texts"),
        ({"d.rich_ere.xml": ERE, "d.txt": "xx" + FORUM}, "m1: expected 'wren' .* unchanged source text"),
        ({"d.rich_ere.xml": ERE.replace('filler_id="f1"', 'filler_id="f2"'), "d.txt": FORUM}, "e1.* names 'f2'"),
        ({"d.rich_ere.xml": ERE.replace('length="4"', 'length="x"'), "d.txt": FORUM}, "m1.* not a whole number"),
        ({"d.rich_ere.xml": ERE[:-5]}, "not well-formed XML .*line"),
        ({"d.rich_ere.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'}, "declares XML entities"),
    ],
)
def test_broken_ere_is_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, files))


def test_one_misquoted_mention_is_kept_and_reported(tmp_path):
    _, corpus = read(write(tmp_path, {"d.rich_ere.xml": ERE.replace(">Rebels<", ">Troops<"), "d.txt": FORUM}))
    assert len(corpus.documents[0].mentions) == 7
    assert any("expected 'Troops'" in note for note in corpus.notes)


@pytest.mark.parametrize(
    "spans", [("6,10;14,17", "22,28", "22,28"), ("t1,t3", "t5", "t5")], ids=["characters", "tokens"]
)
def test_tbf(tmp_path, spans):
    text = "<P>We gave it out and bought more</P>"
    table = "".join(f"t{n}\t{m[0]}\t{m.start()}\t{m.end() - 1}\n" for n, m in enumerate(re.finditer(r"\w\w+", text)))
    rows = zip(("E1", "E2", "E3"), spans, ("gave out", "bought", "bought"), ("A_B", "A_B", "A_C"), strict=True)
    body = "".join("s\td\t" + "\t".join(row) + "\tActual\n" for row in rows)
    tbf = f"#BeginOfDocument d\n{body}@Coreference\tR1\tE1,E2\n@After\tR2\tE1,E3\n#EndOfDocument\n"
    write(tmp_path, {"key/gold.tbf": tbf, "elsewhere/d.txt": text, "elsewhere/d.txt.tab": table})
    document = only_document(tmp_path / "key/gold.tbf", texts=Location.of(tmp_path / "elsewhere"))
    assert mentions(document, "event") == [("gave it out", "d/0"), ("bought", "d/0"), ("bought", None)]
    assert document.mentions[0].meta == {"realis": "Actual", "pieces": [[6, 10], [14, 17]]}


SGM = (
    '<DOC>\n<DOCID> N.1 </DOCID>\n<HEADLINE\n x="1">Arrest at A&amp;B</HEADLINE>\n'
    "<TEXT>\nOld Lund was held\nFriday.\n</TEXT></DOC>"
)
COUNTED = "\n N.1 \nArrest at A&amp;B\n\nOld Lund was held\nFriday.\n"


def _charseq(part, words):
    start = COUNTED.index(words)
    return f'<{part}><charseq START="{start}" END="{start + len(words) - 1}">{words}</charseq></{part}>'


APF = f"""<?xml version="1.0"?><!DOCTYPE source_file SYSTEM "apf.v5.1.1.dtd"><source_file><document DOCID="N.1">
    <entity ID="E1" TYPE="PER" SUBTYPE="Individual">
    <entity_mention ID="E1-1" TYPE="NAM">{_charseq("extent", "Old Lund ")}{_charseq("head", "Lund")}</entity_mention>
    </entity><entity ID="E2"><entity_mention ID="E2-1">{_charseq("head", "A&amp;B")}</entity_mention></entity>
    <timex2 ID="T1"><timex2_mention ID="T1-1">{_charseq("extent", "Friday")}</timex2_mention></timex2>
    <event ID="V1" TYPE="Justice" SUBTYPE="Arrest-Jail" TENSE="Past"><event_argument REFID="E1" ROLE="Person"/>
    <event_mention ID="V1-1">{_charseq("anchor", "Arrest")}<event_mention_argument REFID="E2-1" ROLE="Place"/>
    </event_mention><event_mention ID="V1-2">{_charseq("extent", "Lund was held")}{_charseq("anchor", " held")}
    <event_mention_argument REFID="E1-1" ROLE="Person"/><event_mention_argument REFID="T1-1" ROLE="Time-Within"/>
    </event_mention></event></document></source_file>"""


def test_ace(tmp_path):
    for name in ("English/nw/timex2norm/N.1", "English/nw/adj/N.1", "English/bc/timex2norm/N.2", "Arabic/nw/adj/A.1"):
        write(tmp_path, {f"ace/data/{name}.sgm": SGM, f"ace/data/{name}.apf.xml": APF})
    write(tmp_path, {"lists/test.doc.txt": "nw/timex2norm/N.1\r\n", "lists/dev.doc.txt": "N.3\n"})
    name, corpus = read(tmp_path / "ace", splits=Location.of(tmp_path / "lists"))
    assert (name, ids(corpus)) == ("ace", {"test": ["N.1"], "documents": ["N.2"]})
    assert corpus.notes["ids in the split lists that the source lacks"] == 1
    (document,) = corpus.splits["test"]
    assert document.text == COUNTED
    assert mentions(document) == [
        ("Arrest", "N.1/V1"),
        ("A&amp;B", "N.1/E2"),
        ("Old Lund", "N.1/E1"),
        ("held", "N.1/V1"),
    ]
    arguments = [{role: COUNTED[start:end] for role, (start, end) in m.arguments.items()} for m in document.mentions]
    assert arguments == [{"loc": "A&amp;B"}, {}, {}, {"arg1": "Old Lund", "time": "Friday"}]
    assert [COUNTED[start:end] for start, end in document.sentences][1:] == [
        "Arrest at A&amp;B",
        "Old Lund was held\nFriday.",
    ]


def test_ace_without_its_text_is_refused(tmp_path):
    with pytest.raises(InputError, match="N.1.sgm is not beside it"):
        read(write(tmp_path, {"N.1.apf.xml": APF}))
