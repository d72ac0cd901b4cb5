"""What an index asks of a search method, and what it offers in return.

A method never sees how rows are stored, so the same code ranks in memory, on disk, through the inverted
file and on a cluster. Images are numbered in key order.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from fastimpl.app.files.images import Picture
from refimpl._common.arrays import Array, Float64s, Int64s

Description: TypeAlias = Mapping[str, Array]
"""One image's arrays of rows. Every method has DESCRIPTORS: uint8 rows, perhaps none."""

DESCRIPTORS = "descriptors"
GREY = "grey"
"""A query may bring its pixels under this name. They are never stored."""
DETAILED = "detailed "
"""A large query also brings each array at a higher resolution, under this prefix."""


@dataclass(frozen=True)
class Neighbours:
    """Stored descriptors near each of a query's. Each array is (queries, k), with no padding."""

    distances: Int64s
    images: Int64s
    rows: Int64s
    """Row numbers within the image. Neighbours are ordered by (distance, image, row)."""


@dataclass(frozen=True)
class Ranked:
    """A stored image's standing for one query."""

    image: int
    score: float
    verified: bool | None = None
    """None if the method does not verify."""
    inliers: int = 0
    corners: Float64s | None = None
    """(4, 2): the query's corners, clockwise from its top left, as (row, column) in the stored file."""
    relation: str | None = None
    mirrored: bool = False
    shared: tuple[float, float] | None = None
    """The share of the query that lies in the stored picture, and the reverse."""
    shape: tuple[int, int] | None = None
    """The rows and columns of the stored file."""


class Collection(Protocol):
    """The stored images. There is at least one."""

    @property
    def counts(self) -> Int64s:
        """How many descriptors each image has."""

    @property
    def is_thorough(self) -> bool:
        """Whether `nearest` finds nearly all the true neighbours, the farther ones too, as a scan does."""

    def thorough(self) -> "Collection":
        """The same images, searched thoroughly unless there are too many for that."""

    def nearest(self, descriptors: Array, k: int) -> Neighbours:
        """`k` is clamped to the number of stored descriptors, which may be zero."""

    def per_image(self, name: str, measure: Callable[[Array], Array]) -> Array:
        """`measure(rows)`, a block at a time, over an array with one row an image. In image order."""

    def arrays_of(self, image: int) -> Description:
        """What `describe` gave for the image."""


class Method(Protocol):
    """Built as `Method(parameters=None, backend="fast")`, where None means today's defaults. Picklable."""

    parameters: dict[str, Any]
    """Everything that shapes a description, as JSON values. It is stored with the index."""

    uses_colour: bool
    verifies: bool
    """Whether matches are verified, for which a query brings its pixels along."""

    @property
    def longest_side(self) -> int:
        """Larger pictures are reduced to this many pixels."""

    def describe(self, picture: Picture) -> Description: ...

    def rank(self, query: Description, collection: Collection, top: int) -> list[Ranked]:
        """The best `top` images, best first, ties in image order. A smaller `top` only cuts the list."""

    def rank_categories(
        self, query: Description, collection: Collection, top: int, categories: Int64s
    ) -> list[Ranked]:
        """As `rank`, with one image for each of the best categories. `categories` has each image's number."""

    def with_voting(self, **options: float) -> "Method":
        """The same method with another `k` or `w_cat` in Eq. 5. Raises if it does not vote that way."""
