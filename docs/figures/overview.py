import matplotlib.pyplot as plt
import numpy as np

import fastimpl
from fastimpl.app import plots, samples


def pictures():
    roof = samples.scenes()["pagoda-roof"]
    grey = np.asarray(roof.convert("L"))
    tree = fastimpl.min_tree(grey)
    layout = [["bif", "regions", "spectrum"], ["detail", "matches", "matches"]]
    figure, axes = plt.subplot_mosaic(layout, figsize=(11, 5.6), layout="constrained")
    plots.plot_bif(fastimpl.bif_codes(grey, 2), ax=axes["bif"])
    plots.plot_regions(grey, fastimpl.mser(grey), axes["regions"])
    plots.plot_inner_spectrum(tree, ax=axes["spectrum"])
    plots.plot_detail(tree, (4, 2), ax=axes["detail"])
    plots.plot_matches(roof.crop((60, 20, 260, 180)), samples.another_view(roof, 25), axes["matches"])
    return figure


FIGURES = {"pictures": pictures}
