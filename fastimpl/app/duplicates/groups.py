"""From verified matches to groups, in such a way that a collage does not chain its parts together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from fastimpl.app.duplicates.library import Entry
from fastimpl.app.duplicates.links import Link

_MAIN_SUBJECT = 0.2  # the share of a picture that another must fill, for the two to be one group


@dataclass
class Group:
    members: list[Entry]
    """The best first."""
    holders: list[Link] = field(default_factory=list)
    """From each collage that a member is pasted in, to that member. A collage may be in several groups."""


class _Partition:
    """Union-find over pictures."""

    def __init__(self) -> None:
        self._parent: dict[Entry, Entry] = {}

    def root(self, entry: Entry) -> Entry:
        while (parent := self._parent.get(entry, entry)) != entry:
            self._parent[entry] = self._parent.get(parent, parent)
            entry = parent
        return entry

    def join(self, one: Entry, other: Entry) -> None:
        best, rest = sorted((self.root(one), self.root(other)), key=lambda entry: entry.merit)
        self._parent[rest] = best

    def separates(self, link: Link) -> bool:
        return self.root(link.one) != self.root(link.other)


def groups_of(links: Sequence[Link], scenes: bool) -> list[Group]:
    """Copies are one group with their crops, and with pictures that only add a border around them."""
    partition = _Partition()
    for link in links:
        if link.relation == "copy":
            partition.join(link.one, link.other)
    parts = sorted(
        (link.inwards() for link in links if link.relation == "part"), key=lambda link: -link.shared[1]
    )
    _join_crops(partition, parts)
    pasted = _join_frames(partition, parts)
    if scenes:
        collages = {partition.root(link.other) for link in pasted}
        for link in [one for one in links if collages.isdisjoint(map(partition.root, (one.one, one.other)))]:
            if link.relation == "scene":
                partition.join(link.one, link.other)
    return _groups(partition, {entry for link in links for entry in (link.one, link.other)}, pasted)


def _join_crops(partition: _Partition, parts: Sequence[Link]) -> None:
    """A crop joins only the picture that it fills most, since it is also a crop of any collage of that."""
    tightest: dict[Entry, Link] = {}
    for link in parts:
        if link.is_crop and partition.separates(link):
            tightest.setdefault(partition.root(link.one), link)
    for link in tightest.values():
        partition.join(link.one, link.other)


def _join_frames(partition: _Partition, parts: Sequence[Link]) -> list[Link]:
    """Join each picture that holds one group and little else to it. Returns the links that are left."""
    while True:
        parts = [link for link in parts if partition.separates(link)]
        held = defaultdict(list)
        for link in parts:
            held[partition.root(link.other)].append(link)
        frames = [
            links[0]
            for links in held.values()
            if len({partition.root(link.one) for link in links}) == 1 and links[0].shared[1] >= _MAIN_SUBJECT
        ]
        if not frames:
            return parts
        for link in frames:
            partition.join(link.one, link.other)


def _groups(partition: _Partition, entries: Iterable[Entry], pasted: Sequence[Link]) -> list[Group]:
    groups: dict[Entry, Group] = {}
    for entry in sorted(entries, key=lambda entry: entry.merit):
        groups.setdefault(partition.root(entry), Group([])).members.append(entry)
    seen = set()
    for link in pasted:
        if (pair := (partition.root(link.one), partition.root(link.other))) not in seen:
            seen.add(pair)
            groups[pair[0]].holders.append(link.reversed())
    return [group for group in groups.values() if len(group.members) + len(group.holders) > 1]
