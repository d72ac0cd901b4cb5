"""Finding images, and classes of them, in the folders that users really have."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from fastimpl.app.files.decoding import FilePath
from fastimpl.app.notes import note

# HEIC cannot be decoded. It is listed so that such photographs are reported, not passed over in silence.
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".avif", ".jp2"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".pfm", ".heic", ".heif"),
)
_SYSTEM_FOLDERS = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}


def key_of(path: FilePath) -> str:
    """The one name of a file, whichever link or working directory led to it."""
    return os.path.realpath(path)


def find_images(paths: Iterable[FilePath]) -> list[Path]:
    """Each file given, and the images below each folder in name order, every file once."""
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise FileNotFoundError(f"{path}: no such file or folder")
        images = list(_images_below(path, Path(key_of(path)), set())) if path.is_dir() else [path]
        if not images:
            raise ValueError(f"{path}: the folder holds no images")
        for image in images:
            found.setdefault(key_of(image), image)
    return list(found.values())


def find_examples(*folders: FilePath) -> tuple[list[Path], list[str]]:
    """The images of folders with one sub-folder per class, and the class of each."""
    found: dict[str, tuple[Path, str]] = {}
    for folder in map(Path, folders):
        for image, label in _labelled_images(folder):
            first, first_label = found.setdefault(key_of(image), (image, label))
            if label != first_label:
                raise ValueError(f"{image} and {first} are one file, which cannot be in two classes")
    return [path for path, _ in found.values()], [label for _, label in found.values()]


def _labelled_images(folder: Path) -> Iterator[tuple[Path, str]]:
    if not folder.exists():
        raise FileNotFoundError(f"{folder}: no such folder of examples")
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder}: is a file, not a folder with one sub-folder per class")
    root = Path(key_of(folder))
    classes, loose = _contents(folder, root)
    if not classes:
        raise ValueError(f"{folder}: holds no classes; put the examples of each class in a sub-folder")
    if loose:
        note(f"{folder}: {len(loose)} image(s) outside the class folders are not used as examples")
    for class_folder in classes:
        images = list(_images_below(class_folder, root, set()))
        if not images:
            raise ValueError(f"{class_folder}: the class folder holds no images")
        yield from ((image, class_folder.name) for image in images)


def _images_below(folder: Path, root: Path, visited: set[str]) -> Iterator[Path]:
    if key_of(folder) in visited:
        return
    visited.add(key_of(folder))
    folders, images = _contents(folder, root)
    yield from images
    for inner in folders:
        yield from _images_below(inner, root, visited)


def _contents(folder: Path, root: Path) -> tuple[list[Path], list[Path]]:
    """The sub-folders worth entering, and the images."""
    folders, images = [], []
    with os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                continue
            path = folder / entry.name
            if path.is_dir() if entry.is_symlink() else entry.is_dir():
                if not (entry.is_symlink() and _leads_back(path, root)):
                    folders.append(path)
            elif entry.name.lower().endswith(IMAGE_SUFFIXES) and (entry.is_symlink() or entry.is_file()):
                images.append(path)
    return folders, images


def _leads_back(link: Path, root: Path) -> bool:
    """Whether a link points above the root, or to a place that the walk reaches anyway."""
    target = Path(key_of(link))
    if target.is_relative_to(root):
        return not any(part.startswith(".") for part in target.relative_to(root).parts)
    return root.is_relative_to(target)
