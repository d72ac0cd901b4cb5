"""`morphotex filter`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fastimpl.app.commands.options import Backend, BackendOption, ExcludeOption, IncludeOption, JobsOption
from fastimpl.app.commands.output import progress, tell
from fastimpl.app.commands.running import running


class Attribute(StrEnum):
    area = "area"
    noncompactness = "noncompactness"
    contrast = "contrast"
    height = "height"
    volume = "volume"
    inertia = "inertia"
    perimeter = "perimeter"
    entropy = "entropy"


class Shapes(StrEnum):
    bright = "bright"
    dark = "dark"
    both = "both"


class Rule(StrEnum):
    direct = "direct"
    min = "min"
    max = "max"
    subtractive = "subtractive"
    viterbi = "viterbi"


def command(
    source: Annotated[Path, typer.Argument(metavar="IN", help="An image file, or a folder of them.")],
    target: Annotated[Path, typer.Argument(metavar="OUT", help="A .png or .tif file, or a folder.")],
    attribute: Annotated[Attribute, typer.Option(help="What to measure on each shape.")] = Attribute.area,
    lowest: Annotated[
        float | None, typer.Option("--min", help="Remove shapes below this value.  [default: an area of 64]")
    ] = None,
    highest: Annotated[float | None, typer.Option("--max", help="Remove shapes above this value.")] = None,
    shapes: Annotated[
        Shapes, typer.Option(help="Which to filter; both is bright, then dark.")
    ] = Shapes.bright,
    rule: Annotated[Rule, typer.Option(help="What happens inside a removed shape.")] = Rule.subtractive,
    connectivity: Annotated[
        int,
        typer.Option(min=1, max=3, help="1 is 4-connected and 2 is 8-connected; in a volume, 6, 18 or 26."),
    ] = 1,
    volume: Annotated[
        bool | None,
        typer.Option(
            "--volume/--planes",
            help="Filter a stack as a volume, or plane by plane.  [default: only a Z axis is a volume]",
        ),
    ] = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    backend: BackendOption = Backend.fast,
    jobs: JobsOption = None,
) -> None:
    """Remove shapes by size, elongation or contrast, and move no edge."""
    with running(jobs, None, include, exclude) as run:
        from fastimpl.app.failures import Failure
        from fastimpl.app.filtering import filter_file, filter_folder
        from fastimpl.app.sieving import Sieve

        sieve = Sieve(attribute.value, lowest, highest, shapes.value, rule.value, connectivity)
        if not source.is_dir():
            target = target / source.name if target.is_dir() else target
            changed = filter_file(source, target, sieve, backend.value, volume=volume)
            tell(f"{target}: {changed:.1%} of the pixels changed")
            return
        images = run.images([source])
        with progress("Filtering", len(images)) as advance:
            for result in filter_folder(source, target, sieve, backend.value, volume=volume, images=images):
                advance()
                if isinstance(result, Failure):
                    run.fail(result.message)
                else:
                    tell(f"{result.path}: {result.changed:.1%} of the pixels changed")
