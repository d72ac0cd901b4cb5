"""What `find_objects` and `size_distribution` return."""

from dataclasses import dataclass, fields

import numpy as np

from refimpl._common.arrays import Array, Bools, Float64s, Int64s
from refimpl._common.component_tree import Nodes
from refimpl.morphology.moments import ball_radius, inertia_over_a_balls


@dataclass(frozen=True, eq=False, repr=False)
class Objects:
    """Objects that do not overlap, from the top of the image down.

    `len(objects)` counts them, and `objects[objects.area > 50]` chooses some, with their labels renumbered.

    Attributes
    ----------
    labels : int32 array, shaped like the image
        i + 1 on the pixels of object i, and 0 on the ground.
    bright : bool
        Whether the objects are brighter than their surroundings, or darker.
    spacing : float64 array (axes,)
        The size of a pixel. Lengths, areas and volumes are in its unit.
    searched : float
        The area, or volume, of all the pixels within the mask.
    area : float64 array (n,)
        In a volume, the volume.
    centroid, covariance : float64 arrays (n, axes) and (n, axes, axes)
        Of the pixels' centres. The first pixel's is at 0.
    box : int64 array (n, 2 axes)
        In pixels, as from `bounding_box`.
    on_edge : bool array (n,)
        Whether the object touches the edge of the image or of the mask, and so may be cut short.
    mean_intensity, min_intensity, max_intensity : arrays (n,)
        Of the image's own values.

    Examples
    --------
    >>> from refimpl import find_objects
    >>> find_objects(np.pad(np.ones((8, 20)), 9), smoothing=0).columns()["major_axis"].round(1).tolist()
    [23.1]
    """

    labels: Nodes
    bright: bool
    spacing: Float64s
    searched: float
    area: Float64s
    centroid: Float64s
    covariance: Float64s
    box: Int64s
    on_edge: Bools
    mean_intensity: Float64s
    min_intensity: Array
    max_intensity: Array

    def __len__(self) -> int:
        return len(self.area)

    def __repr__(self) -> str:
        return f"<{len(self):,} objects in an image of shape {self.labels.shape}>"

    def __getitem__(self, chosen: Array) -> "Objects":
        kept = np.arange(len(self))[chosen].reshape(-1)
        new_label = np.zeros(len(self) + 1, np.int32)
        new_label[kept + 1] = np.arange(1, len(kept) + 1)
        per_object = (getattr(self, field.name)[kept] for field in fields(self)[4:])
        return Objects(new_label.take(self.labels), self.bright, self.spacing, self.searched, *per_object)

    @property
    def coverage(self) -> float:
        """The share of the image, within its mask, that the objects cover. For pores, it is the porosity."""
        return float(self.area.sum() / self.searched)

    @property
    def equivalent_diameter(self) -> Float64s:
        """That of the disc of the same area, or of the ball of the same volume."""
        return 2 * ball_radius(self.area, self.labels.ndim)

    @property
    def axes(self) -> Float64s:
        """The full lengths of the axes of the ellipse, or ellipsoid, with the same moments; longest first."""
        variances = np.linalg.eigvalsh(self.covariance + np.diag(self.spacing**2 / 12))
        return 2 * np.sqrt((self.labels.ndim + 2) * variances[:, ::-1])

    @property
    def noncompactness(self) -> Float64s:
        """1 for a disc or a ball, and more for anything longer. See `noncompactness`."""
        pixels = self.area / self.spacing.prod()
        return inertia_over_a_balls(pixels, pixels * self.covariance.trace(axis1=1, axis2=2), self.spacing)

    def columns(self) -> dict[str, Array]:
        """One array for each column of a table, as `pandas.DataFrame` takes. The box is in units too."""
        planar = self.labels.ndim == 2
        names = "yx" if planar else "zyx"
        corners = [f"{side}_{name}" for side in ("min", "max") for name in names]
        axes = ("major_axis", "minor_axis") if planar else ("major_axis", "middle_axis", "minor_axis")
        return {
            "label": np.arange(1, len(self) + 1),
            "area" if planar else "volume": self.area,
            "equivalent_diameter": self.equivalent_diameter,
            **dict(zip([f"centroid_{name}" for name in names], self.centroid.T, strict=True)),
            **dict(zip(corners, (self.box * np.tile(self.spacing, 2)).T, strict=True)),
            **dict(zip(axes, self.axes.T, strict=True)),
            "noncompactness": self.noncompactness,
            **{name: getattr(self, name) for name in ("mean_intensity", "min_intensity", "max_intensity")},
            "on_edge": self.on_edge,
        }


@dataclass(frozen=True, eq=False)
class SizeDistribution:
    """How the objects' area, or volume, is shared among equivalent diameters.

    Attributes
    ----------
    edges : float64 array (bins + 1,)
        Bin i holds the diameters from edges[i] up to edges[i + 1]. With no objects, there are no bins.
    share : float64 array (bins,)
        Of the total area or volume. It sums to 1.
    count : int64 array (bins,)
        Of the objects.
    d10, d50, d90 : float
        The diameters at which the objects, smallest first, reach 10%, 50% and 90% of the total; or NaN.

    Examples
    --------
    >>> from refimpl import find_objects, size_distribution
    >>> size_distribution(find_objects(np.pad(np.ones((8, 8)), 9), smoothing=0)).columns()["count"].tolist()
    [1]
    """

    edges: Float64s
    share: Float64s
    count: Int64s
    d10: float
    d50: float
    d90: float

    @property
    def diameter(self) -> Float64s:
        """The middle of each bin, on the logarithmic scale."""
        return np.sqrt(self.edges[:-1] * self.edges[1:])

    def columns(self) -> dict[str, Array]:
        """One array for each column of a table of the bins, as `pandas.DataFrame` takes."""
        return {
            "equivalent_diameter": self.diameter,
            "min_diameter": self.edges[:-1],
            "max_diameter": self.edges[1:],
            "share": self.share,
            "cumulative_share": self.share.cumsum(),
            "count": self.count,
        }
