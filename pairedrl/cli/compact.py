"""`pairedrl compact`."""

from pairedrl.cli.options import MovedModel, RunPath


def compact(run: RunPath, model: MovedModel = None) -> None:
    """Merge the small files that many additions have left in a run, and upgrade an older format. No id changes."""
    from pairedrl.pipeline import compact as compacting
    from pairedrl.storage import Location
    from pairedrl.storage.executor import Executor

    before, after = compacting.compact(Location.of(run), Executor(), model)
    if before.manifest.format == after.manifest.format:
        print(f"{after.location}: {len(before.file_names()):,} files are now {len(after.file_names()):,}")
    else:
        print(f"{after.location}: upgraded from format {before.manifest.format} to {after.manifest.format}")
