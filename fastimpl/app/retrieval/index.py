"""An index of images that can be searched by picture."""

import hashlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from fastimpl.app.backends import package_of
from fastimpl.app.batches import Failure, described
from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.folders import find_images, key_of
from fastimpl.app.files.images import Picture, Source, as_picture
from fastimpl.app.notes import note
from fastimpl.app.retrieval.features import description_of, method_of
from fastimpl.app.retrieval.listing import update_shortlist
from fastimpl.app.retrieval.matching import Match, Matcher
from fastimpl.app.retrieval.method import Description, Method
from fastimpl.app.retrieval.spectra import Spectra
from fastimpl.app.retrieval.windows import Searcher
from fastimpl.app.storage.catalogue import reading
from fastimpl.app.storage.store import Store
from fastimpl.app.storage.updates import (
    Changes,
    Progress,
    Wanted,
    bring_up_to_date,
    keys_matching,
    no_progress,
)
from fastimpl.threads import in_threads, thread_count
from refimpl._common.checks import checked_integer

if TYPE_CHECKING:
    from distributed import Client

KIND = "index"

_QUERIES_PER_SLOT = 16


class ImageIndex:
    """Finds the stored images that show the same object or scene as a query.

    Parameters
    ----------
    path : path, optional
        The index's folder, which the first `add` creates. Every change is saved at once. Without a path the
        index lives in a temporary folder, for as long as this object does.
    features : {"auto", "si-lps", "sv-lps"}, optional
        Our default, or the paper's descriptors. An existing index keeps its own, and refuses any other.
    backend : {"fast", "reference"}
    client : distributed.Client, optional
        Describe and search on this cluster. Its workers must see the images and the index at the same paths.

    Examples
    --------
    >>> from fastimpl.app import samples
    >>> scenes = samples.scenes()
    >>> index = ImageIndex()
    >>> index.add(scenes.values(), names=scenes.keys()).added
    4
    >>> index.search(samples.another_view(scenes["flower"], degrees=30), top=1)[0].key
    'flower'
    """

    def __init__(
        self,
        path: FilePath | None = None,
        features: str | None = None,
        *,
        backend: str = "fast",
        client: "Client | None" = None,
    ) -> None:
        package_of(backend)
        is_temporary = path is None
        if path is None:
            path = tempfile.mkdtemp(prefix="morphotex-")
            weakref.finalize(self, _remove_folder, path, os.getpid())
        self.path = Path(path).absolute()
        self.backend = backend
        self.client = client
        self.features = features or "auto"
        self._asked_features = features
        self._store: Store | None = None
        self._matcher: Matcher | None = None
        if not self._exists():
            self._method = method_of(self.features, None, backend)
        if is_temporary:
            self._create()

    @property
    def store(self) -> Store:
        """The store beneath. Raises if there is none yet."""
        if self._store is None:
            store = Store(self.path, KIND)
            with reading(store.folder):
                features = store.parameters["features"]
                self._method = method_of(features, dict(store.parameters["method"]), self.backend)
            if self._asked_features not in (None, features):
                raise ValueError(
                    f"{self.path}: the index was made with features {features}, not {self._asked_features}. "
                    "Leave the option out, or make another index"
                )
            self._store, self.features = store, features
        return self._store

    def keys(self) -> list[str]:
        """The real path of each stored file, and the name of each stored array, in order."""
        return list(self.store.stamps()) if self._exists() else []

    def __len__(self) -> int:
        return len(self.keys())

    def add(
        self,
        images: Source | Iterable[Source],
        names: Iterable[str] | None = None,
        categories: Iterable[str] | None = None,
    ) -> Changes:
        """Add new images and refresh changed ones. Unchanged files are not read.

        Parameters
        ----------
        images : files, folders, arrays or Pillow images; or one of these
        names : a str for each of `images`, optional
            Keys for images in memory, in place of a hash of their pixels. A file's key is its real path.
        categories : a str for each of `images`, optional
            For `search(by_category=True)`. Without them, images keep the categories that they have.

        Returns
        -------
        Changes : the counts `added`, `refreshed` and `skipped`

        Raises
        ------
        ValueError
            If any image cannot be used. All the others have been stored by then.
        """
        sources = _listed(images)
        given = zip(
            sources, _each(names, "names", sources), _each(categories, "categories", sources), strict=True
        )
        changes = self.update([image for one in given for image in _wanted(*one)])
        if changes.failures:
            raise ValueError(f"{len(changes.failures)} image(s) not added: {'; '.join(changes.failures[:5])}")
        return changes

    def update(self, wanted: Sequence[Wanted], progress: Progress = no_progress) -> Changes:
        """The work of `add`, which returns its failures."""
        self._create()
        kept = {key: category for key, (category, _) in self.store.stamps().items()}
        wanted = [Wanted(one.key, one.source, one.label or kept.get(one.key)) for one in wanted]
        wanted.sort(key=lambda one: os.fsencode(one.key))  # rows in key order are scanned without a copy
        changes = bring_up_to_date(
            self.store, wanted, partial(description_of, self._method), self.client, progress
        )
        self.tidy(progress)
        return changes

    def remove(self, keys: FilePath | Iterable[FilePath]) -> int:
        """Forget images by key, by path or by a folder above them, and return how many there were.

        The files need not exist. If any of `keys` matches nothing, nothing is removed.
        """
        removed = self.store.remove(keys_matching(self.store, _listed(keys)))
        self.tidy()
        return removed

    def tidy(self, progress: Progress = no_progress) -> None:
        """Give back dead space and bring the shortlist up to date, where either is worth doing."""
        self.store.compact()
        update_shortlist(self.store, package_of(self.backend), progress)
        self._matcher = None

    def check(self, progress: Progress = no_progress) -> None:
        """Read everything. Raise if an entry is damaged, and rebuild the shortlist if that is."""
        snapshot = self.store.snapshot()
        snapshot.check_rows()
        if damaged := [owner for owner, kept in snapshot.derived.items() if not kept.is_intact()]:
            note(f"{self.path}: the shortlist is damaged, and is being rebuilt")
            self.store.drop_derived(damaged)
        self.tidy(progress)

    def search(self, image: Source, top: int = 10, **options: Any) -> list[Match]:
        """The stored images most like one query, best first.

        Parameters
        ----------
        image : file, array or Pillow image
        top : int
            The most matches to return.
        exact : bool, default False
            Scan every descriptor, even if the index is large enough to have a shortlist.
        by_category : bool, default False
            Rank categories, each shown by its best image.
        k, w_cat : optional
            Eq. 5's neighbours for each descriptor (7) and exponent (0.5), for the paper's features.
        """
        (matches,) = self.search_each([image], top, **options)
        if isinstance(matches, Failure):
            raise ValueError(matches.message)
        return matches

    def search_each(
        self,
        images: Iterable[Source],
        top: int = 10,
        *,
        exact: bool = False,
        by_category: bool = False,
        k: int | None = None,
        w_cat: float | None = None,
        progress: Progress = no_progress,
    ) -> Iterator[list[Match] | Failure]:
        """`search` for each image, in parallel, on one state of the index.

        An image that cannot be used yields a `Failure`, whose `message` names the cause.
        """
        sources, top = _listed(images), checked_integer(top, "top", 1)
        matcher, method = self._present_matcher(), self._voting(k=k, w_cat=w_cat)
        if matcher.lacks_shortlist and not exact:
            note(f"{self.path}: the shortlist is not up to date; `morphotex index --check` will mend it")
        searcher = Searcher(self.backend, self.client)
        with progress("Searching", len(sources)) as advance:

            def answer(query: Description | Failure) -> list[Match] | Failure:
                if isinstance(query, Failure):
                    advance()
                    return query
                matches = matcher.matches(query, method, searcher, top, exact, by_category)
                advance()
                return matches

            step = _QUERIES_PER_SLOT * max(thread_count(), searcher.shards)
            for start in range(0, len(sources), step):
                queries = described(
                    partial(description_of, method), sources[start : start + step], self.client
                )
                yield from in_threads(answer, list(queries))

    def _create(self) -> None:
        if not self._exists():
            parameters = {"features": self.features, "method": self._method.parameters}
            Store.open_or_create(self.path, KIND, parameters)

    def _exists(self) -> bool:
        return self._store is not None or (Store.exists(self.path) and self.store is not None)

    def _present_matcher(self) -> Matcher:
        matcher = self._matcher
        if matcher is None or matcher.lacks_shortlist or matcher.snapshot.revision != self.store.revision():
            if not len(snapshot := self.store.snapshot()):
                raise ValueError(f"{self.path}: the index holds no images")
            self._matcher = matcher = Matcher(snapshot)
        return matcher

    def _voting(self, **options: float | None) -> Method:
        given = {name: value for name, value in options.items() if value is not None}
        if not given:
            return self._method
        if not isinstance(self._method, Spectra):
            raise ValueError(
                f"k and w_cat belong to si-lps and sv-lps, but this index has {self.features} features"
            )
        return Spectra(self._method.parameters | given, self.backend)


