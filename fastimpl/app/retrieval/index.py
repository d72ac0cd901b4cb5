"""An index of images that can be searched by picture."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastimpl.app.backends import package_of
from fastimpl.app.batches import results_or_failures
from fastimpl.app.failures import Failure
from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.folders import key_of
from fastimpl.app.files.images import Reading, Source
from fastimpl.app.notes import note
from fastimpl.app.retrieval.additions import OneImage, as_list, sources_of, wanted_images
from fastimpl.app.retrieval.features import description_of, method_of, query_of
from fastimpl.app.retrieval.list_building import update_inverted_file
from fastimpl.app.retrieval.matching import Match, Matcher
from fastimpl.app.retrieval.method import Collection, Description, Method
from fastimpl.app.retrieval.opened import KIND, OpenedIndex
from fastimpl.app.retrieval.precision import DEFAULT_LEVELS, Precision
from fastimpl.app.retrieval.searcher import Searcher
from fastimpl.app.storage.removals import keys_matching
from fastimpl.app.storage.snapshot import Snapshot
from fastimpl.app.storage.store import Store
from fastimpl.app.storage.updates import Changes, Progress, Wanted, bring_up_to_date, no_progress
from fastimpl.threads import in_threads, thread_count
from refimpl._common.checks import checked_integer

if TYPE_CHECKING:
    from distributed import Client

_QUERIES_PER_SLOT = 8


class ImageIndex:
    """Finds the stored images that show the same object or scene as a query.

    An image is a file, an array, a Pillow image, the bytes of an encoded file, or a file open for reading.
    Each call sees the index as it is on disk at that moment. Threads may share the object, and it can be
    pickled to other processes.

    Parameters
    ----------
    path : path, optional
        The index's folder, which the first `add` creates, even of no images. Every change is saved at once.
        Without a path the index lives in a temporary folder, for as long as this object does.
    features : {"auto", "si-lps", "sv-lps"}, optional
        Our default, or the paper's descriptors. An existing index keeps its own, and refuses any other.
    longest_side : int, optional
        Larger pictures are reduced to this many pixels (640 by default) before they are described. Raise it
        to find small things in large pictures. An existing index keeps its own, and refuses any other.
    channel : int or str, optional
        One channel or band of each image, by its number from 1 or by its name. The default is all of them.
    plane : int, optional
        One page, slice or time point of each file, from 1. The default is the first, or the middle slice.
        An existing index remembers both choices, and adds images with no others.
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
    >>> "flower" in index
    True
    """

    def __init__(
        self,
        path: FilePath | None = None,
        features: str | None = None,
        *,
        longest_side: int | None = None,
        channel: int | str | None = None,
        plane: int | None = None,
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
        self._features = features
        self._method_options = {} if longest_side is None else {"longest_side": longest_side}
        self._reading = Reading(channel, plane)
        self._last_opened: OpenedIndex | None = None
        if Store.exists(self.path):
            self._opened()
        else:
            self._new_parameters()  # which checks the options
        if is_temporary:
            self._create()

    def __getstate__(self) -> dict[str, Any]:
        """Open files and the connection to a cluster belong to one process."""
        return self.__dict__ | {"_last_opened": None, "client": None}

    @property
    def store(self) -> Store:
        """The store beneath. Raises if there is none yet."""
        return self._opened().store

    @property
    def features(self) -> str:
        """Those that the index has, or will have."""
        return self._opened().features if Store.exists(self.path) else self._features or "auto"

    @property
    def reading(self) -> Reading:
        """The channel and plane that are taken from a query."""
        return self._opened().reading.for_queries(self._reading) if Store.exists(self.path) else self._reading

    def keys(self) -> list[str]:
        """The real path of each stored file, and the name of each other image, in order."""
        return list(self._positions())

    def __len__(self) -> int:
        return len(self._positions())

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __contains__(self, key: object) -> bool:
        """Whether `key` is a stored name, or any path to a stored file."""
        return isinstance(key, str | os.PathLike) and _position_of(key, self._positions()) is not None

    def add(
        self,
        images: OneImage | Iterable[OneImage],
        names: Iterable[str] | None = None,
        categories: Iterable[str] | None = None,
    ) -> Changes:
        """Add new images, refresh changed ones and follow moved ones. Unchanged files are not read.

        Parameters
        ----------
        images : images or folders; or one of these
        names : a str for each of `images`, optional
            Keys for images that have no path, in place of a hash of their content. A file's key is its real
            path.
        categories : a str for each of `images`, optional
            For `search(by_category=True)`. Without them, images keep the categories that they have.

        Returns
        -------
        Changes : the counts `added`, `refreshed`, `moved` and `skipped`

        Raises
        ------
        ValueError
            If any image cannot be used. All the others have been stored by then.
        """
        sources = sources_of(images)
        roots = [source for source in sources if isinstance(source, str | os.PathLike)]
        changes = self.update(wanted_images(sources, names, categories), roots=roots)
        if changes.failures:
            raise ValueError(f"{len(changes.failures)} image(s) not added: {'; '.join(changes.failures[:5])}")
        return changes

    def update(
        self, wanted: Sequence[Wanted], progress: Progress = no_progress, roots: Iterable[FilePath] = ()
    ) -> Changes:
        """The work of `add`, which returns its failures. `roots` are the folders that held the files."""
        self._create()
        opened = self._opened()
        opened.check_reading(self._reading)
        in_order = sorted(wanted, key=lambda one: os.fsencode(one.key))  # such rows are scanned with no copy
        describe = partial(_rows_of, opened.method, opened.reading, opened.precision)
        changes = bring_up_to_date(opened.store, in_order, describe, self.client, progress, roots=roots)
        update_inverted_file(opened.store, opened.precision, package_of(self.backend), progress)
        return changes

    def remove(self, keys: FilePath | Iterable[FilePath]) -> int:
        """Forget images by key, by path or by a folder above them, and return how many there were.

        The files need not exist. If any of `keys` matches nothing, nothing is removed.
        """
        store = self.store
        removed = store.remove(keys_matching(store, as_list(keys)))
        self.tidy()
        return removed

    def tidy(self, progress: Progress = no_progress) -> None:
        """Give back dead space and bring the inverted file up to date, where either is worth doing."""
        opened = self._opened()
        opened.store.compact()
        update_inverted_file(opened.store, opened.precision, package_of(self.backend), progress)

    def check(self, progress: Progress = no_progress) -> None:
        """Read everything. Raise if an entry is damaged, and rebuild the inverted file if that is."""
        if damaged := self.store.check():
            note(f"{self.path}: the inverted file is damaged, and is being rebuilt")
            self.store.drop_derived(damaged)
        if self.store.is_writable():
            self.tidy(progress)

    def search(self, image: OneImage, top: int = 10, **options: Any) -> list[Match]:
        """The stored images most like one query, best first. An empty index has none.

        Parameters
        ----------
        image : file, array, Pillow image, encoded bytes or open file
        top : int
            The most matches to return.
        exact : bool, default False
            Scan every descriptor, even if the index is large enough to have an inverted file.
        by_category : bool, default False
            Rank categories, each shown by its best image.
        k, w_cat : optional
            Eq. 5's neighbours for each descriptor (7) and exponent (0.5), for the paper's features.

        Returns
        -------
        list of Match
        """
        (matches,) = self.search_each([image], top, **options)
        if isinstance(matches, Failure):
            raise ValueError(matches.message)
        return matches

    def search_by_key(self, key: FilePath, top: int = 10, **options: Any) -> list[Match]:
        """The other stored images most like a stored one, whose file need not exist.

        Parameters
        ----------
        key : str or path
            A stored name, or any path to a stored file.
        top, options
            As for `search`.

        Returns
        -------
        list of Match

        Raises
        ------
        KeyError
            If no image has that key.
        """
        opened = self._opened()
        position = _position_of(key, opened.snapshot.records.positions)
        if position is None:
            raise KeyError(f"{key}: not among the entries of {self.path}")
        matcher = Matcher(opened, self._searcher(), checked_integer(top, "top", 1), **options)
        return matcher.matches_of_stored(position)

    def search_each(
        self,
        images: Iterable[OneImage],
        top: int = 10,
        *,
        progress: Progress = no_progress,
        **options: Any,
    ) -> Iterator[list[Match] | Failure]:
        """`search` for each image, in parallel, on one state of the index.

        An image that cannot be used yields a `Failure`, whose `message` names the cause.
        """
        sources, searcher, reading = sources_of(images), self._searcher(), self.reading
        matcher = Matcher(self._opened(), searcher, checked_integer(top, "top", 1), **options)
        with progress("Searching", len(sources)) as advance:

            def answer(query: Description | Failure) -> list[Match] | Failure:
                matches = query if isinstance(query, Failure) else matcher.matches(query)
                advance()
                return matches

            describe = partial(query_of, matcher.method, reading=reading)
            step = _QUERIES_PER_SLOT * max(thread_count(), searcher.shards)
            for start in range(0, len(sources), step):
                queries = results_or_failures(describe, sources[start : start + step], self.client)
                yield from in_threads(answer, list(queries))

    def collection(self, exact: bool = False) -> tuple[Method, Snapshot, Collection]:
        """The method, the entries and their rows as they are now, for jobs that compare stored images."""
        opened = self._opened()
        return opened.method, opened.snapshot, opened.collection(self._searcher(), exact)

    def _new_parameters(self) -> dict[str, Any]:
        features = self._features or "auto"
        defaults = method_of(features, None, self.backend).parameters
        method = method_of(features, defaults | self._method_options, self.backend)
        return {
            "features": features,
            "method": method.parameters,
            "reading": self._reading.to_json(),
            "levels": DEFAULT_LEVELS.get(features),
        }

    def _create(self) -> None:
        if not Store.exists(self.path):
            Store.open_or_create(self.path, KIND, self._new_parameters())

    def _opened(self) -> OpenedIndex:
        opened = self._last_opened
        if opened is None or not opened.is_current():
            opened = OpenedIndex(self.path, self.backend)
            opened.check_options(self._features, self._method_options)
            self._last_opened = opened
        return opened

    def _positions(self) -> dict[str, int]:
        return self._opened().snapshot.records.positions if Store.exists(self.path) else {}

    def _searcher(self) -> Searcher:
        return Searcher(self.backend, self.client)


def _rows_of(method: Method, reading: Reading, precision: Precision, source: Source) -> Description:
    return precision.stored(description_of(method, source, reading))


def _position_of(key: FilePath, positions: dict[str, int]) -> int | None:
    name = os.fspath(key)
    return positions.get(name if name in positions or "\0" in name else key_of(name))


def _remove_folder(path: FilePath, owner: int) -> None:
    if os.getpid() == owner:  # not in a forked child
        shutil.rmtree(path, ignore_errors=True)
