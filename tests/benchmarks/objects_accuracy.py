"""How well `find_objects` finds shapes of known size, and real nuclei, beside scikit-image.

python -m tests.benchmarks.objects_accuracy
"""

from itertools import product

import numpy as np
import tifffile
from scipy import ndimage
from skimage import feature, filters, morphology, segmentation

import fastimpl
from fastimpl.app.samples import grains
from tests.benchmarks.timing import data_folder

SEEDS = range(100, 110)
GRAINS = {
    "Discs of radius 4 to 14": ((300, 300), (4, 14), 6),
    "The same, with 2.5 times the noise": ((300, 300), (4, 14), 15),
    "Discs of radius 2.5 to 4": ((200, 200), (2.5, 4), 6),
    "Balls of radius 4 to 8": ((50, 60, 70), (4, 8), 6),
}


def matches(labels, truth):
    """The sizes of each found object and of its true one, for the pairs whose IoU is at least 0.5."""
    joint = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(joint, (labels, truth), 1)
    found, true, shared = joint.sum(axis=1)[1:], joint.sum(axis=0)[1:], joint[1:, 1:]
    ours, theirs = np.nonzero(2 * shared >= (found[:, None] + true - shared).clip(1))
    return found[ours], true[theirs]


def f1(labels, truth):
    return (
        2 * len(matches(labels, truth)[0]) / sum(np.count_nonzero(np.unique(one)) for one in (labels, truth))
    )


def threshold_and_watershed(image):
    smooth = filters.gaussian(image, 1)
    inside = morphology.remove_small_objects(smooth > filters.threshold_otsu(smooth), max_size=9)
    depth, markers = ndimage.distance_transform_edt(inside), np.zeros(image.shape, int)
    peaks = feature.peak_local_max(depth, min_distance=7, labels=inside, exclude_border=False)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-depth, markers, mask=inside)


def main():
    print(
        "| Shapes | True | Found | Matched | Size within 10% | Worst size | Worst D50 |\n" + "|---" * 7 + "|"
    )
    for (name, recipe), dark in product(GRAINS.items(), (False, True)):
        counts, errors, d50_errors = np.zeros(2, int), [], []
        for image, truth in (grains(seed, *recipe) for seed in SEEDS):
            objects = fastimpl.find_objects(~image, shapes="auto") if dark else fastimpl.find_objects(image)
            sizes = np.bincount(truth.ravel())[1:]
            counts += len(sizes), len(objects)
            errors += list(abs(np.divide(*matches(objects.labels, truth)) - 1))
            middle = np.quantile(sizes, 0.5, weights=sizes, method="inverted_cdf")
            d50 = (4 * middle / np.pi) ** (1 / 2) if image.ndim == 2 else (6 * middle / np.pi) ** (1 / 3)
            d50_errors.append(abs(fastimpl.size_distribution(objects).d50 / d50 - 1))
        shares = f"{np.mean(np.array(errors) <= 0.1):.1%} | {max(errors):.0%} | {max(d50_errors):.1%}"
        print(
            f"| {name}{', dark, under auto' * dark} | {counts[0]} | {counts[1]} | {len(errors)} | {shares} |"
        )

    image, truth = (
        tifffile.imread(data_folder() / "scientific" / name) for name in ("img2d.tif", "mask2d.tif")
    )
    print("\n| Method on the nuclei | Objects | F1 |\n|---|---|---|")
    for name, labels in {
        "`find_objects`": fastimpl.find_objects(image).labels,
        "`shapes='auto'`, on the negative": fastimpl.find_objects(~image, shapes="auto").labels,
        "`find_objects`, `split=False`": fastimpl.find_objects(image, split=False).labels,
        "Otsu's threshold and a watershed": threshold_and_watershed(image),
    }.items():
        print(f"| {name} | {labels.max()} | {f1(labels, truth):.3f} |")


if __name__ == "__main__":
    main()
