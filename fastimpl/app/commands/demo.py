"""`morphotex demo`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastimpl.app.commands.options import Backend, BackendOption, Format, FormatOption, JobsOption
from fastimpl.app.commands.output import print_rows, tell
from fastimpl.app.commands.running import Run, running

_EXAMPLE_SEEDS, _QUERY_SEEDS = range(3), range(3, 4)
_TURNS = (25, -70, 140, 90)


def command(
    output: FormatOption = Format.table, backend: BackendOption = Backend.fast, jobs: JobsOption = None
) -> None:
    """Classify and search on built-in pictures."""
    with running(jobs) as run, TemporaryDirectory() as folder:
        tell("Naming new pieces of five generated textures, from three examples of each.")
        rows = _classified(run, Path(folder), backend)
        tell("Finding four scenes again after they were turned, shrunk and dimmed.")
        rows += _found(backend)
        print_rows(rows, output)
        tell("On your own pictures: `morphotex classify EXAMPLES IMAGES`, or `morphotex index` and `search`.")


def _classified(run: Run, folder: Path, backend: str) -> list[dict[str, Any]]:
    from fastimpl.app.commands.describing import examples_of
    from fastimpl.app.files.folders import find_examples
    from fastimpl.app.samples import write_textures
    from fastimpl.app.texture.settings import Settings

    settings = Settings.chosen()
    examples, queries = (
        examples_of(run, *find_examples(write_textures(folder / name, seeds)), settings, backend)
        for name, seeds in (("examples", _EXAMPLE_SEEDS), ("queries", _QUERY_SEEDS))
    )
    decisions = settings.fitted(examples, backend).decide(queries.descriptions)
    return [
        _row("classify", f"new piece of {truth}", truth, decision.label, decision.score)
        for truth, decision in zip(queries.labels, decisions, strict=True)
    ]


def _found(backend: str) -> list[dict[str, Any]]:
    from fastimpl.app.retrieval.index import ImageIndex
    from fastimpl.app.samples import another_view, scenes

    stored, index = scenes(), ImageIndex(backend=backend)
    index.add(list(stored.values()), names=list(stored))
    rows = []
    for (name, scene), degrees in zip(stored.items(), _TURNS, strict=True):
        (match,) = index.search(another_view(scene, degrees), top=1)
        rows.append(_row("search", f"{name} turned by {degrees} degrees", name, match.key, match.score))
    return rows


def _row(job: str, query: str, truth: str, answer: str, score: float) -> dict[str, Any]:
    return {"job": job, "query": query, "answer": answer, "score": score, "right": answer == truth}
