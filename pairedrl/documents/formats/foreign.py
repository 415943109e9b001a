"""Names the formats that people bring and PairedRL does not read, each with what to do instead."""

import re
from typing import NamedTuple

from pairedrl.storage.decoding.detection import PACKED_SUFFIX


class _Format(NamedTuple):
    name: str
    advice: str
    endings: tuple[str, ...]
    start: bytes


_HEADERS = rb"(?:[\w-]+:[^\n]*\n(?:[ \t][^\n]*\n)*)"
_MAIL = _HEADERS + rb"*?(?i:Received|Return-Path|MIME-Version|Message-ID):|From:[^\n]*@[^\n]*\n" + _HEADERS
_UNMISTAKABLE = (
    _Format("a tar archive", "unpack it, and give the folder", (".tar", ".tgz"), rb"(?s:.{257})ustar(?:\0|  \0)"),
    _Format("a WARC web archive", "extract its pages as .html files", (".warc", ".wet", ".arc"), rb"WARC/\d\.\d+\r?\n"),
    _Format("an RTF document", "save its text as .txt", (".rtf",), rb"\{\\rtf"),
)
_OTHERS = (
    _Format("a saved web archive (MHTML)", "save the page as .html", (".mht", ".mhtml"), rb"From: <Saved by "),
    _Format("an mbox mailbox", "save each message's text as .txt", (".mbox",), rb"From \S+ [^\n]*\d\r?\n" + _HEADERS),
    _Format("an e-mail message (.eml)", "save its text as .txt", (".eml", ".emlx"), _MAIL),
    _Format(
        "YAML", "save it as JSON", (".yaml", ".yml"), rb"%YAML |---\r?\n(?:- )?[\w-]+:\s|- [\w-]+: [^\n]*\n  [\w-]+:"
    ),
    _Format(
        "XML, but not an RSS or Atom feed",
        "`pairedrl convert` reads annotated corpora, and other texts can be saved as JSON Lines or CSV",
        (".xml", ".rdf", ".opml", ".sgm", ".sgml", ".nitf", ".tei"),
        rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml\s|<[\w:]+\s+xmlns[:=])",
    ),
)


def _message(found: _Format | None) -> str | None:
    return f"is {found.name}, which is not read; {found.advice}" if found else None


def unmistakable_format(head: bytes) -> str | None:
    """Says which format a file is in, if it starts in a way that no text does."""
    return _message(next((each for each in _UNMISTAKABLE if re.match(each.start, head)), None))


def likely_format(name: str, head: bytes) -> str | None:
    """Says which format a file is in, by its name or else by its start. Ask only once no readable format fits."""
    name, formats = PACKED_SUFFIX.sub("", name).lower(), (*_UNMISTAKABLE, *_OTHERS)
    named = next((each for each in formats if name.endswith(each.endings)), None)
    return _message(named or next((each for each in formats if re.match(each.start, head)), None))
