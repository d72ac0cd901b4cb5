"""`morphotex classify`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fastimpl.app.commands.options import (
    Backend,
    BackendOption,
    ExcludeOption,
    Format,
    FormatOption,
    HtmlOption,
    ImagesArgument,
    IncludeOption,
    JobsOption,
    MasksOption,
    SchedulerOption,
)
from fastimpl.app.commands.output import print_rows
from fastimpl.app.commands.running import Run, running
from fastimpl.app.commands.texture_options import with_texture_options

if TYPE_CHECKING:
    from collections.abc import Callable

    from fastimpl.app.texture.examples import Examples
    from fastimpl.app.texture.model import Model
    from fastimpl.app.texture.settings import Settings

FIELDS = ("image", "label", "score", "runner_up", "margin", "familiarity", "known")


@with_texture_options
def command(
    examples: Annotated[Path, typer.Argument(help="A folder with one sub-folder per class, or a gallery.")],
    images: ImagesArgument,
    options: dict[str, Any],
    unknown: Annotated[
        bool, typer.Option("--unknown", help='Answer "unknown" for an image that is unlike every example.')
    ] = False,
    masks: MasksOption = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    html: HtmlOption = None,
    output: FormatOption = Format.table,
    backend: BackendOption = Backend.fast,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Name the texture of each image, from examples."""
    with running(jobs, scheduler, include, exclude) as run:
        from fastimpl.app.commands.describing import descriptions_of, masks_of
        from fastimpl.app.files.reports import check_report, write_report
        from fastimpl.app.storage.moves import note_gone
        from fastimpl.app.storage.origins import is_gone
        from fastimpl.app.storage.store import is_store
        from fastimpl.app.texture.model import in_batches
        from fastimpl.app.texture.review import Review

        paths = run.images(images)
        labelled = None if is_store(examples) else run.examples(examples)
        mask_of = masks_of([*(labelled[0] if labelled else ()), *paths], masks)
        if html:
            check_report(html)
        settings, model, read_examples = _model_of(run, examples, labelled, mask_of, options, backend)
        if unknown and not settings.chain.is_ridge:
            raise ValueError("--unknown needs the default features and classifier")
        review = Review(read_examples()) if html else None
        rows = []
        numbered = descriptions_of(run, "Classifying", paths, settings, backend, mask_of)
        for positions, descriptions in in_batches(numbered):
            names = [str(paths[position]) for position in positions]
            decisions = model.decide(descriptions)
            for name, decision in zip(names, decisions, strict=True):
                rows.append({"image": name, **asdict(decision)})
                if unknown and not decision.known:
                    rows[-1] |= {"label": "unknown", "runner_up": decision.label, "margin": None}
            if review:
                review.add(names, descriptions, decisions)
        print_rows(rows, output, FIELDS)
        if html and review:
            summary = f"{len(rows):,} images against {len(model.classes):,} classes from {examples}"
            write_report(html, "Textures", summary, review.rows(), settings.reading)
            shown = (str(tile.path) for row in review.rows() for tile in row.neighbours)
            note_gone((key for key in shown if Path(key).is_absolute() and is_gone(key)), "enroll")


def _model_of(
    run: Run,
    source: Path,
    labelled: tuple[list[Path], list[str]] | None,
    masks: dict[Path, Path | None],
    options: dict[str, Any],
    backend: str,
) -> tuple["Settings", "Model", "Callable[[], Examples]"]:
    """The fitted model with its settings, and a way to get its examples, which only a report needs."""
    from fastimpl.app.commands.describing import examples_of
    from fastimpl.app.texture.examples import check_class_count
    from fastimpl.app.texture.gallery import Gallery
    from fastimpl.app.texture.settings import Settings

    if labelled is None:
        gallery = Gallery(source, options, backend)
        snapshot = gallery.store.snapshot()
        return gallery.settings, gallery.model(snapshot), lambda: gallery.examples(snapshot)
    settings = Settings.chosen(**options)
    paths, labels = labelled
    check_class_count(labels)
    settings = settings.for_examples(paths, run.client)
    examples = examples_of(run, paths, labels, settings, backend, masks)
    return settings, settings.fitted(examples, backend), lambda: examples
