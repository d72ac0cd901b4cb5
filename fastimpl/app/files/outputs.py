"""Writing result files without harming any others.

Every picture or page that we write carries a `signature` (as an image's software tag or comment, or in a
page's head). An existing file is replaced only if it carries the signature of the same kind of output.
"""

import mmap
import os
import secrets
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from unicodedata import normalize

from fastimpl.app.files.decoding import FilePath
from fastimpl.app.notes import note

_SIGNED_SUFFIXES = (".png", ".tif", ".tiff")
_HEAD_BYTES = 2**14  # we write a picture's metadata before its pixels


def signature(kind: str) -> str:
    """The text that marks a file as our output of this kind, such as "report" or "filter"."""
    return f"morphotex {kind} output"


def without_results(images: Sequence[Path], kinds: Iterable[str]) -> list[Path]:
    """Leave out our own results of these kinds, unless there is nothing else to read."""
    signatures = [signature(kind).encode() for kind in kinds]
    others = [image for image in images if not _is_signed(image, signatures)]
    if 0 < len(others) < len(images):
        note(f"passed over {len(images) - len(others)} result(s) of an earlier run of morphotex")
    return others or list(images)


def check_output(path: FilePath, kind: str, inputs: Iterable[FilePath] = ()) -> None:
    """Raise unless the path may be written. Call this before the work, so that a refusal is quick."""
    path = Path(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path.parent}: no such folder")
    if not path.exists():
        return
    if any(Path(source).exists() and path.samefile(source) for source in inputs):
        raise FileExistsError(f"{path}: is also an input; choose another name for the output")
    if not path.is_file() or not _holds(path, signature(kind).encode()):
        raise FileExistsError(
            f"{path}: exists and is not {signature(kind)}; remove it or choose another name"
        )
    # The permission bits are read too, because the administrator has access to every file.
    if not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise PermissionError(f"{path}: is read-only; choose another name for the output")


def write_output(path: FilePath, kind: str, content: bytes) -> None:
    """Write the whole file or nothing. `content` should hold `signature(kind)`."""
    with writing(path, kind) as file:
        file.write(content)


@contextmanager
def writing(path: FilePath, kind: str) -> Iterator[BinaryIO]:
    """An open file that takes the place of `path` when the block ends, unless the block raises."""
    check_output(path, kind)
    target = Path(path).resolve()
    partial = target.with_name(f".morphotex-{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb+") as file:
            with suppress(OSError):  # there may be no earlier output, and some disks have no permissions
                partial.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        partial.unlink(missing_ok=True)


def output_stems(images: Sequence[FilePath], folder: FilePath) -> list[Path]:
    """For each image, a path in `folder` to which an ending such as "-labels.png" is added.

    It is the image's stem if those all differ. Otherwise the images' own sub-folders are kept, and then their
    suffixes, so that no result replaces another.

    >>> [stem.as_posix() for stem in output_stems(["set/good/1.png", "set/bad/1.png"], "out")]
    ['out/good/1', 'out/bad/1']
    """
    paths = [Path(os.path.abspath(image)) for image in images]  # noqa: PTH100 (a link keeps its own name)
    root = os.path.commonpath([path.parent for path in paths]) if paths else ""
    names = [path.relative_to(root) for path in paths]
    numbered = [name.with_name(f"{name.name}-{number}") for number, name in enumerate(names, 1)]
    for stems in (
        [Path(name.stem) for name in names],
        [name.with_suffix("") for name in names],
        names,
        numbered,
    ):
        # Many disks take names that differ only in letter case or Unicode form for the same.
        if len({normalize("NFC", str(stem)).casefold() for stem in stems}) == len(stems):
            break
    return [Path(folder, stem) for stem in stems]


def _is_signed(image: Path, signatures: Sequence[bytes]) -> bool:
    """Only a regular file is looked into: reading a pipe would wait for its picture, and then use it up."""
    with suppress(OSError):  # its reader will report any error
        if image.suffix.lower() in _SIGNED_SUFFIXES and image.is_file():
            with image.open("rb", buffering=0) as file:
                head = file.read(_HEAD_BYTES)
            return any(text in head for text in signatures)
    return False


def _holds(path: Path, text: bytes) -> bool:
    if path.stat().st_size == 0:
        return True  # nothing to lose, and mktemp makes such files
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(text) >= 0
