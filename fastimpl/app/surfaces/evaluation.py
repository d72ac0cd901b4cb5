"""Scoring inspection on a folder in the layout of MVTec AD (Bergmann et al. 2019).

train/good/                             good samples
test/good/, test/KIND/                  pictures to inspect
ground_truth/KIND/NAME_mask.png         where each flaw is; optional
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fastimpl.app.files.images import Reading, reading_for
from fastimpl.app.files.masks import picture_of, read_mask
from fastimpl.app.surfaces.cells import Each
from fastimpl.app.surfaces.good_samples import fit_inspector
from fastimpl.app.surfaces.inspector import Inspector
from refimpl._common.arrays import Array, Int64s

GOOD = "good"
# Pixels are counted by the upper bits of their float32 scores, which sort as the scores do.
DROPPED_BITS = 14
BINS = 2 ** (31 - DROPPED_BITS)


@dataclass(frozen=True)
class Tested:
    path: Path
    kind: str
    score: float
    defective: bool


@dataclass(frozen=True)
class DefectEvaluation:
    threshold: float
    tested: list[Tested]
    pixel_auroc: float | None
    """None unless the flaws have masks."""

    @property
    def summary(self) -> dict[str, Any]:
        good, bad = (
            [one for one in self.tested if (one.kind == GOOD) == is_good] for is_good in (True, False)
        )
        _, ranks = np.unique([one.score for one in good + bad], return_inverse=True)
        counts = (np.bincount(some, minlength=len(ranks)) for some in np.split(ranks, [len(good)]))
        return {
            "good": len(good),
            "flawed": len(bad),
            "image_auroc": auroc(*counts),
            "pixel_auroc": self.pixel_auroc,
            "threshold": self.threshold,
            "caught": _share_flagged(bad),
            "false_alarms": _share_flagged(good),
        }

    @property
    def kinds(self) -> list[dict[str, Any]]:
        groups: dict[str, list[Tested]] = {}
        for one in self.tested:
            groups.setdefault(one.kind, []).append(one)
        return [
            {"class": kind, "tested": len(some), "flagged": _share_flagged(some)}
            for kind, some in groups.items()
        ]


def has_defect_layout(folder: Path) -> bool:
    return (folder / "train" / GOOD).is_dir() and (folder / "test").is_dir()


def evaluate_defects(
    folder: Path,
    good: Sequence[Path],
    tests: Sequence[Path],
    kinds: Sequence[str],
    false_alarms: float,
    reading: Reading,
    backend: str,
    each: Each,
) -> DefectEvaluation:
    """Fit to the `good` pictures, and inspect the `tests`, each of which is of one of the `kinds`."""
    inspector = fit_inspector(good, reading_for(good, reading), backend, each)
    threshold, tested = inspector.threshold(false_alarms), []
    truths = [
        None if kind == GOOD else _truth_of(folder, path) for path, kind in zip(tests, kinds, strict=True)
    ]
    pixels = np.zeros((2, BINS), np.int64)
    work = partial(_score_and_pixels, inspector, threshold)
    for at, (score, counts) in each("Inspecting", work, list(zip(tests, truths, strict=True))):
        tested.append(Tested(tests[at], kinds[at], score, score > threshold))
        if kinds[at] == GOOD or truths[at]:
            pixels += counts
    return DefectEvaluation(threshold, tested, auroc(*pixels))


def auroc(sound: Array, flawed: Array) -> float | None:
    """The chance that a flawed item outscores a sound one, from the counts at each score. A tie is half."""
    if not (sound.any() and flawed.any()):
        return None
    return float(flawed @ (np.cumsum(sound) - sound / 2) / flawed.sum() / sound.sum())


def _truth_of(folder: Path, image: Path) -> Path | None:
    place = folder / "ground_truth" / image.relative_to(folder / "test")
    candidates = (place.with_name(f"{image.stem}_mask.png"), place.with_suffix(".png"), place)
    return next(filter(Path.is_file, candidates), None)


def _score_and_pixels(
    inspector: Inspector, threshold: float, test: tuple[Path, Path | None]
) -> tuple[float, Int64s]:
    """A picture's score, and how many of its sound and of its flawed pixels have each score."""
    picture = picture_of(test[0], inspector.reading)
    found = inspector.inspect(picture, threshold, outlines=False)
    truth = read_mask(test[1], found.shape)
    bins = found.heat_map.view(np.int32) >> DROPPED_BITS
    if truth is not None:
        bins[truth] += BINS
    counted = bins.ravel() if picture.mask is None else bins[picture.mask]
    return found.score, np.bincount(counted, minlength=2 * BINS).reshape(2, BINS)


def _share_flagged(tested: list[Tested]) -> float | None:
    return sum(one.defective for one in tested) / len(tested) if tested else None
