"""Finding the duplicates among pictures."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from fastimpl.app.batches import results_or_failures
from fastimpl.app.duplicates.groups import Group, groups_of
from fastimpl.app.duplicates.library import Entry, Library
from fastimpl.app.duplicates.links import Link, Linker
from fastimpl.app.duplicates.seams import ONE_PIXEL
from fastimpl.app.duplicates.spares import spare_among, spares_of
from fastimpl.app.failures import Failure
from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.folders import find_images, key_of
from fastimpl.app.notes import note
from fastimpl.app.retrieval.index import ImageIndex
from fastimpl.app.storage.store import is_store
from fastimpl.app.storage.updates import Progress, Wanted, no_progress
from refimpl.extensions.region_search.homography import mapped, outline
from refimpl.extensions.region_search.verification import RELATIONS

if TYPE_CHECKING:
    from distributed import Client

Pictures: TypeAlias = FilePath | Iterable[FilePath] | ImageIndex

_PICTURES_PER_TASK = 32


@dataclass(frozen=True)
class Duplicate:
    """A picture's place in a group.

    Attributes
    ----------
    group : int
        Counts from 1. A collage is listed in the group of each of its parts.
    image : str
        Its path, or its name in an index.
    relation : {"copy", "part", "scene"}
        To `match`, as in `Match`.
    width, height : int
        In pixels.
    bytes : int or None
        None if it is not a file, or is gone, or has changed since it was indexed.
    keep : bool
        False only if `match` is kept, and shows all of this picture at no lower resolution.
    match : str
        The picture of the group that it was verified against.
    corners : four (row, column) pairs
        Where that picture's corners lie in this one, from 0 to 1 within it.

    Examples
    --------
    >>> from fastimpl.app import samples
    >>> for name in "a.png", "a (copy).png":
    ...     samples.scenes()["lake"].save(name)
    >>> spare = find_duplicates(["a.png", "a (copy).png"])[1]
    >>> spare.image, spare.keep, spare.match
    ('a (copy).png', False, 'a.png')
    """

    group: int
    image: str
    relation: str
    width: int
    height: int
    bytes: int | None
    keep: bool
    match: str
    corners: tuple[tuple[float, float], ...]


def find_duplicates(
    images: Pictures,
    *,
    against: Pictures | None = None,
    scenes: bool = False,
    progress: Progress = no_progress,
    fail: Callable[[str], None] = note,
    **options: Any,
) -> list[Duplicate]:
    """Group the copies and crops among pictures, and say which of them to keep. No file is changed.

    Parameters
    ----------
    images : files or folders, or one index
    against : files or folders, or one index, optional
        Match `images` with these pictures, and not with each other. All of these are kept.
    scenes : bool
        Also group other shots of the same thing. They are always kept.
    progress : callable, optional
        Given a description and a total, it returns a context whose value is called after each step.
    fail : callable
        Takes the message about each file that cannot be read. By default it is a warning.
    **options
        `longest_side`, `channel`, `plane`, `backend` and `client`, as for `ImageIndex`.

    Returns
    -------
    list of Duplicate
        By group, from the one that would free most space; kept pictures come first.
        A picture with no match is not listed.

    Examples
    --------
    >>> from fastimpl.app import samples
    >>> flower = samples.scenes()["flower"]
    >>> flower.save("flower.png")
    >>> flower.reduce(2).save("small.jpg")
    >>> [(one.image, one.relation, one.keep) for one in find_duplicates(["small.jpg", "flower.png"])]
    [('flower.png', 'copy', True), ('small.jpg', 'copy', False)]
    """
    job = _Job(progress, fail, options)
    library, *others = job.libraries_of(images, *([] if against is None else [against]))
    entries = library.entries()
    other, candidates = library, entries
    if against is not None:
        # A file on both sides could otherwise be spared for its copy, and the copy for it.
        other, own = others[0], {entry.identity for entry in entries}
        candidates = [entry for entry in other.entries() if entry.identity not in own]
    if absent := sum(not entry.has_file for entry in {*entries, *candidates}):
        note(
            f"{absent} indexed picture(s) have no file, or it has changed: none is spare, or makes another so"
        )
    links = job.links(Linker(library, other, candidates, scenes), entries) if candidates else []
    links = [link for link in links if scenes or link.relation != "scene"]
    spares = job.spares_within(library, links) if against is None else job.spares_against(library, links)
    groups = groups_of([*links, *spares.values()], scenes)
    shapes = job.exact_shapes(library, {entry for link in links for entry in (link.one, link.other)})
    return list(_rows(groups, links, spares, job.paths, shapes))


class _Job:
    """The steps of one call, which run on threads or on a cluster."""

    def __init__(self, progress: Progress, fail: Callable[[str], None], options: dict[str, Any]) -> None:
        self._progress, self._fail, self._options = progress, fail, options
        self._client: Client | None = options.get("client")
        self.paths: dict[str, str] = {}
        """Each file's path as it was given, by its key."""

    def libraries_of(self, *sides: Pictures) -> list[Library]:
        """Files are described into a temporary index, as an index on the other side would describe them."""
        opened = [self._opened(side) for side in sides]
        options = self._options
        for index in opened:
            if isinstance(index, ImageIndex):
                stored = {"channel": index.reading.channel, "plane": index.reading.plane}
                options = options | {
                    name: value for name, value in stored.items() if options.get(name) is None
                }
        return [
            Library(one if isinstance(one, ImageIndex) else self._indexed(one, options)) for one in opened
        ]

    def links(self, linker: Linker, entries: Sequence[Entry]) -> list[Link]:
        batches = [entries[at : at + _PICTURES_PER_TASK] for at in range(0, len(entries), _PICTURES_PER_TASK)]
        return [link for links in self._each("Matching", linker.links_of, batches) for link in links]

    def spares_within(self, library: Library, links: list[Link]) -> dict[Entry, Link]:
        groups = [group.members for group in groups_of(links, scenes=False)]
        number_of = {member: number for number, members in enumerate(groups) for member in members}
        links_in = defaultdict(list)
        for link in links:
            links_in[number_of.get(link.one)].append(link)
        tasks = [(members, links_in[number]) for number, members in enumerate(groups)]
        return self._spares(partial(spares_of, library), tasks)

    def spares_against(self, library: Library, links: list[Link]) -> dict[Entry, Link]:
        links_from = defaultdict(list)
        for link in sorted(links, key=_closeness):
            links_from[link.one].append(link)
        return self._spares(partial(spare_among, library), list(links_from.values()))

    def exact_shapes(self, library: Library, entries: Iterable[Entry]) -> dict[str, tuple[int, int]]:
        """An index knows a reduced picture's shorter side only to within a few pixels."""
        reduced = [entry for entry in entries if entry.has_file and entry.is_reduced]
        return dict(self._each("Measuring", partial(_key_and_shape, library), reduced))

    def _opened(self, pictures: Pictures) -> ImageIndex | list[FilePath]:
        if isinstance(pictures, ImageIndex):
            return pictures
        paths = [pictures] if isinstance(pictures, str | os.PathLike) else list(pictures)
        if not all(isinstance(path, str | os.PathLike) for path in paths):
            raise TypeError("duplicates are found among files; add pictures in memory to an ImageIndex")
        return ImageIndex(paths[0], **self._options) if len(paths) == 1 and is_store(paths[0]) else paths

    def _indexed(self, paths: list[FilePath], options: dict[str, Any]) -> ImageIndex:
        files = {key_of(path): path for path in find_images(paths, fail=self._fail)}
        self.paths = {key: str(path) for key, path in files.items()} | self.paths
        index = ImageIndex(**options)
        for message in index.update([Wanted(*file) for file in files.items()], self._progress).failures:
            self._fail(message)
        return index

    def _spares(self, work: Callable[[Any], list[Link]], tasks: Sequence[Any]) -> dict[Entry, Link]:
        return {link.one: link for links in self._each("Comparing", work, tasks) for link in links}

    def _each(self, description: str, work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        with self._progress(description, len(items)) as advance:
            for result in results_or_failures(work, items, self._client):
                advance()
                if isinstance(result, Failure):
                    self._fail(result.message)
                else:
                    yield result


def _key_and_shape(library: Library, entry: Entry) -> tuple[str, tuple[int, int] | None]:
    return entry.key, library.exact_shape(entry)


def _rows(
    groups: list[Group],
    links: list[Link],
    spares: dict[Entry, Link],
    paths: dict[str, str],
    shapes: dict[str, tuple[int, int]],
) -> Iterator[Duplicate]:
    links_from = defaultdict(list)
    for link in links:
        links_from[link.one].append(link)
        links_from[link.other].append(link.reversed())

    def spare_bytes(group: Group) -> int:
        return sum(member.size or 0 for member in group.members if member in spares)

    for number, group in enumerate(
        sorted(groups, key=lambda one: (-spare_bytes(one), one.members[0].key)), 1
    ):
        pictures = {*group.members, *(link.one for link in group.holders)}
        members = [
            spares.get(one)
            or min((link for link in links_from[one] if link.other in pictures), key=_closeness)
            for one in sorted(group.members, key=spares.__contains__)
        ]
        for link in members + [spares.get(link.one, link) for link in group.holders]:
            one, other = link.one, link.other
            height, width = shapes.get(one.key, one.shape)
            corners = tuple(
                map(tuple, (mapped(link.reversed().homography, outline(ONE_PIXEL)) + 0.5).tolist())
            )
            image, match = paths.get(one.key, one.key), paths.get(other.key, other.key)
            yield Duplicate(
                number, image, link.relation, width, height, one.size, one not in spares, match, corners
            )


def _closeness(link: Link) -> tuple[int, object]:
    return RELATIONS.index(link.relation), link.other.merit
