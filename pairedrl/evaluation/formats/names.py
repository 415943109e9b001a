"""Ids and labels as single fields of the formats that have no quoting."""

import re
from urllib.parse import quote

_RESERVED = re.compile(r"[\s\ufeff%#,;()]")


def escape(name: str) -> str:
    """Percent-encode what CoNLL or .tbf would take for a separator; `urllib.parse.unquote` undoes it."""
    return _RESERVED.sub(lambda match: quote(match.group()), name)
