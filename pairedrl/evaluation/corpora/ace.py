"""Reads ACE 2005, which has an `.apf.xml` of events and entities for each `.sgm` text."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from pairedrl.errors import InputError
from pairedrl.evaluation.corpora.corpus import Corpus
from pairedrl.evaluation.corpora.markup import XmlFile, dotted_type
from pairedrl.evaluation.corpora.standoff import Annotation, Quoted, standoff_fields
from pairedrl.storage import Location
from pairedrl.storage.decoding.detection import APF_SUFFIX


def _quoted(xml: XmlFile, mention: Element, part: str) -> Quoted:
    characters = xml.child(mention, f"{part}/charseq")
    return Quoted((xml.number(characters, "START"), xml.number(characters, "END") + 1), characters.text or "")


def _annotations(xml: XmlFile) -> Iterator[Annotation]:
    document = xml.child(xml.root, "document")
    spans = {
        xml.attribute(mention, "ID"): _quoted(xml, mention, "extent").span
        for mention in [*document.iterfind("value/value_mention"), *document.iterfind("timex2/timex2_mention")]
    }
    for entity in document.iterfind("entity"):
        for mention in entity.iterfind("entity_mention"):
            name = xml.attribute(mention, "ID")
            parts = {part: _quoted(xml, mention, part) for part in ("head", "extent") if mention.find(part) is not None}
            quoted = parts.get("extent") or _quoted(xml, mention, "head")
            spans[name] = quoted.span
            meta = {"noun_type": mention.get("TYPE"), "head": "head" in parts and list(parts["head"].span)}
            entity_type = dotted_type(entity, "TYPE", "SUBTYPE")
            yield Annotation(name, "entity", quoted, entity_type, xml.attribute(entity, "ID"), meta=meta)
    for event in document.iterfind("event"):
        for mention in event.iterfind("event_mention"):
            arguments = []
            for argument in mention.iterfind("event_mention_argument"):
                if (filler := xml.attribute(argument, "REFID")) not in spans:
                    raise InputError(f"{xml.locate(mention)}: an argument names {filler!r}, which the file lacks")
                arguments.append((xml.attribute(argument, "ROLE"), spans[filler]))
            yield Annotation(
                xml.attribute(mention, "ID"),
                "event",
                _quoted(xml, mention, "anchor"),
                dotted_type(event, "TYPE", "SUBTYPE"),
                xml.attribute(event, "ID"),
                arguments,
                {name.lower(): event.get(name) for name in ("MODALITY", "POLARITY", "GENERICITY", "TENSE")},
            )


def read_ace(files: dict[Location, str]) -> Corpus:
    corpus = Corpus()
    for file, split in files.items():
        document_id = file.name.removesuffix(APF_SUFFIX)
        if not (text := file.parent / f"{document_id}.sgm").exists():
            raise InputError(f"{file}: its text {text.name} is not beside it")
        annotations = list(_annotations(XmlFile(file)))
        corpus.add(file, split, **standoff_fields(str(file), document_id, text, annotations, corpus, tags_count=False))
    return corpus
