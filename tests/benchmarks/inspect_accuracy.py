"""How well `inspect` finds real flaws, and flaws planted in periodic Brodatz textures.

    python -m tests.benchmarks.inspect_accuracy [real|planted|few]

The method was designed on every second test picture, and on the first list of textures. The rest is held out.
"""

import sys
import warnings

import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn.metrics import roc_auc_score

from fastimpl import DefectDetector, read_image
from fastimpl.app.files.images import Reading
from fastimpl.app.surfaces.cells import every
from fastimpl.app.surfaces.evaluation import evaluate_defects
from tests.benchmarks.timing import data_folder

PERIODIC = {
    "design": (1, 6, 21, 52, 55, 77, 82, 101),
    "held out": (3, 11, 16, 17, 18, 20, 22, 34, 35, 49, 53, 56, 65, 76, 78, 79, 83, 85, 95, 102, 103, 104),
}
KINDS = ("stain", "cut", "speck", "worn", "slipped", "turned")


def print_row(*cells):
    texts = (f"{100 * cell:.1f}" if isinstance(cell, float) else cell or "" for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)


def image_auroc(sound, flawed):
    return float(roc_auc_score([0] * len(sound) + [1] * len(flawed), [*sound, *flawed]))


def sets():
    for folder in sorted((data_folder() / "defects").iterdir()):
        yield (
            folder,
            *(sorted((folder / part).iterdir()) for part in ("train/good", "test/good", "test/defect")),
        )


def real():
    print_row("Set", "Image AUROC", "Design half", "Held-out half", "Pixel AUROC", "Caught", "False alarms")
    flagged = []
    for folder, good, sound, flawed in sets():
        kinds = ["good"] * len(sound) + ["defect"] * len(flawed)
        result = evaluate_defects(folder, good, sound + flawed, kinds, 0.05, Reading(), "fast", every)
        scores, summary = [one.score for one in result.tested], result.summary
        halves = (
            image_auroc(scores[half : len(sound) : 2], scores[len(sound) + half :: 2]) for half in (0, 1)
        )
        others = (summary[name] for name in ("pixel_auroc", "caught", "false_alarms"))
        print_row(folder.name, summary["image_auroc"], *halves, *others)
        flagged += [one.defective for one in result.tested[: len(sound)]]
    print(f"{sum(flagged)} of {len(flagged)} good pictures are flagged")


def few():
    """Means over four draws of the good pictures."""
    print_row("Set", "Good pictures", "Image AUROC", "Caught", "False alarms")
    for folder, good, sound, flawed in sets():
        for count in (1, 4):
            figures = []
            for draw in range(4):
                detector = DefectDetector().fit(good[draw :: len(good) // count][:count])
                low, high = (-detector.decision_function(paths[1::2]) for paths in (sound, flawed))
                figures.append([image_auroc(low, high), (high > 0).mean(), (low > 0).mean()])
            print_row(folder.name, str(count), *np.mean(figures, axis=0).tolist())


def with_flaw(tile, kind, random):
    y, x = np.indices(tile.shape) - random.integers(30, min(tile.shape) - 30, 2)[:, None, None]
    angle = random.uniform(0, np.pi)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    disc, dark = np.hypot(x, y) < 14, np.percentile(tile, 2)
    where, content = {
        "stain": (disc, 0.6 * tile),
        "cut": ((abs(along) < 25) & (abs(across) < 1.5), dark),
        "speck": (np.hypot(x, y) < 4, dark),
        "worn": (disc, gaussian_filter(tile, 2)),
        "slipped": (disc, np.roll(tile, (5, 7), (0, 1))),
        "turned": (disc, tile.T),
    }[kind]
    return np.where(where, content, tile).astype(np.uint8)


def planted():
    """Five tiles of a texture are the good samples. Each of the other four is tested as it is, and flawed."""
    print_row("Textures", "Measure", *KINDS, "False alarms")
    for name, numbers in PERIODIC.items():
        aurocs, flagged = [], []
        for number in numbers:
            tiles = [read_image(path) for path in sorted((data_folder() / f"brodatz/D{number:03}").iterdir())]
            detector, random = DefectDetector().fit(tiles[::2]), np.random.default_rng(number)
            sound = -detector.decision_function(tiles[1::2])
            flawed = [
                -detector.decision_function([with_flaw(tile, kind, random) for tile in tiles[1::2] * 2])
                for kind in KINDS
            ]
            aurocs.append([image_auroc(sound, scores) for scores in flawed])
            flagged.append([(scores > 0).mean() for scores in (*flawed, sound)])
        print_row(name, "Image AUROC", *np.mean(aurocs, axis=0).tolist(), "")
        print_row(name, "Flagged", *np.mean(flagged, axis=0).tolist())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for table in (real, planted, few):
        if table.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            table()
