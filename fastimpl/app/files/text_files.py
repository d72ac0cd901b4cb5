"""Lists that users write by hand or save from a spreadsheet."""

import re
import unicodedata
from pathlib import Path

from bs4 import UnicodeDammit

from fastimpl.app.files.decoding import FilePath


def read_lines(path: FilePath) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    text = UnicodeDammit(Path(path).read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return [(number, line.strip()) for number, line in enumerate(str(text).splitlines(), 1) if line.strip()]


def comparable_parts(name: str) -> list[str]:
    """A path's folders and file name, whatever its slashes, letter case and way of writing accents."""
    *folders, last = re.split(r"[\\/]", unicodedata.normalize("NFKC", name).casefold())
    return [*(folder for folder in folders if folder not in ("", ".")), last]
