"""The files that mapping programs keep beside a picture."""

from pathlib import Path
from xml.etree import ElementTree

_JPEG_2000_SIGNATURE = b"\0\0\0\x0cjP  "
# The names of the boxes of GeoJP2 and of GMLJP2, which come before the pixels.
_MAP_BOXES = (bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03"), b"lbl gml.data")
_HEADER_BYTES = 2**16


def check_placing(source: Path, target: Path) -> None:
    """Refuse if the target would lose the source's place on the map, or be given that of another picture."""
    with source.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if header.startswith(_JPEG_2000_SIGNATURE) and any(box in header for box in _MAP_BOXES):
        raise ValueError("its georeferencing would be lost; make it a GeoTIFF first, as gdal_translate does")
    for ending, content in (".ovr", "overviews"), (".msk", "the mask"):
        if (stale := target.with_name(target.name + ending)).exists():
            raise FileExistsError(f"{stale}: holds {content} of an earlier picture; remove it first")
    for old, new in zip(_sidecars(source), _sidecars(target), strict=True):
        if new.is_file() and _lasting_content(new) != _lasting_content(old):
            raise FileExistsError(
                f"{new}: would put {target.name} in another picture's place; remove it first"
            )


def copy_georeferencing(source: Path, target: Path) -> None:
    """Give the target the world file and the projection that lie beside the source. None is replaced."""
    for old, new in zip(_sidecars(source), _sidecars(target), strict=True):
        if (content := _lasting_content(old)) and not new.exists():
            new.write_bytes(content)


def _sidecars(picture: Path) -> list[Path]:
    suffix = picture.suffix or ".tif"
    w = "W" if suffix.isupper() else "w"
    endings = (suffix[:2] + suffix[-1] + w, suffix + w, ".wld", ".prj")
    return [*map(picture.with_suffix, endings), picture.with_name(f"{picture.name}.aux.xml")]


def _lasting_content(sidecar: Path) -> bytes:
    """GDAL's XML also holds the statistics of the old pixels, so only its georeferencing is kept."""
    if not sidecar.is_file():
        return b""
    if sidecar.suffix != ".xml":
        return sidecar.read_bytes()
    try:
        dataset = ElementTree.parse(sidecar).getroot()
    except ElementTree.ParseError as error:
        raise ValueError(f"{sidecar}: {error}") from None
    dataset[:] = [part for part in dataset if part.tag in ("SRS", "GeoTransform", "GCPList")]
    return ElementTree.tostring(dataset) if len(dataset) else b""
