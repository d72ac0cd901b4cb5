"""The files that mapping programs keep beside a picture."""

from pathlib import Path
from xml.etree import ElementTree

from fastimpl.app.notes import note


def check_no_overviews(target: Path) -> None:
    """GDAL would go on showing the earlier picture from its overviews."""
    if (overviews := target.with_name(f"{target.name}.ovr")).exists():
        raise FileExistsError(f"{overviews}: holds overviews of an earlier picture; remove it first")


def copy_georeferencing(source: Path, target: Path) -> None:
    """Give the target the world file and the projection that lie beside the source. None is replaced."""
    for old, new in zip(_sidecars(source), _sidecars(target), strict=True):
        if not old.is_file() or not (content := _lasting_content(old)):
            continue
        if not new.exists():
            new.write_bytes(content)
        elif new.read_bytes() != content:
            note(f"{new}: differs from {old}, and is left as it is; check where it puts {target.name}")


def _sidecars(picture: Path) -> list[Path]:
    suffix = picture.suffix or ".tif"
    w = "W" if suffix.isupper() else "w"
    endings = (suffix[:2] + suffix[-1] + w, suffix + w, ".wld", ".prj")
    return [*map(picture.with_suffix, endings), picture.with_name(f"{picture.name}.aux.xml")]


def _lasting_content(sidecar: Path) -> bytes:
    """GDAL's XML also holds the statistics of the old pixels, so only its georeferencing is kept."""
    if sidecar.suffix != ".xml":
        return sidecar.read_bytes()
    try:
        dataset = ElementTree.parse(sidecar).getroot()
    except ElementTree.ParseError as error:
        raise ValueError(f"{sidecar}: {error}") from None
    dataset[:] = [part for part in dataset if part.tag in ("SRS", "GeoTransform", "GCPList")]
    return ElementTree.tostring(dataset) if len(dataset) else b""
