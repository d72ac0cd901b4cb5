"""Finding images, and classes of them, in the folders that users really have."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PurePath

from fastimpl.app.failures import explained
from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.outputs import without_results
from fastimpl.app.notes import note
from fastimpl.app.storage.catalogue import FILE_NAME as CATALOGUE

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".avif", ".jp2"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".pfm", ".heic", ".heif", ".hif", ".j2k", ".btf"),
)
# Pictures that we cannot decode: camera raw files, medical and microscope formats, documents and drawings.
_UNREAD_SUFFIXES = (
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf", ".iiq", ".kdc", ".mrw", ".nef", ".nrw", ".orf"),
    *(".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srw", ".x3f"),
    *(".dcm", ".dicom", ".nii", ".nrrd", ".czi", ".dm3", ".dm4", ".lif", ".lsm", ".mrc", ".nd2", ".ndpi"),
    *(
        ".oib",
        ".svs",
        ".fits",
        ".pdf",
        ".eps",
        ".svg",
        ".psd",
        ".xcf",
        ".exr",
        ".hdr",
        ".ico",
        ".jxl",
        ".tga",
    ),
)
# Recycle bins, snapshots and thumbnail caches hold copies of pictures that are no part of the collection.
_SYSTEM_FOLDERS = {
    *("$RECYCLE.BIN", "$Recycle.Bin", "RECYCLER", "System Volume Information"),  # Windows
    *("#recycle", "#snapshot", "@eaDir", "@sharebin", "@tmp"),  # Synology
    *("@Recycle", "@Recently-Snapshot", "@__thumb", "@Transcode", "~snapshot"),  # QNAP and NetApp
    *("__MACOSX", "Network Trash Folder", "Temporary Items", "lost+found", "__pycache__"),
}
# Our heat maps, masks, label images, overlays and plots are about a collection's pictures, and not of it.
_DRAWINGS = ("inspect", "segment", "measure", "picture")


def key_of(path: FilePath) -> str:
    """The one name of a file, whichever link or working directory led to it."""
    return os.path.realpath(path)


def find_images(
    paths: Iterable[FilePath],
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    fail: Callable[[str], None] | None = None,
    drawings: bool = False,
) -> list[Path]:
    """Each file given, and the images below each folder in name order, every file once.

    `include` and `exclude` are glob patterns for the end of an image's path, or of a folder's. A path that
    cannot be read raises, unless there is a `fail` to take the message and some other path has images.
    Our own masks, overlays and the like are passed over among a folder's other images, unless `drawings`.
    """
    walk = _Walk(include, exclude)
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        images = walk.images_at(path)
        for image in images if drawings else without_results(images, _DRAWINGS):
            found.setdefault(key_of(image), image)
    walk.report(fail, found_any=bool(found))
    return list(found.values())


def find_examples(
    *folders: FilePath,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    fail: Callable[[str], None] | None = None,
) -> tuple[list[Path], list[str]]:
    """As `find_images`, for folders with one sub-folder per class; and the class of each image."""
    walk = _Walk(include, exclude)
    found: dict[str, tuple[Path, str]] = {}
    for folder in map(Path, folders):
        labels = dict(walk.examples_in(folder))
        for image in without_results(list(labels), _DRAWINGS):
            label = labels[image]
            first, first_label = found.setdefault(key_of(image), (image, label))
            if label != first_label:
                raise ValueError(f"{image} and {first} are one file, which cannot be in two classes")
    walk.report(fail, found_any=bool(found))
    return [path for path, _ in found.values()], [label for _, label in found.values()]


class _Walk:
    """Lists folders, and keeps an account of what it passed over and what it could not read."""

    def __init__(self, include: Sequence[str], exclude: Sequence[str]) -> None:
        if not all(PurePath(pattern).parts for pattern in (*include, *exclude)):
            raise ValueError("a pattern to include or exclude is empty")
        self._include, self._exclude = include, exclude
        self._errors: list[OSError | ValueError] = []
        self._unread: Counter[str] = Counter()
        self._left_out = 0

    def images_at(self, path: Path) -> list[Path]:
        if not os.path.isdir(path):  # noqa: PTH112 (pathlib's test raises where it has no permission)
            return [path] if self._exists(path) and self._takes(path, path.parent) else []
        trouble_before = self._trouble()
        images = list(self._images_below(path, path, set()))
        if not images and self._trouble() == trouble_before:
            self._errors.append(ValueError(f"{path}: the folder holds no images"))
        return images

    def examples_in(self, folder: Path) -> Iterator[tuple[Path, str]]:
        if not self._exists(folder, "folder of examples"):
            return
        if not folder.is_dir():
            raise NotADirectoryError(f"{folder}: is a file, not a folder with one sub-folder per class")
        trouble_before = self._trouble()
        classes, loose = self._contents(folder, folder)
        if not classes and self._trouble() == trouble_before:
            raise ValueError(f"{folder}: holds no classes; put the examples of each class in a sub-folder")
        if loose:
            note(f"{folder}: {len(loose)} image(s) outside the class folders are not used as examples")
        for class_folder in classes:
            trouble_before = self._trouble()
            images = list(self._images_below(class_folder, folder, set()))
            if not (images or self._trouble() > trouble_before or (class_folder / CATALOGUE).exists()):
                self._note_unread()
                raise ValueError(f"{class_folder}: the class folder holds no images")
            yield from ((image, class_folder.name) for image in images)

    def report(self, fail: Callable[[str], None] | None, found_any: bool) -> None:
        self._note_unread()
        if self._left_out and not (found_any or self._errors):
            raise ValueError("no image is left after the patterns to include and exclude")
        for error in self._errors:
            if fail is None or (not found_any and error is self._errors[-1]):
                raise error
            fail(explained(error))

    def _note_unread(self) -> None:
        if self._unread:
            counts = ", ".join(f"{count} {suffix}" for suffix, count in self._unread.most_common())
            note(f"passed over pictures in formats that morphotex does not read: {counts}")

    def _trouble(self) -> int:
        """A count that rises whenever there is a known reason for finding no images."""
        return len(self._errors) + self._left_out

    def _exists(self, path: Path, kind: str = "file or folder") -> bool:
        try:
            path.stat()
        except OSError as error:
            absent = isinstance(error, FileNotFoundError)
            self._errors.append(FileNotFoundError(f"{path}: no such {kind}") if absent else error)
            return False
        return True

    def _images_below(self, folder: Path, root: Path, visited: set[str]) -> Iterator[Path]:
        if key_of(folder) in visited:
            return
        visited.add(key_of(folder))
        folders, images = self._contents(folder, root)
        yield from images
        for inner in folders:
            yield from self._images_below(inner, root, visited)

    def _contents(self, folder: Path, root: Path) -> tuple[list[Path], list[Path]]:
        """The sub-folders worth entering, and the images."""
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            self._errors.append(error)
            return [], []
        folders, images = [], []
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                continue
            path, name, is_link = folder / entry.name, entry.name.lower(), entry.is_symlink()
            if os.path.isdir(path) if is_link else entry.is_dir():  # noqa: PTH112
                if _matches(path, self._exclude):
                    self._left_out += 1
                elif not (is_link and _leads_back(path, Path(key_of(root)))):
                    folders.append(path)
            elif name.endswith(IMAGE_SUFFIXES) and (is_link or entry.is_file()) and self._takes(path, root):
                images.append(path)
            elif name.endswith(_UNREAD_SUFFIXES) and self._takes(path, root):
                self._unread[path.suffix.lower()] += 1
        return folders, images

    def _takes(self, image: Path, root: Path) -> bool:
        """Whether the patterns allow the image. Including a folder below `root` includes its images."""
        taken = not _matches(image, self._exclude)
        if taken and self._include:
            folders = image.parents[: len(image.parts) - len(root.parts) - 1]
            taken = any(_matches(path, self._include) for path in (image, *folders))
        self._left_out += not taken
        return taken


def _matches(path: Path, patterns: Sequence[str]) -> bool:
    """In any letter case, because cameras write .JPG where people type .jpg."""
    return any(PurePath(str(path.absolute()).casefold()).match(pattern.casefold()) for pattern in patterns)


def _leads_back(link: Path, root: Path) -> bool:
    """Whether a link points above the root, or to a place that the walk reaches anyway."""
    target = Path(key_of(link))
    if target.is_relative_to(root):
        return not any(part.startswith(".") for part in target.relative_to(root).parts)
    return root.is_relative_to(target)
