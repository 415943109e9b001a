"""Reads a side from CoNLL-U, with its heads, its trees and its empty nodes."""

from dataclasses import replace

from pairedrl.evaluation.corpora.conllu import STRAY_HEADS, document_name, layout_of, visible_pieces
from pairedrl.evaluation.formats.conllu import ConlluDocument, ConlluMention, Node, read_conllu
from pairedrl.evaluation.sides import EmptyNode, Side, SideDocument, SideMention, Zero
from pairedrl.storage import Location
from pairedrl.text.tokens import TokenText


def _zero(node: Node) -> Zero:
    links = (link.partition(":") for link in node.dependencies.split("|") if ":" in link)
    return Zero(EmptyNode(node.sentence, node.id), frozenset((parent, relation) for parent, _, relation in links))


def _mention(name: str, document: ConlluDocument, layout: TokenText, mention: ConlluMention) -> SideMention:
    pieces = visible_pieces(layout, mention)
    nodes = [document.nodes[index] for piece in mention.pieces for index in piece]
    head = document.nodes[mention.head] if mention.head is not None else None if pieces else nodes[0]
    return SideMention(
        (pieces[0][0], max(end for _, end in pieces)) if pieces else None,
        (name, mention.cluster),
        type=mention.type,
        pieces=tuple(pieces) if len(pieces) > 1 else (),
        head=None if mention.head is None else layout.span(mention.head, mention.head),
        empty_nodes=frozenset(EmptyNode(node.sentence, node.id) for node in nodes if node.is_empty),
        zero=_zero(head) if head and head.is_empty else None,
    )


def _document(name: str, document: ConlluDocument) -> SideDocument:
    layout = layout_of(document)
    mentions = [_mention(name, document, layout, mention) for mention in document.mentions]
    # The ids are those of `convert`, so that two mentions of one span meet their own twins in its documents.
    numbers = iter(range(1, len(mentions) + 1))
    mentions = [replace(each, id=f"m{next(numbers)}") if each.span else each for each in mentions]
    words = [(node, span) for node, span in zip(document.nodes, layout.tokens, strict=True) if not node.is_empty]
    index_of = {(node.sentence, node.id): index for index, (node, _) in enumerate(words)}
    parents = [index_of.get((node.sentence, node.parent)) for node, _ in words]
    return SideDocument(
        name,
        mentions,
        layout.text,
        scope=name,
        tokens=[span for _, span in words],
        parents=parents if any(parent is not None for parent in parents) else [],
        is_named=bool(document.name),
    )


def from_conllu(location: Location) -> Side:
    parsed = read_conllu(location)
    documents = [_document(document_name(location, each, number), each) for number, each in enumerate(parsed, 1)]
    stray = sum(each.stray_heads for each in parsed)
    return Side(location, "conllu", documents, [f"{location}: {STRAY_HEADS}: {stray:,}"] if stray else [])


def without_empty_nodes(side: Side) -> Side:
    """Drops a side's empty nodes, for scoring against a format that has only the words of the text."""
    documents = [
        replace(each, mentions=[replace(one, empty_nodes=frozenset(), zero=None) for one in each.mentions if one.span])
        for each in side.documents
    ]
    warnings = list(side.warnings)
    if zeros := sum(not one.span for each in side.documents for one in each.mentions):
        cause = "mentions of empty nodes alone are not scored, as the other side is not CoNLL-U"
        warnings.append(f"{side.location}: {zeros} {cause}")
    return replace(side, documents=documents, warnings=warnings)
