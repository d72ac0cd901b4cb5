"""The retrieval protocol of Bosilj et al. 2016, section 3, on any copy of UCID."""

from typing import NamedTuple

import numpy as np
from PIL import Image

import fastimpl
from fastimpl.app.files.folders import find_images
from fastimpl.app.retrieval.ground_truth import read_ground_truth
from fastimpl.threads import in_threads
from tests.benchmarks.opencv_regions import sift_at

K = 7
W_CATS = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.25, 1.5)


class Spectra(NamedTuple):
    """A way to describe an image. Calling it gives rows, whose L1 distances are to be divided by `unit`."""

    settings: fastimpl.LpsSettings
    only_global: bool = False
    as_bytes: bool = True

    @property
    def unit(self):
        return fastimpl.BYTES_PER_UNIT if self.as_bytes else 1

    def __call__(self, image, regions):
        rows = fastimpl.region_spectra(regions, self.settings)[-2 if self.only_global else 0 :]
        return fastimpl.spectra_as_bytes(rows) if self.as_bytes else rows


class Sift:
    unit = 1

    def __call__(self, image, regions):
        row, column, major, minor, _ = regions.ellipse.T
        return sift_at(image, row, column, np.sqrt(major * minor)).astype(np.uint8)


class Task(NamedTuple):
    """Images are (path, zoom). Each entry of the database pools some; each query has its right entries."""

    queries: list
    entries: list
    relevant: list

    @property
    def images(self):
        return [*self.queries, *(image for entry in self.entries for image in entry)]


class Ucid:
    def __init__(self, images, ground_truth):
        self.paths = find_images([images])
        self.matches = read_ground_truth(ground_truth, self.paths)

    def by_category(self, least, examples=None, query_zoom=1, zooms=None):
        """Table 1's ucid<least>, with its first `examples` images a category, rescaled as in Table 2."""
        chosen = {query: matches for query, matches in self.matches.items() if len(matches) >= least}
        zooms = zooms or [1] * (examples or least)
        return Task(
            [(query, query_zoom) for query in chosen],
            [list(zip(matches, zooms, strict=False)) for matches in chosen.values()],
            [{category} for category in range(len(chosen))],
        )

    def by_image(self):
        """Every query against every image that is not one."""
        number = {path: n for n, path in enumerate(path for path in self.paths if path not in self.matches)}
        return Task(
            [(query, 1) for query in self.matches],
            [[(path, 1)] for path in number],
            [{number[match] for match in matches if match in number} for matches in self.matches.values()],
        )


def zoomed(path, zoom):
    image = Image.fromarray(fastimpl.read_image(path))
    return np.asarray(image.resize([round(side * zoom) for side in image.size], Image.Resampling.BICUBIC))


def described(images, methods):
    """For each method, the rows of each image. An image's trees are built once, and not kept."""

    def describe(source):
        image = zoomed(*source)
        regions = fastimpl.mser(image)
        return [method(image, regions) for method in methods]

    images = list(dict.fromkeys(images))
    return [dict(zip(images, rows, strict=True)) for rows in zip(*in_threads(describe, images), strict=True)]


def database(task, rows_of):
    """All stored rows, and the entry of each."""
    pooled = [np.concatenate([rows_of[image] for image in entry]) for entry in task.entries]
    return np.concatenate(pooled), np.repeat(np.arange(len(pooled)), list(map(len, pooled)))


def results(task, rows_of, unit):
    """(MAP, P@1) in percent for each w_cat. A right entry comes last among equal scores."""
    stored, owner = database(task, rows_of)
    sizes = np.bincount(owner, minlength=len(task.entries))
    neighbours = [fastimpl.nearest_l1(rows_of[query], stored, K) for query in task.queries]
    is_right = [np.isin(np.arange(len(sizes)), list(relevant)) for relevant in task.relevant]
    by_weight = {}
    for w_cat in W_CATS:
        rankings = [
            np.lexsort(
                (right, -fastimpl.vote_scores(distances / unit, owner[indices], sizes, w_cat))
            ).tolist()
            for (distances, indices), right in zip(neighbours, is_right, strict=True)
        ]
        measures = (fastimpl.mean_average_precision, fastimpl.precision_at_one)
        by_weight[w_cat] = tuple(100 * measure(rankings, task.relevant) for measure in measures)
    return by_weight


def scored(tasks, methods):
    """`results` by the name of the method, then of the task."""
    images = [image for task in tasks.values() for image in task.images]
    return {
        name: {title: results(task, rows_of, method.unit) for title, task in tasks.items()}
        for (name, method), rows_of in zip(methods.items(), described(images, methods.values()), strict=True)
    }
