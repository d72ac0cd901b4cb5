"""Writing result files without harming any others.

Every picture or page that we write carries a `signature` (as an image's software tag or comment, or in a
page's head). An existing file is replaced only if it carries the signature of the same kind of output.
"""

import mmap
import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from fastimpl.app.files.decoding import FilePath


def signature(kind: str) -> str:
    """The text that marks a file as our output of this kind, such as "report" or "filter"."""
    return f"morphotex {kind} output"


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


def write_output(path: FilePath, kind: str, content: bytes) -> None:
    """Write the whole file or nothing. `content` should hold `signature(kind)`."""
    check_output(path, kind)
    target = Path(path).resolve()
    partial = target.with_name(f".morphotex-{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def _holds(path: Path, text: bytes) -> bool:
    if path.stat().st_size == 0:
        return True  # nothing to lose, and mktemp makes such files
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(text) >= 0
