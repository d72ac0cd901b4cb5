"""`morphotex show`: one subcommand for each picture."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fastimpl.app.commands.measure import with_search_options
from fastimpl.app.commands.options import (
    ChannelOption,
    ExcludeOption,
    ImagesArgument,
    IncludeOption,
    JobsOption,
    PlaneOption,
)
from fastimpl.app.commands.output import tell
from fastimpl.app.commands.protocols import (
    BySampleOption,
    Protocol,
    SeedOption,
    SplitOption,
    TestOption,
    TrainOption,
    TrialsOption,
)
from fastimpl.app.commands.running import running
from fastimpl.app.commands.texture_options import numbers_in, with_texture_options

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastimpl.morphology import ComponentTree
    from refimpl._common.arrays import Array

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Draw what the methods see.")

ImageArgument = Annotated[Path, typer.Argument(help="An image file.")]
ExamplesArgument = Annotated[Path, typer.Argument(help="A folder with one sub-folder per class.")]
OutArgument = Annotated[Path, typer.Argument(help="The picture to write: .png, .svg or .pdf.")]
DarkOption = Annotated[
    bool, typer.Option("--dark", help="Use the min-tree, whose nodes are dark components.")
]


@app.command()
def bif(
    image: ImageArgument,
    out: OutArgument,
    sigma: Annotated[float, typer.Option(help="The scale, in pixels.")] = 2.0,
    oriented: Annotated[bool, typer.Option("--oriented", help="Show oBIF codes.")] = False,
    orientations: Annotated[int, typer.Option(help="The n of oBIF.")] = 4,
    flatness: Annotated[
        float, typer.Option(help="The epsilon of Eq. 1; more makes more pixels flat.")
    ] = 1e-4,
    channel: ChannelOption = None,
    plane: PlaneOption = None,
) -> None:
    """The BIF or oBIF code of each pixel."""
    with _drawing(out, image) as ax:
        import numpy as np

        from fastimpl import bif_codes
        from fastimpl.app.plots import plot_bif

        grey = _read(image, channel, plane)
        grey = np.ma.filled(grey, np.ma.median(grey))  # no-data is drawn flat
        codes = bif_codes(grey, sigma, oriented, orientations=orientations, flatness=flatness)
        plot_bif(codes, oriented, orientations, ax)


@app.command()
def regions(
    image: ImageArgument,
    out: OutArgument,
    delta: Annotated[float, typer.Option(help="The margin of stability, in 255ths of the range.")] = 10,
    min_area: Annotated[int, typer.Option(help="In pixels.")] = 50,
    max_area: Annotated[float, typer.Option(help="As a share of the image.")] = 0.2,
    channel: ChannelOption = None,
    plane: PlaneOption = None,
) -> None:
    """Maximally stable regions and their ellipses."""
    with _drawing(out, image) as ax:
        from fastimpl import mser
        from fastimpl.app.plots import plot_regions

        grey = _read(image, channel, plane)
        plot_regions(grey, mser(grey, delta, min_area, max_area), ax)


@app.command()
def tree(
    image: ImageArgument,
    out: OutArgument,
    dark: DarkOption = False,
    channel: ChannelOption = None,
    plane: PlaneOption = None,
) -> None:
    """A component tree beside its level sets. A large tree is cut down to its main nodes."""
    with _drawing(out, image) as ax:
        from fastimpl.app.plots import plot_tree, small_tree

        grey = _read(image, channel, plane)
        drawn = small_tree(grey, bright=not dark)
        if (drawn.level[drawn.node_of_pixel] != grey).any():
            tell(f"note: {image}: only the {len(drawn)} largest components on a few grey levels are drawn")
        plot_tree(drawn, ax)


@app.command()
def spectrum(
    image: ImageArgument,
    out: OutArgument,
    dark: DarkOption = False,
    ground: Annotated[
        bool, typer.Option("--ground", help="Count the shapes that touch the image's edge too.")
    ] = False,
    channel: ChannelOption = None,
    plane: PlaneOption = None,
) -> None:
    """The shape-size pattern spectrum."""
    with _drawing(out, image) as ax:
        from fastimpl import pattern_spectrum, spectrum_edges
        from fastimpl.app.plots import plot_inner_spectrum, plot_spectrum

        nodes = _tree_of(image, dark, channel, plane)
        if ground:
            plot_spectrum(pattern_spectrum(nodes), spectrum_edges(nodes), ax=ax)
        else:
            plot_inner_spectrum(nodes, *_pixel_area(image), ax=ax)


@app.command()
@with_search_options
def sizes(
    images: ImagesArgument,
    out: OutArgument,
    search: dict[str, Any],
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    jobs: JobsOption = None,
) -> None:
    """The size distributions of one or more images, together."""
    with running(jobs, None, include, exclude) as run:
        from fastimpl import measure_sizes
        from fastimpl.app.plots import plot_sizes

        files = run.images(images)
        with _picture(out, *files) as ax:
            plot_sizes(measure_sizes(files, runner=run.each, **search), ax)


@app.command()
def detail(
    image: ImageArgument,
    out: OutArgument,
    index: Annotated[
        str,
        typer.Option("--bin", metavar="SIZE,SHAPE", help="Area bin 0 to 9, and noncompactness bin 0 to 5."),
    ],
    dark: DarkOption = False,
    channel: ChannelOption = None,
    plane: PlaneOption = None,
) -> None:
    """The image detail behind one bin of the spectrum."""
    position = numbers_in(index, int, "--bin")
    with _drawing(out, image) as ax:
        from fastimpl.app.plots import plot_detail

        plot_detail(_tree_of(image, dark, channel, plane), position, ax=ax)


@app.command()
def matches(
    image: ImageArgument,
    other: ImageArgument,
    out: OutArgument,
    channel: ChannelOption = None,
    plane: PlaneOption = None,
) -> None:
    """The regions that match between two pictures, and where the first lies in the second."""
    with _drawing(out, image, other) as ax:
        from fastimpl.app.files.images import Reading
        from fastimpl.app.plots import plot_matches

        plot_matches(image, other, ax, Reading(channel, plane))


@app.command()
@with_texture_options
def confusion(
    examples: ExamplesArgument,
    out: OutArgument,
    options: dict[str, Any],
    train: TrainOption = None,
    trials: TrialsOption = 10,
    seed: SeedOption = 0,
    by_sample: BySampleOption = False,
    test: TestOption = None,
    split: SplitOption = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    jobs: JobsOption = None,
) -> None:
    """The confusion matrix of an evaluation."""
    if train and "," in train:
        raise typer.BadParameter("a confusion matrix is for one number of examples", param_hint="--train")
    protocol = Protocol(examples, train, trials, seed, by_sample, test, split)
    with running(jobs, None, include, exclude) as run, _picture(out) as ax:
        from fastimpl.app.plots import plot_confusion
        from fastimpl.app.texture.settings import Settings

        _, (outcome,) = protocol.outcomes(run, Settings.chosen(**options), "fast")
        result = outcome.evaluation
        plot_confusion(result.confusion, result.classes, ax).set_title(f"Accuracy {result.accuracy:.1%}")


@app.command()
@with_texture_options
def curve(
    examples: ExamplesArgument,
    out: OutArgument,
    options: dict[str, Any],
    train: Annotated[str, typer.Option(metavar="LIST", help="Numbers of examples per class, such as 1,2,5.")],
    trials: TrialsOption = 10,
    seed: SeedOption = 0,
    by_sample: BySampleOption = False,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    jobs: JobsOption = None,
) -> None:
    """Accuracy against the number of examples."""
    protocol = Protocol(examples, train, trials, seed, by_sample)
    with running(jobs, None, include, exclude) as run, _picture(out) as ax:
        from fastimpl.app.plots import plot_curve
        from fastimpl.app.texture.settings import Settings

        _, outcomes = protocol.outcomes(run, Settings.chosen(**options), "fast")
        points = [(one.train, one.evaluation.accuracy, one.evaluation.spread) for one in outcomes]
        counts, accuracy, spread = zip(*points, strict=True)
        plot_curve(counts, accuracy, spread, ax=ax)


@contextmanager
def _drawing(out: Path, *inputs: Path) -> Iterator["Axes"]:
    """Axes whose figure is written once the block has drawn on them."""
    with running(None), _picture(out, *inputs) as ax:
        yield ax


def _picture(out: Path, *inputs: Path) -> AbstractContextManager["Axes"]:
    from fastimpl.app.plots.canvas import picture_file

    return picture_file(out, inputs)


def _read(image: Path, channel: str | None, plane: int | None) -> "Array":
    from fastimpl.app.measuring.tasks import read_mended

    return read_mended(image, channel, plane)


def _tree_of(image: Path, dark: bool, channel: str | None, plane: int | None) -> "ComponentTree":
    from fastimpl import max_tree, min_tree

    return (min_tree if dark else max_tree)(_read(image, channel, plane))


def _pixel_area(image: Path) -> tuple[float, str]:
    from fastimpl.app.files.decoding import open_image

    with open_image(image) as file:
        size, unit = file.stacks[0].calibration.pixel_size, file.stacks[0].calibration.unit
    return (1, "pixels") if size is None else (size[0] * size[1], f"{unit}²")
