"""Documents and mentions, as users write them and as every stage sees them."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pairedrl.vocabulary import Kind, Role, Span


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls_and_keep_unknown_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        present = {key: value for key, value in data.items() if value is not None}
        ours = cls.model_fields
        known = {key: value for key, value in present.items() if key in ours}
        unknown = {key: value for key, value in present.items() if key not in ours}
        if unknown and isinstance(meta := known.get("meta", {}), dict):
            known["meta"] = unknown | meta
        # Parquet gives every mention every role, with nulls for the absent ones.
        if isinstance(arguments := known.get("arguments"), dict):
            known["arguments"] = {role: span for role, span in arguments.items() if span is not None}
        return known


class Mention(_Record):
    """A span of a document that names an event or an entity."""

    id: str = Field(min_length=1)
    kind: Kind
    start: int
    end: int
    type: str | None = None
    cluster: str | None = None
    """The gold cluster, corpus-wide within a kind. None is a singleton."""
    arguments: dict[Role, Span] = {}
    meta: dict[str, Any] = {}


class Document(_Record):
    """A text with whatever is known about it. Offsets count code points in `text`, end exclusive."""

    id: str = Field(min_length=1)
    text: str
    topic: str | None = None
    sentences: list[Span] | None = None
    annotated: list[Span] | None = None
    """The ranges whose mentions are complete. None is the whole text."""
    mentions: list[Mention] | None = None
    gold_topic: str | None = None
    gold_subtopic: str | None = None
    partly_labelled: bool = False
    """If it is true, only some pairs of event mentions are labelled, and `gold_topic` names the document's sheet."""
    meta: dict[str, Any] = {}

    @model_validator(mode="after")
    def _check_sheet(self) -> Self:
        if self.partly_labelled and self.gold_topic is None:
            raise ValueError("is `partly_labelled`, so it needs a `gold_topic` that names its sheet")
        return self

    @model_validator(mode="after")
    def _check_spans(self) -> Self:
        previous_end = 0
        for number, span in enumerate(self.sentences or [], 1):
            self._check_span(f"sentence {number}", span, may_be_empty=True)
            if span[0] < previous_end:
                raise ValueError(f"sentence {number} starts at {span[0]}, before the one ahead of it ends")
            previous_end = span[1]
        for span in self.annotated or []:
            self._check_span("an annotated range", span, may_be_empty=True)
        seen: set[str] = set()
        for mention in self.mentions or []:
            if mention.id in seen:
                raise ValueError(f"mention id {mention.id!r} is used twice")
            seen.add(mention.id)
            self._check_span(f"mention {mention.id!r}", (mention.start, mention.end))
            for role, span in mention.arguments.items():
                self._check_span(f"{role} of mention {mention.id!r}", span)
        return self

    def _check_span(self, what: str, span: Span, *, may_be_empty: bool = False) -> None:
        start, end = span
        if start < 0 or end > len(self.text):
            raise ValueError(f"{what} spans [{start}, {end}], outside the text of {len(self.text)} characters")
        if end < start or (end == start and not may_be_empty):
            raise ValueError(f"{what} spans [{start}, {end}]; the end is exclusive and must come after the start")

    def to_json(self) -> str:
        """One line of JSON Lines, without the fields that are at their defaults."""
        return self.model_dump_json(exclude_defaults=True)