def _listed(images: Any) -> list[Any]:
    """One image as a list of one. An array of three axes is a stack, unless its last can be channels."""
    if isinstance(images, np.ndarray) and images.dtype.kind not in "OU":
        is_stack = images.ndim == 4 or (images.ndim == 3 and images.shape[2] not in (1, 3, 4))
        return list(images) if is_stack else [images]
    return [images] if isinstance(images, str | os.PathLike | Image.Image | Picture) else list(images)


def _each(texts: Iterable[str] | None, name: str, sources: list[Source]) -> list[Any]:
    if texts is None:
        return [None] * len(sources)
    listed = _listed(texts)
    if len(listed) != len(sources):
        raise ValueError(f"there are {len(listed)} {name} for {len(sources)} images")
    if not all(isinstance(text, str) and text for text in listed):
        raise TypeError(f"{name} must be strings that are not empty")
    if name == "names" and len(set(listed)) < len(listed):
        raise ValueError("names must all differ")
    return listed


def _wanted(source: Source, name: str | None, category: str | None) -> list[Wanted]:
    if not isinstance(source, str | os.PathLike):
        return [Wanted(name or _name_from_pixels(source), source, category)]
    if name is not None:
        raise ValueError(f"{source}: a file is stored under its path; names are for images in memory")
    paths = find_images([source]) if Path(source).is_dir() else [source]
    return [Wanted(key_of(path), path, category) for path in paths]


def _name_from_pixels(source: Source) -> str:
    try:
        picture = as_picture(source)
    except ValueError:
        return f"array-at-{id(source):x}"  # describing it will fail too, and say why
    pixels = picture.grey if picture.colour is None else picture.colour
    return "array-" + hashlib.sha256(repr(pixels.shape).encode() + pixels.tobytes()).hexdigest()[:16]


def _remove_folder(path: FilePath, owner: int) -> None:
    if os.getpid() == owner:  # not in a forked child
        shutil.rmtree(path, ignore_errors=True)
