"""`morphotex segment`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fastimpl.app.commands.options import (
    Backend,
    BackendOption,
    ChannelOption,
    ExcludeOption,
    Format,
    FormatOption,
    ImagesArgument,
    IncludeOption,
    JobsOption,
    PlaneOption,
)
from fastimpl.app.commands.output import print_rows, tell
from fastimpl.app.commands.running import Run, running

FIELDS = ("label", "value", "tint", "pixels", "share")


def command(
    examples: Annotated[
        Path,
        typer.Argument(help="A folder with one sub-folder per class; with --annotations, of any images."),
    ],
    images: ImagesArgument,
    annotations: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Label images named like the examples. 0 means unlabelled."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Where to write the maps.  [default: here]")
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For one image: its labels.  [default: IMAGE-labels.png]"),
    ] = None,
    overlay: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For one image: its overlay.  [default: IMAGE-overlay.png]"),
    ] = None,
    window: Annotated[
        int | None,
        typer.Option(
            min=4,
            max=4096,
            help="Pixels that vote together. Larger is steadier, but loses small regions.  "
            "[default: 32; no vote with --annotations]",
        ),
    ] = None,
    colour: Annotated[
        bool | None, typer.Option(help="Use brightness and colour too.  [default: each if it helps]")
    ] = None,
    channel: ChannelOption = None,
    plane: PlaneOption = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    output: FormatOption = Format.table,
    backend: BackendOption = Backend.fast,
    jobs: JobsOption = None,
) -> None:
    """Label each pixel of some pictures by its texture, and give each class's share of the area."""
    # One picture, mapped from classes of examples, needs no column to name it and no legend.
    is_batch = bool(annotations or out or len(images) > 1 or images[0].is_dir())
    with running(jobs, None, include, exclude) as run:
        from fastimpl.app.files.images import as_picture
        from fastimpl.app.files.labels import labels_suffix
        from fastimpl.app.surfaces.map_pictures import tint_of, write_map
        from fastimpl.app.texture.segmenting import fit_segmenter

        sources, answers = _examples_of(run, examples, annotations)
        paths = run.images(images)
        inputs = [*sources, *answers.get("annotations", ())]
        outputs = _checked_outputs(paths, out or Path(), labels, overlay, inputs)
        segmenter = fit_segmenter(
            sources,
            **answers,
            window=window,
            colour=colour,
            channel=channel,
            plane=plane,
            backend=backend,
            each=run.each,
        )
        used = [name for name in ("brightness", "colour") if getattr(segmenter.features, name)]
        if used and colour is None:
            tell(f"using {' and '.join(used)}, since that helps on the examples")

        def mapped(path: Path) -> tuple[Path, list[int]]:
            picture = as_picture(path, reading=segmenter.reading)
            found, (labels_path, overlay_path) = segmenter.segment(picture), outputs[path]
            if is_batch and not labels:
                labels_path = labels_path.with_suffix(labels_suffix(picture.calibration, found.labels))
            write_map(labels_path, overlay_path, picture, found, with_legend=is_batch)
            return labels_path, found.pixels

        rows = []
        for at, (labels_path, areas) in run.each("Mapping", mapped, paths):
            tell(f"wrote {labels_path} and {outputs[paths[at]][1]}")
            for position, area in enumerate(areas):
                label, value = segmenter.classes[position], segmenter.values[position]
                row = {"image": str(paths[at]), "label": label, "value": value, "tint": tint_of(position)}
                rows.append(row | {"pixels": area, "share": area / sum(areas)})
        print_rows(rows, output, ("image", *FIELDS) if is_batch else FIELDS)


def _examples_of(run: Run, examples: Path, annotations: Path | None) -> tuple[list[Path], dict[str, Any]]:
    """The examples, and their `labels` or their `annotations`."""
    from fastimpl.app.storage.store import is_store
    from fastimpl.app.surfaces.annotations import find_annotated

    if is_store(examples):
        raise ValueError(f"{examples}: a gallery keeps no pixels; give the folder of example images")
    if annotations is None:
        paths, names = run.examples(examples)
        return paths, {"labels": names}
    paths, label_images = find_annotated(run.images([examples]), annotations)
    return paths, {"annotations": label_images}


def _checked_outputs(
    paths: list[Path], folder: Path, labels: Path | None, overlay: Path | None, inputs: list[Path]
) -> dict[Path, tuple[Path, Path]]:
    """Where each image's labels and overlay go."""
    from fastimpl.app.surfaces.map_pictures import ENDINGS, KIND
    from fastimpl.app.surfaces.output_folders import check_outputs, output_paths

    outputs = output_paths(paths, folder, ENDINGS)
    if labels or overlay:
        if len(paths) > 1:
            raise typer.BadParameter("--labels and --overlay are for one image; use --out for several")
        labels, overlay = labels or outputs[0][0], overlay or outputs[0][1]
        if labels.resolve() == overlay.resolve():
            raise ValueError(f"{labels}: the labels and the overlay need different names")
        for path, suffixes in ((labels, (".png", ".tif")), (overlay, (".png",))):
            if path.suffix.lower() not in suffixes:
                raise ValueError(f"{path}: the name must end in {' or '.join(suffixes)}")
        outputs = [(labels, overlay)]
    check_outputs(outputs, KIND, [*paths, *inputs])
    return dict(zip(paths, outputs, strict=True))
