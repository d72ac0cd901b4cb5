"""Lists of images that users write by hand or save from a spreadsheet."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from fastimpl.app.files.decoding import FilePath


def read_lines(path: FilePath) -> list[str]:
    """A byte-order mark gives the encoding. Without one it is UTF-8, or failing that Excel's Windows-1252."""
    from bs4 import UnicodeDammit  # slow to load, and most runs read no list

    decoded = UnicodeDammit(Path(path).read_bytes(), user_encodings=["utf-8", "windows-1252"])
    return (decoded.unicode_markup or "").splitlines()


class ImageNames:
    """Finds images by the end of their paths, whatever the slashes, letter case and Unicode form."""

    def __init__(self, images: Sequence[Path]) -> None:
        self._by_ending = defaultdict(list)
        for image in images:
            for parts in {_parts_of(str(form.absolute())) for form in (image, image.with_suffix(""))}:
                for start in range(len(parts)):
                    self._by_ending[parts[start:]].append(image)

    def __contains__(self, name: str) -> bool:
        return _parts_of(name) in self._by_ending

    def image(self, name: str, place: str, moved: bool = False) -> Path | None:
        """With `moved`, the list may have been made when the images had other folders or another suffix."""
        endings = [parts := _parts_of(name)]
        if moved:
            lasts = parts[-1], parts[-1].rpartition(".")[0]
            endings = [(*parts[start:-1], last) for start in range(len(parts)) for last in lasts]
        found = next(filter(None, map(self._by_ending.get, endings)), [])
        found = [image for image in found if name.endswith((image.name, image.stem))] or found
        if len(found) > 1:
            raise ValueError(f"{place}: {name} could be {found[0]} or {found[1]}; give its folder or suffix")
        return found[0] if found else None

    def cells(self, text: str) -> list[str]:
        """Cut at the first kind of separator that the text has, unless all of it is an image's name."""
        separator = next((mark for mark in "\t;,|" if mark in text), " ")
        if text.strip().removesuffix(":") in self:
            return [text.strip()]
        (cells,) = csv.reader([text.strip(" ")], delimiter=separator, skipinitialspace=True)
        return [cell.strip() for cell in cells]


def _parts_of(name: str) -> tuple[str, ...]:
    *folders, last = re.split(r"[\\/]", unicodedata.normalize("NFKC", name).casefold().strip())
    return (*(folder for folder in folders if folder not in ("", ".")), last)
