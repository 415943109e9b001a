"""The names that every layer shares. Standard library only, so that the model can import it."""

from typing import Literal

DateOrder = Literal["dmy", "mdy"]
Kind = Literal["event", "entity"]
Role = Literal["arg0", "arg1", "loc", "time"]
Scope = Literal["within", "across", "blended"]
"""What a threshold is for. `blended` is across documents too, but on a budget."""
Precision = Literal["fp32", "bf16", "fp16"]
Span = tuple[int, int]
"""Start and exclusive end, in Unicode code points unless a name says tokens."""

FASTEST = "fastest"
"""The precision that `auto` stands for with a model that works on a budget."""
KINDS: tuple[Kind, ...] = ("event", "entity")
ROLES: tuple[Role, ...] = ("arg0", "arg1", "loc", "time")
TYPES: dict[Kind, tuple[str, ...]] = {
    "event": ("other", "speech"),
    "entity": ("other", "person", "organization", "place", "time"),
}
"""Those that the reader gives."""
