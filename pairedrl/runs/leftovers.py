"""Finds what else in a run's folder may hold the words of a removed document: our scratch files, and users' own."""

import re

from pairedrl.runs.run import REPORT, SET_ASIDE, Run
from pairedrl.storage import Location
from pairedrl.storage.folders import ADDING, MARK, RECORDS, WORKING_FILES
from pairedrl.storage.owned import discard

_LEASES = "leases"
_LOG = r"logs/\d{8}-\d{6}\.log"
_HALF_WRITTEN = re.compile(rf"\.(?:{re.escape(REPORT)}|{re.escape(SET_ASIDE)})\.[0-9a-f]{{32}}\.tmp")
_WORDLESS = re.compile(rf"work/(?:{MARK}|{_LOG})|(?:.*/)?{re.escape(RECORDS)}/(?:inventory\.json|[^/]+\.made)")


def discard_scratch(out: Location) -> None:
    """Deletes the working files of all jobs, finished or killed, and any side file that one has left half-written."""
    work = out / "work"
    discard(work / ADDING, work / ADDING)
    for each in work.children():
        if each.name != _LEASES:
            discard(work, each)
    for name in filter(_HALF_WRITTEN.fullmatch, out.files(recursive=False)):
        discard(out, out / name, _HALF_WRITTEN)


def discard_logs(out: Location) -> None:
    """Deletes the commands' logs, since a trace can quote a document."""
    discard(out / "work", out / "work/logs", re.compile(_LOG))


def other_files_warnings(run: Run) -> list[str]:
    """Names each file in the run's folder that is not part of the run."""
    ours = {*run.file_names(), *([SET_ASIDE] if run.manifest.set_aside else [])}
    others = (name for name in run.location.files() if name not in ours and not _WORDLESS.fullmatch(name))
    return [
        f"{run.location / name}: is not part of the run, so it stays, with any removed text that it holds"
        for name in others
        if not WORKING_FILES.fullmatch(name.removeprefix("work/")) or not name.startswith(f"work/{_LEASES}/")
    ]
