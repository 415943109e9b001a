"""Writes invented corpus files and reads the result back in plain terms."""

from pairedrl.evaluation.corpora.convert import ConvertOptions, read_corpus
from pairedrl.storage import Location

ECB_SENTENCES = "Topic,File,Sentence Number\n36,1ecbplus,1\n2,1ecb,1\n"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def read(path, **options):
    return read_corpus(Location.of(path), ConvertOptions(**options))


def only_document(path, **options):
    (document,) = read(path, **options)[1].documents
    return document


def mentions(document, kind=None):
    """The words and the cluster of each mention."""
    return [
        (document.text[each.start : each.end], each.cluster) for each in document.mentions if kind in (None, each.kind)
    ]


def ids(corpus):
    return {split: [document.id for document in documents] for split, documents in corpus.splits.items()}


def conll(name, *rows):
    return "\n".join([f"#begin document ({name}); part 0", *rows, "#end document\n"])


def ecb_xml():
    """A URL, a checked sentence with a blank token and a tab, and an unchecked sentence."""
    sentences = [["http", ":"], ["Mira", "\t", "checked\t", "herself", "in", "&amp;", "rested"], ["She", "left"]]
    words = [(number, word) for number, sentence in enumerate(sentences) for word in sentence]
    tokens = "".join(f'<token t_id="{t}" sentence="{s}">{word}</token>' for t, (s, word) in enumerate(words, 1))
    return f"""<Document>{tokens}<Markables>
        <ACTION_OCCURRENCE m_id="1"><token_anchor t_id="7"/><token_anchor t_id="5"/></ACTION_OCCURRENCE>
        <NEG_ACTION_STATE m_id="2"><token_anchor t_id="9"/></NEG_ACTION_STATE>
        <HUMAN_PART_PER m_id="3"><token_anchor t_id="3"/></HUMAN_PART_PER>
        <HUMAN_PART_PER m_id="4"><token_anchor t_id="6"/></HUMAN_PART_PER>
        <ACTION_OCCURRENCE m_id="5"><token_anchor t_id="11"/></ACTION_OCCURRENCE>
        <ACTION_OCCURRENCE m_id="6" TAG_DESCRIPTOR="check_in"/>
        </Markables><Relations>
        <CROSS_DOC_COREF r_id="1" note="ACT1"><source m_id="1"/><target m_id="6"/></CROSS_DOC_COREF>
        <INTRA_DOC_COREF r_id="2"><source m_id="3"/><source m_id="4"/><target m_id="7"/></INTRA_DOC_COREF>
        </Relations></Document>"""
