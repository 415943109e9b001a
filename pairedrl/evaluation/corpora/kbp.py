"""Reads TAC KBP 2015-2017: Rich ERE, the event hoppers of 2015, and .tbf, each over separate source texts."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from pairedrl.errors import InputError
from pairedrl.evaluation.corpora.corpus import UNSPLIT, Corpus
from pairedrl.evaluation.corpora.markup import XmlFile, dotted_type
from pairedrl.evaluation.corpora.release import Release, files_under
from pairedrl.evaluation.corpora.standoff import Annotation, Quoted, standoff_fields
from pairedrl.evaluation.formats.tbf import TbfDocument, read_tbf, read_token_table
from pairedrl.storage import Location
from pairedrl.storage.decoding.detection import ERE_SUFFIX
from pairedrl.vocabulary import Span

_TEXT_SUFFIX = re.compile(r"(\.cmp|\.mpdf)?\.(txt|xml)$")
_TABLE_SUFFIX = re.compile(r"(\.cmp|\.mpdf)?(\.txt|\.xml)?\.tab$")
_COMPANION_FOLDERS = ("source", "txt", "tkn", "token_offset")
_YEAR = re.compile(r"/(201[567])/(?:training|eval)/|/LDC(2017)E54")
_SPLIT_OF_YEAR = {"2015": "train", "2016": "dev", "2017": "test"}


class _Companions:
    """Finds the source texts and token tables in and around a corpus, by document id."""

    def __init__(self, release: Release, texts: Location | None) -> None:
        if texts and not texts.is_dir():
            raise InputError(f"{texts}: --texts needs the folder of source texts")
        files = files_under(texts) if texts else list(release.files)
        if not texts and release.files == [release.origin]:
            files += release.origin.parent.children()
        for folder in filter(None, map(release.beside, _COMPANION_FOLDERS)):
            files += folder.children() if folder.is_dir() else []
        self._preferred = texts.path + "/" if texts else None
        self._files: dict[tuple[str, str], list[Location]] = defaultdict(list)
        for file in files:
            for what, suffix in (("source text", _TEXT_SUFFIX), ("token table", _TABLE_SUFFIX)):
                if suffix.search(file.name):
                    self._files[what, suffix.sub("", file.name)].append(file)

    def find(self, what: str, names: list[str], near: Location) -> Location:
        def rank(file: Location) -> tuple[bool, int, bool]:
            shared = posixpath.commonprefix([file.path.split("/"), near.path.split("/")])
            return bool(self._preferred and file.path.startswith(self._preferred)), len(shared), "/source/" in file.path

        for name in names:
            if found := self._files.get((what, name)):
                return max(found, key=rank)
        raise InputError(f"{near}: found no {what} for {names[0]}; name the folder that holds it with --texts")


def _split(release: Release, file: Location, otherwise: str) -> str:
    """Chooses a file's split by its year: the paper trains on 2015, tunes on 2016 and tests on 2017."""
    years = [match[1] or match[2] for match in _YEAR.finditer(file.path)]
    years += [folder for folder in release.folders_of(file) if folder in _SPLIT_OF_YEAR]
    return _SPLIT_OF_YEAR[years[-1]] if years and otherwise == UNSPLIT else otherwise


def _span(xml: XmlFile, element: Element) -> Span:
    offset = xml.number(element, "offset")
    return offset, offset + xml.number(element, "length")


def _ere_annotations(xml: XmlFile) -> Iterator[Annotation]:
    spans = {xml.attribute(filler, "id"): _span(xml, filler) for filler in xml.root.iterfind(".//fillers/filler")}
    for entity in xml.root.iterfind(".//entities/entity"):
        for mention in entity.iterfind("entity_mention"):
            name, head = xml.attribute(mention, "id"), mention.find("nom_head")
            spans[name] = _span(xml, mention)
            meta = {"noun_type": mention.get("noun_type"), "head": head is not None and list(_span(xml, head))}
            quoted = Quoted(spans[name], mention.findtext("mention_text", ""))
            yield Annotation(name, "entity", quoted, entity.get("type"), xml.attribute(entity, "id"), meta=meta)
    for hopper in xml.root.iter("hopper"):
        for mention in hopper.iterfind("event_mention"):
            arguments = []
            for argument in mention.iterfind("em_arg"):
                filler = argument.get("entity_mention_id") or argument.get("filler_id")
                if filler not in spans:
                    raise InputError(f"{xml.locate(mention)}: an argument names {filler!r}, which the file lacks")
                arguments.append((xml.attribute(argument, "role"), spans[filler]))
            trigger = xml.child(mention, "trigger")
            yield Annotation(
                xml.attribute(mention, "id"),
                "event",
                Quoted(_span(xml, trigger), trigger.text or ""),
                dotted_type(mention, "type", "subtype"),
                xml.attribute(hopper, "id"),
                arguments,
                {"realis": mention.get("realis")},
            )


def read_ere(release: Release, files: dict[Location, str], texts: Location | None) -> Corpus:
    corpus, companions = Corpus(), _Companions(release, texts)
    for file, split in files.items():
        xml = XmlFile(file)
        if not any(element.tag in ("hoppers", "hopper", "entities") for element in xml.root.iter()):
            raise InputError(f"{file}: holds neither <hoppers> nor <entities>, so it is not Rich ERE")
        document_id = ERE_SUFFIX.sub("", file.name).removesuffix(".xml")
        document_id = document_id.removesuffix(".cmp").removesuffix(".mpdf")
        text = companions.find("source text", [document_id, xml.root.get("doc_id", "")], file)
        fields = standoff_fields(str(file), document_id, text, list(_ere_annotations(xml)), corpus, tags_count=True)
        corpus.add(file, _split(release, file, split), **fields)
    return corpus


def _tbf_annotations(file: Location, document: TbfDocument, companions: _Companions) -> Iterator[Annotation]:
    table: dict[str, Span] = {}
    if any(mention.tokens for mention in document.mentions):
        tokens = read_token_table(companions.find("token table", [document.id], file))
        table = {name.removeprefix("t"): span for name, span in tokens.items()}
    cluster_of = {member: str(number) for number, members in enumerate(document.clusters) for member in members}
    for mention in document.mentions:
        names = [token.removeprefix("t") for token in mention.tokens]
        if unknown := [name for name in names if name not in table]:
            raise InputError(f"{file}, line {mention.line}: the token table of {document.id} has no t{unknown[0]}")
        pieces = sorted(mention.spans or [table[name] for name in names])
        quoted = Quoted((pieces[0][0], max(end for _, end in pieces)), mention.text)
        meta = {"realis": mention.realis} | ({"pieces": list(map(list, pieces))} if len(pieces) > 1 else {})
        yield Annotation(mention.id, "event", quoted, mention.type, cluster_of.get(mention.id), meta=meta)


def read_nuggets(release: Release, files: dict[Location, str], texts: Location | None) -> Corpus:
    corpus, companions = Corpus(), _Companions(release, texts)
    for file, split in files.items():
        for document in read_tbf(file):
            where = f"{file}, document at line {document.line}"
            text = companions.find("source text", [document.id], file)
            annotations = list(_tbf_annotations(file, document, companions))
            in_pieces = sum("pieces" in each.meta for each in annotations)
            corpus.note("mentions in several pieces, kept from first to last", in_pieces)
            fields = standoff_fields(where, document.id, text, annotations, corpus, tags_count=True)
            corpus.add(where, _split(release, file, split), **fields)
    return corpus
