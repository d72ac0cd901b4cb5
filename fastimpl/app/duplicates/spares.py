"""Choosing the pictures of a group that can be spared."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from fastimpl.app.duplicates.library import Entry, Library
from fastimpl.app.duplicates.links import Link, link_between
from fastimpl.app.duplicates.pixels import shows_all
from fastimpl.app.notes import collecting_notes
from fastimpl.retrieval.neighbours import l1_distances
from refimpl._common.arrays import Uint8s

_KEEPERS_TRIED = 3  # for each picture, which keeps a large group from costing its square


def spares_of(library: Library, group: tuple[Sequence[Entry], Sequence[Link]]) -> list[Link]:
    """From each spare member to the kept one that shows it, given a group's members and known links.

    Members come best first, and each is compared with the kept ones that look most like it. A picture that
    is kept stays so, and thus nothing is ever spared for a picture that is itself spare.
    """
    members = [member for member in group[0] if member.has_file]
    known = {(link.one, link.other): link for one in group[1] for link in (one, one.reversed())}
    looks = np.array([_look(library, member) for member in members])
    kept: list[int] = []
    spares: list[Link] = []
    spare_by_content: dict[bytes | None, Link] = {}
    for at, member in enumerate(members):
        link = spare_by_content.get(member.digest) if member.digest else None
        if link is None and kept:
            nearest = np.argsort(l1_distances(looks[at : at + 1], looks[kept])[0], kind="stable")
            keepers = (members[kept[one]] for one in nearest[:_KEEPERS_TRIED])
            links = (known.get((member, other)) or link_between(library, member, other) for other in keepers)
            link = _first_that_spares(library, filter(None, links))
        if link is None:
            kept.append(at)
        else:
            spares.append(replace(link, one=member))
            spare_by_content[member.digest] = link
    return spares


def spare_among(library: Library, links: Sequence[Link]) -> list[Link]:
    """The one of a picture's links, the closest first, that makes it spare; or none."""
    link = _first_that_spares(library, links[:_KEEPERS_TRIED])
    return [link] if link else []


def _first_that_spares(library: Library, links: Iterable[Link]) -> Link | None:
    """A crop is tried on the picture that it fills most, which is the original and not a framed copy."""
    parts = []
    for link in links:
        if link.relation == "copy" and _makes_spare(library, link):
            return link
        if link.relation == "part" and link.inwards() is link:
            parts.append(link)
    parts.sort(key=lambda link: -link.shared[1])
    return next((link for link in parts if _makes_spare(library, link)), None)


def _makes_spare(library: Library, link: Link) -> bool:
    """Whether the picture that a link leads to makes the one that it comes from spare."""
    if not (link.one.has_file and link.other.has_file):
        return False
    with collecting_notes():  # describing the pictures has given them already
        return shows_all(link.other.key, link.one.key, link.relation, link.homography, library.reading)


def _look(library: Library, entry: Entry) -> Uint8s:
    """What puts an unedited copy, or the source of a crop, nearer than an edited one."""
    arrays = library.arrays_of(entry)
    return np.concatenate([arrays[name].ravel() for name in ("palette", "layout") if name in arrays])
