"""`morphotex segment`."""

from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from fastimpl.app.commands.options import Backend, BackendOption, Format, FormatOption, JobsOption
from fastimpl.app.commands.output import print_rows, tell
from fastimpl.app.commands.running import running


def command(
    examples: Annotated[Path, typer.Argument(help="A folder with one sub-folder per class.")],
    image: Annotated[Path, typer.Argument(help="The picture to map.")],
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="PNG of class numbers.  [default: IMAGE-labels.png, here]"),
    ] = None,
    overlay: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="PNG tinted by class.  [default: IMAGE-overlay.png, here]"),
    ] = None,
    window: Annotated[
        int, typer.Option(min=4, max=4096, help="Pixels a side. Larger is steadier, but loses small regions.")
    ] = 32,
    colour: Annotated[bool, typer.Option("--colour", help="Use colour and brightness too.")] = False,
    output: FormatOption = Format.table,
    backend: BackendOption = Backend.fast,
    jobs: JobsOption = None,
) -> None:
    """Label each part of a picture by its texture, and give each class's share of the area."""
    with running(jobs) as run:
        from PIL import Image

        from fastimpl.app.backends import package_of
        from fastimpl.app.files.folders import find_examples
        from fastimpl.app.files.images import as_picture
        from fastimpl.app.files.outputs import write_output
        from fastimpl.app.storage.store import is_store
        from fastimpl.app.surfaces import map_pictures
        from fastimpl.app.surfaces.window_codes import WindowCodes
        from fastimpl.app.texture import segmenting

        if is_store(examples):
            raise ValueError(f"{examples}: a gallery keeps no pixels; give the folder of example images")
        paths, names = find_examples(examples)
        segmenting.check_class_count(len(set(names)))
        labels, overlay = (
            labels or Path(f"{image.stem}-labels.png"),
            overlay or Path(f"{image.stem}-overlay.png"),
        )
        _check_outputs(labels, overlay, [image, *paths])
        picture, codes = as_picture(image, colour=colour), WindowCodes(package_of(backend), colour)
        described = run.each("Reading examples", lambda path: segmenting.cells_of(codes, path), paths)
        cells_by_class = (
            (name, [cells for _, cells in members])
            for name, members in groupby(described, lambda pair: names[pair[0]])
        )
        found = segmenting.texture_map(picture, codes, cells_by_class, window)
        pictures = {labels: Image.fromarray(found.labels), overlay: map_pictures.overlay(picture.grey, found)}
        for path, drawn in pictures.items():
            write_output(path, map_pictures.KIND, map_pictures.signed_png(drawn, found.classes))
        tell(f"wrote {labels} and {overlay}")
        rows = [
            {
                "label": name,
                "value": value,
                "tint": map_pictures.tint_of(value),
                "pixels": pixels,
                "share": pixels / found.labels.size,
            }
            for value, (name, pixels) in enumerate(zip(found.classes, found.pixels, strict=True))
        ]
        print_rows(rows, output)


def _check_outputs(labels: Path, overlay: Path, inputs: list[Path]) -> None:
    from fastimpl.app.files.outputs import check_output
    from fastimpl.app.surfaces.map_pictures import KIND

    if labels.resolve() == overlay.resolve():
        raise ValueError(f"{labels}: the labels and the overlay need different names")
    for path in (labels, overlay):
        if path.suffix.lower() != ".png":
            raise ValueError(f"{path}: the name must end in .png")
        check_output(path, KIND, inputs)
