"""`morphotex inspect`, and `morphotex evaluate --defects`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fastimpl.app.commands.options import (
    Backend,
    BackendOption,
    ChannelOption,
    ExcludeOption,
    Format,
    FormatOption,
    HtmlOption,
    IncludeOption,
    JobsOption,
    MasksOption,
    PlaneOption,
    SchedulerOption,
)
from fastimpl.app.commands.output import print_rows, tell
from fastimpl.app.commands.running import Run, running

if TYPE_CHECKING:
    from fastimpl.app.files.images import Reading
    from fastimpl.app.surfaces.inspector import Inspection, Inspector

Report = StrEnum("Report", ["images", "defects"])
FIELDS = {
    Report.images: ("image", "score", "defective"),
    Report.defects: ("image", "score", "top", "left", "bottom", "right", "area"),
}
DEFAULT_FALSE_ALARMS = 0.05


def _share(text: str) -> float:
    share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    if not 1e-6 <= share <= 0.5:
        raise typer.BadParameter(f"{text} is not between 0.000001 and 0.5; five in a hundred is 0.05 or 5%")
    return share


FalseAlarmsOption = Annotated[
    float | None,
    typer.Option(
        parser=_share,
        metavar="RATE",
        help="The share of good pictures to flag, as 0.01 or 1%.  [default: 5%]",
    ),
]


def command(
    good: Annotated[
        Path, typer.Argument(help="A folder of good samples, one such picture, or an inspector.")
    ],
    images: Annotated[
        list[Path] | None, typer.Argument(help="Image files or folders.", readable=False)
    ] = None,
    false_alarms: FalseAlarmsOption = None,
    report: Annotated[Report, typer.Option(help="A row for each image, or for each flaw.")] = Report.images,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write heat maps and masks here.")
    ] = None,
    html: HtmlOption = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Keep the inspector, to give as GOOD next time.")
    ] = None,
    masks: MasksOption = None,
    channel: ChannelOption = None,
    plane: PlaneOption = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    output: FormatOption = Format.table,
    backend: BackendOption = Backend.fast,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Find the flaws in pictures of a surface, from good samples alone."""
    if not (images or save):
        raise typer.BadParameter("give some images to inspect, or --save")
    with running(jobs, scheduler, include, exclude) as run:
        from fastimpl.app.files.images import Reading, reading_for
        from fastimpl.app.files.masks import find_masks, with_masks
        from fastimpl.app.files.reports import check_report, write_report
        from fastimpl.app.storage.store import is_store
        from fastimpl.app.surfaces import flaw_pictures
        from fastimpl.app.surfaces.good_samples import fit_inspector
        from fastimpl.app.surfaces.output_folders import check_outputs, output_paths
        from fastimpl.app.surfaces.saved import save_inspector

        samples, paths = [] if is_store(good) else run.images([good]), run.images(images or [])
        items = with_masks(samples + paths, find_masks(samples + paths, masks))
        if html:
            check_report(html)
        outputs = output_paths(paths, out, flaw_pictures.ENDINGS) if out else []
        check_outputs(outputs, flaw_pictures.KIND, samples + paths)
        reading = Reading(channel, plane)
        if is_store(good):
            inspector, usual_rate = _loaded(good, reading, backend)
        else:
            reading, usual_rate = reading_for(samples, reading, run.client), DEFAULT_FALSE_ALARMS
            inspector = fit_inspector(items[: len(samples)], reading, backend, run.each)
        rate = false_alarms or usual_rate
        threshold = inspector.threshold(rate)
        if save:
            save_inspector(save, inspector, rate)
            tell(f"saved {save}, whose threshold is {threshold:.2f}")
        if not images:
            return
        outlines = bool(out or html or report == Report.defects)
        # Threads write their own maps, but a cluster's workers may not see the folder.
        maps = dict(zip(map(Path.absolute, paths), outputs, strict=True)) if out and not run.client else {}
        work = partial(flaw_pictures.examined, inspector, threshold, outlines, html is not None, maps)
        rows, page, verdicts = [], [], []
        for at, (found, calibration, drawn) in run.each("Inspecting", work, items[len(samples) :]):
            rows += _rows_of(paths[at], found, report)
            verdicts.append(found.defective)
            if out and not maps:
                flaw_pictures.write_maps(outputs[at], found, threshold, calibration)
            if html:
                page.append(flaw_pictures.report_row(paths[at], found, drawn))
        print_rows(rows, output, FIELDS[report])
        summary = (
            f"{sum(verdicts):,} of {len(verdicts):,} score over {threshold:.2f}, the threshold for "
            f"{100 * rate:g}% false alarms from {inspector.baseline.pictures:,} good picture(s)"
        )
        tell(summary)
        if html:
            write_report(html, "Inspection", summary, page, side=flaw_pictures.SIDE)


def _loaded(path: Path, asked: "Reading", backend: str) -> tuple["Inspector", float]:
    from fastimpl.app.surfaces.saved import load_inspector

    inspector, rate = load_inspector(path, backend)
    for option in ("channel", "plane"):
        if getattr(asked, option) not in (None, getattr(inspector.reading, option)):
            raise ValueError(
                f"{path}: was fitted with another --{option}; leave the option out, or fit again"
            )
    return inspector, rate


def _rows_of(path: Path, found: "Inspection", report: Report) -> list[dict[str, Any]]:
    subjects = [found] if report == Report.images else found.flaws
    return [
        {"image": str(path)} | {name: getattr(one, name) for name in FIELDS[report][1:]} for one in subjects
    ]


def evaluation_rows(
    run: Run,
    folder: Path,
    false_alarms: float | None,
    report: str | None,
    choice: dict[str, Any],
    backend: str,
) -> list[dict[str, Any]]:
    """The rows of `evaluate --defects`: its summary, its classes, or its queries."""
    from fastimpl.app.files.images import Reading
    from fastimpl.app.surfaces.evaluation import GOOD, evaluate_defects, has_defect_layout

    if not has_defect_layout(folder):
        raise ValueError(f"{folder}: --defects needs the folders train/good and test in it, as in MVTec AD")
    good, (tests, kinds) = run.images([folder / "train" / GOOD]), run.examples(folder / "test")
    rate = false_alarms or DEFAULT_FALSE_ALARMS
    result = evaluate_defects(folder, good, tests, kinds, rate, Reading(**choice), backend, run.each)
    if report == "queries":
        return [
            {"image": str(one.path), "class": one.kind, "score": one.score, "defective": one.defective}
            for one in result.tested
        ]
    return result.kinds if report == "classes" else [result.summary]
