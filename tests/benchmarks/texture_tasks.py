"""Labelled pictures, changes to queries, and the two methods that texture_accuracy.py compares."""

import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

import fastimpl
from fastimpl.app.batches import all_results
from fastimpl.app.files.folders import find_examples
from fastimpl.app.files.images import as_picture
from refimpl.extensions.signatures import familiarity, regression


def rotated(pixels, random):
    """By any angle, cut to the largest square with no corner missing."""
    angle, (height, width) = random.uniform(0, 2 * np.pi), pixels.shape[:2]
    side = int(min(height, width) / (abs(np.cos(angle)) + abs(np.sin(angle)))) - 2
    turned = np.asarray(Image.fromarray(pixels).rotate(np.degrees(angle), Image.Resampling.BICUBIC))
    return turned[(height - side) // 2 :, (width - side) // 2 :][:side, :side]


def rescaled(factor):
    def change(pixels, random):
        image = Image.fromarray(pixels)
        return np.asarray(image.resize([round(s * factor) for s in image.size], Image.Resampling.BICUBIC))

    return change


def relit(pixels, random):
    """A gamma of 1.5 or 1 / 1.5, a gain of 0.7 or 1, and light that rises by half from left to right."""
    light = np.linspace(0.8, 1.2, pixels.shape[1]).reshape(-1, *[1] * (pixels.ndim - 2))
    return 255 * (pixels / 255) ** random.choice([1.5, 1 / 1.5]) * random.choice([0.7, 1]) * light


def noisy(deviation):
    return lambda pixels, random: pixels + random.normal(0, deviation, pixels.shape)


def cut_out(pixels, random):
    """A disc of half the area, on a transparent white ground."""
    shape = np.array(pixels.shape[:2])
    disc = np.hypot(*(np.indices(shape) - shape[:, None, None] / 2)) < 0.4 * shape.min()
    return np.where(disc[..., None], Image.fromarray(pixels).convert("RGBA"), [255, 255, 255, 0])


def saved_again(pixels, random):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=75)
    return np.asarray(Image.open(file))


CHANGES = {
    "unchanged": lambda pixels, random: pixels,
    "rotated": rotated,
    "enlarged by 1.5": rescaled(1.5),
    "reduced by 1.5": rescaled(1 / 1.5),
    "relit": relit,
    "noise of 10": noisy(10),
    "noise of 20": noisy(20),
    "cut out": cut_out,
    "saved again": saved_again,
}


@dataclass(frozen=True)
class Method:
    name: str
    describe: Callable  # picture -> array
    fit: Callable  # descriptions, classes -> model
    scores: Callable  # model, descriptions -> scores, familiarity


def lbp_histograms(picture):
    from skimage.feature import local_binary_pattern

    codes = {8 * r: local_binary_pattern(picture.grey.copy(), 8 * r, r, "uniform") for r in (1, 2, 3)}
    counts = [np.bincount(c.astype(int).ravel(), minlength=points + 2) for points, c in codes.items()]
    return np.sqrt(np.concatenate(counts) / picture.grey.size)


def closeness(vectors, examples):
    """1 less the squared distance, in units of its mean between the examples."""
    squares = (vectors**2).sum(axis=1)[:, None] + (examples**2).sum(axis=1) - 2 * vectors @ examples.T
    return 1 - squares / (2 * examples.var(axis=0).sum())


@patch.multiple(regression, GAMMAS=(0.1, 1.0, 3.0), RIDGES=(0.01, 0.1, 1.0))
def fit_plain_ridge(examples, classes):
    """The peer gets our kernel, and our leave-one-out choice among nine settings."""
    return examples, regression.best_solution(
        regression.nystrom_solutions, closeness(examples, examples), classes
    )


def plain_ridge_scores(model, vectors):
    examples, solution = model
    similarities = closeness(vectors, examples)
    scores = regression.kernel(similarities, solution.gamma) @ solution.coefficients
    return scores, familiarity.resemblance(similarities, scores)


AUTO = Method(
    "auto",
    lambda picture: fastimpl.texture_signature(picture.grey, picture.colour, mask=picture.mask),
    fastimpl.fit_ridge,
    fastimpl.ridge_scores,
)
LBP = Method("LBP", lbp_histograms, fit_plain_ridge, plain_ridge_scores)


@dataclass(frozen=True)
class Task:
    """A folder with one sub-folder per class. Classes are numbered from 1 in the order of their names."""

    folder: Path
    train: int
    even_only: bool = False
    cache_folder: Path | None = None

    @property
    def labels(self):
        return [label for _, label in images_of(self)]

    @property
    def classes(self):
        return np.unique(self.labels, return_inverse=True)[1]


@cache
def images_of(task):
    paths, labels = find_examples(task.folder)
    kept = sorted(set(labels))[1::2] if task.even_only else set(labels)
    return [(path, label) for path, label in zip(paths, labels, strict=True) if label in kept]


@cache
def descriptions(task, method, change="unchanged"):
    paths = [path for path, _ in images_of(task)]

    def describe(number):
        picture = as_picture(paths[number])
        pixels = picture.grey if picture.colour is None else picture.colour
        changed = CHANGES[change](pixels, np.random.default_rng(number))
        if changed is not pixels:
            picture = as_picture(np.rint(changed).clip(0, 255).astype(np.uint8))
        return method.describe(picture)

    key = hashlib.sha256(repr((paths, method.name, change)).encode()).hexdigest()[:16]
    file = task.cache_folder and task.cache_folder / f"{method.name}-{task.folder.name}-{key}.npy"
    if file and file.exists():
        return np.load(file)
    result = np.array(all_results(describe, range(len(paths))))
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        np.save(file, result)
    return result
