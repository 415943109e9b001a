"""Documents whose events have arguments, from marked text."""

import re

_ROLES = {"0": "arg0", "1": "arg1", "@": "loc", "~": "time"}
_TYPES = {"@": "place", "~": "time"}


def told(doc_id, text, **fields):
    """As "{0Police} [arrested] {1Jo Ames/person} in {@Orlanth} on {~Friday}.". The first character in curly brackets
    may make the entity an argument of the first event on its line.
    """
    plain, mentions = "", []
    for line in text.splitlines(keepends=True):
        first, roles = len(mentions), {}
        for piece in re.split(r"(\[[^]]*\]|\{[^}]*\})", line):
            if found := re.fullmatch(r"([\[{])([01@~]?)([^/]*)(?:/(\w+))?.", piece):
                kind, piece = "event" if found[1] == "[" else "entity", found[3]
                span = len(plain), len(plain + piece)
                roles |= {_ROLES[found[2]]: span} if found[2] else {}
                type = found[4] or _TYPES.get(found[2])
                mentions.append(
                    {"id": f"m{len(mentions)}", "kind": kind, "start": span[0], "end": span[1], "type": type}
                )
            plain += piece
        for event in [each for each in mentions[first:] if each["kind"] == "event"][:1]:
            event["arguments"] = roles
    return {"id": doc_id, "text": plain, "mentions": mentions, **fields}
