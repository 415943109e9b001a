"""Puts a report's data, style and script into one file that loads nothing else."""

import base64
import hashlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import jinja2

from pairedrl.answers.sources import sources_of
from pairedrl.runs.publishing import report_outputs, sealed
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.owned import Outputs

_FOLDER = Path(__file__).parent
_SCRIPTS = "data elements dates finding visits sentences lists wordings marks pending parts preview marking members"
_SCRIPTS += " entries days timeline overview stories entities clusters articles mistakes search saved start"
"""The scripts share one scope, and run in this order."""


@dataclass(frozen=True)
class PageFile:
    name: str
    outputs: Outputs

    @classmethod
    def of(
        cls, run: Run, target: Location, overwrite: bool, gold: str | None = None, model: str | None = None
    ) -> "PageFile":
        """Prepares the file, and raises before the page is built if it may not be written there."""
        inputs = partial(sources_of, run, target, gold, model)
        outputs = report_outputs(target.parent, overwrite=overwrite, inputs=inputs)
        outputs.check([target.name])
        return cls(target.name, outputs)

    def write(self, data: dict[str, Any], title: str) -> list[str]:
        """Writes the page, and returns warnings."""
        self.outputs.write({self.name: [sealed(_render(data, title).encode())]})
        return self.outputs.notes


def _render(data: dict[str, Any], title: str) -> str:
    template, style = ((_FOLDER / f"page.{end}").read_text(encoding="utf-8") for end in ("html", "css"))
    sources = ((_FOLDER / f"script/{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS.split())
    script = "\n".join(['"use strict";', *sources])
    # The page's policy lets this one script run, whatever the documents hold.
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    # The data stays ASCII, which a browser reads faster: it then needs one byte for each character.
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(template).render(
        data=data, title=title, style=style, script=script, script_hash=script_hash
    )
