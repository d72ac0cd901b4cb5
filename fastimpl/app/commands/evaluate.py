"""`morphotex evaluate`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fastimpl.app.commands.inspect import FalseAlarmsOption, evaluation_rows
from fastimpl.app.commands.options import (
    Backend,
    BackendOption,
    ExcludeOption,
    Format,
    FormatOption,
    HtmlOption,
    IncludeOption,
    JobsOption,
    MasksOption,
)
from fastimpl.app.commands.output import print_rows, progress, write_lines
from fastimpl.app.commands.protocols import (
    BySampleOption,
    Outcome,
    Protocol,
    SeedOption,
    SplitOption,
    TestOption,
    TrainOption,
    TrialsOption,
)
from fastimpl.app.commands.running import Run, running
from fastimpl.app.commands.texture_options import with_texture_options

if TYPE_CHECKING:
    from fastimpl.app.texture.examples import Examples
    from fastimpl.app.texture.settings import Settings

Report = StrEnum("Report", ["summary", "classes", "confusion", "queries"])
AnyFeatures = StrEnum("AnyFeatures", ["auto", "bif", "obif", "si-lps", "sv-lps"])

_MOST_CLASSES_IN_A_MATRIX = 25


@with_texture_options
def command(
    examples: Annotated[
        Path,
        typer.Argument(help="A folder with one sub-folder per class; with --ground-truth, of any images."),
    ],
    options: dict[str, Any],
    train: TrainOption = None,
    trials: TrialsOption = 10,
    seed: SeedOption = 0,
    by_sample: BySampleOption = False,
    test: TestOption = None,
    split: SplitOption = None,
    ground_truth: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Score search instead, by this list of queries and matches."),
    ] = None,
    defects: Annotated[
        bool, typer.Option("--defects", help="Score inspection instead, on a folder in MVTec AD's layout.")
    ] = False,
    false_alarms: FalseAlarmsOption = None,
    features: Annotated[
        AnyFeatures, typer.Option(help="bif and obif are for textures; si-lps and sv-lps are for search.")
    ] = AnyFeatures.auto,
    report: Annotated[
        Report | None,
        typer.Option(help="Which rows to print.  [default: summary; in a table, also classes and confusion]"),
    ] = None,
    masks: MasksOption = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    html: HtmlOption = None,
    output: FormatOption = Format.table,
    backend: BackendOption = Backend.fast,
    jobs: JobsOption = None,
) -> None:
    """Measure how well labelled textures are classified, images are found, or flaws are caught."""
    if false_alarms and not defects:
        raise typer.BadParameter("--false-alarms needs --defects")
    if ground_truth or defects:
        choice = {name: options.pop(name) for name in ("channel", "plane")}
        if (
            train
            or by_sample
            or test
            or split
            or masks
            or include
            or exclude
            or any(value is not None for value in options.values())
        ):
            raise typer.BadParameter("options for textures do not apply with --ground-truth or --defects")
    if defects:
        if ground_truth or html or features != AnyFeatures.auto or report == Report.confusion:
            raise typer.BadParameter("--defects takes no --ground-truth, --html, --features or confusion")
        with running(jobs) as run:
            print_rows(evaluation_rows(run, examples, false_alarms, report, choice, backend), output)
        return
    if ground_truth:
        if report in (Report.classes, Report.confusion):
            raise typer.BadParameter("with --ground-truth, the reports are summary and queries")
        with running(jobs) as run:
            _evaluate_search(
                run, examples, ground_truth, features.value, choice, backend, report, output, html
            )
        return
    if report == Report.queries:
        raise typer.BadParameter("--report queries needs --ground-truth or --defects")
    protocol = Protocol(examples, train, trials, seed, by_sample, test, split, masks)
    with running(jobs, None, include, exclude) as run:
        from fastimpl.app.files.reports import check_report
        from fastimpl.app.surfaces.evaluation import has_defect_layout
        from fastimpl.app.texture.settings import Settings

        if has_defect_layout(examples):
            raise ValueError(f"{examples}: has the layout of MVTec AD, not a folder per class; add --defects")
        settings = Settings.chosen(features=features.value, **options)
        if html:
            check_report(html)
        images, outcomes = protocol.outcomes(run, settings, backend)
        rows_of = {
            Report.summary: _summary_rows,
            Report.classes: _class_rows,
            Report.confusion: _confusion_rows,
        }
        print_rows([row for one in outcomes for row in rows_of[report or Report.summary](one)], output)
        if report is None and output == Format.table and len(outcomes) == 1:
            _print_details(outcomes[0])
        if html:
            _write_page(html, images, outcomes[-1], settings, backend)


def _evaluate_search(
    run: Run,
    images: Path,
    truth: Path,
    features: str,
    choice: dict[str, Any],
    backend: str,
    report: Report | None,
    output: Format,
    html: Path | None,
) -> None:
    from fastimpl.app.files.images import Reading
    from fastimpl.app.files.reports import check_report, write_report
    from fastimpl.app.retrieval.evaluation import evaluate_retrieval

    if html:
        check_report(html)
    result = evaluate_retrieval([images], truth, features, backend, progress, **choice)
    for message in result.failures:
        run.fail(message)
    print_rows(result.query_rows if report == Report.queries else [result.row], output)
    if html:
        write_report(html, "Evaluation", result.summary, result.report_rows, Reading(**choice))


def _summary_rows(outcome: Outcome) -> list[dict[str, Any]]:
    result = outcome.evaluation
    trials = len(result.accuracies)
    counts = {"classes": len(result.classes), "tested": round(result.confusion.sum() / trials)}
    return [
        {"train": outcome.train, "trials": trials, "accuracy": result.accuracy, "spread": result.spread}
        | counts
    ]


def _class_rows(outcome: Outcome) -> list[dict[str, Any]]:
    classes, rows = outcome.evaluation.classes, []
    for number, answers in enumerate(outcome.evaluation.confusion.tolist()):
        tested, right = sum(answers), answers[number]
        answers[number] = 0
        rows.append(
            {
                "train": outcome.train,
                "class": classes[number],
                "tested": tested,
                "accuracy": right / tested if tested else None,
                "most_taken_for": classes[answers.index(max(answers))] if right < tested else None,
            }
        )
    return rows


def _confusion_rows(outcome: Outcome) -> list[dict[str, Any]]:
    classes = outcome.evaluation.classes
    return [
        {"train": outcome.train, "class": truth, "answer": answer, "count": count}
        for truth, counts in zip(classes, outcome.evaluation.confusion.tolist(), strict=True)
        for answer, count in zip(classes, counts, strict=True)
    ]


def _print_details(outcome: Outcome) -> None:
    write_lines(sys.stdout, [""])
    print_rows(_class_rows(outcome), Format.table, ("class", "tested", "accuracy", "most_taken_for"))
    classes = outcome.evaluation.classes
    if len(classes) <= _MOST_CLASSES_IN_A_MATRIX:
        write_lines(sys.stdout, [""])
        matrix = [
            {"class \\ answer": f"{number:>2} {classes[number - 1]}"}
            | {str(at): one for at, one in enumerate(row, 1)}
            for number, row in enumerate(outcome.evaluation.confusion.tolist(), 1)
        ]
        print_rows(matrix, Format.table)


def _write_page(path: Path, images: "Examples", outcome: Outcome, settings: "Settings", backend: str) -> None:
    import numpy as np

    from fastimpl.app.files.reports import write_report
    from fastimpl.app.texture.model import in_batches
    from fastimpl.app.texture.review import Review

    examples = images.subset(np.flatnonzero(outcome.first_split))
    model, review = settings.fitted(examples, backend), Review(examples)
    tests = ((at, images.descriptions[at]) for at in np.flatnonzero(~outcome.first_split).tolist())
    for positions, descriptions in in_batches(tests):
        names, truths = [images.names[at] for at in positions], [images.labels[at] for at in positions]
        review.add(names, descriptions, model.decide(descriptions), truths)
    result = outcome.evaluation
    summary = f"Accuracy {result.accuracies[0]:.2%}."
    if len(result.accuracies) > 1:
        summary += (
            f" This is the first of {len(result.accuracies)} trials, whose mean is {result.accuracy:.2%}."
        )
    write_report(path, "Evaluation", summary, review.rows(), settings.reading)
