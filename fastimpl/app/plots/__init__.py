"""Pictures of what the methods see. Each function draws on the axes `ax`, or new ones, and returns them."""

from fastimpl.app.extras import require_extra

require_extra("plot")

from fastimpl.app.plots.accuracy import plot_confusion, plot_curve  # noqa: E402
from fastimpl.app.plots.bif import plot_bif  # noqa: E402
from fastimpl.app.plots.matches import plot_matches  # noqa: E402
from fastimpl.app.plots.regions import plot_regions  # noqa: E402
from fastimpl.app.plots.sizes import plot_sizes  # noqa: E402
from fastimpl.app.plots.spectra import plot_detail, plot_inner_spectrum, plot_spectrum  # noqa: E402
from fastimpl.app.plots.trees import plot_tree, small_tree  # noqa: E402

__all__ = [
    "plot_bif",
    "plot_confusion",
    "plot_curve",
    "plot_detail",
    "plot_inner_spectrum",
    "plot_matches",
    "plot_regions",
    "plot_sizes",
    "plot_spectrum",
    "plot_tree",
    "small_tree",
]
