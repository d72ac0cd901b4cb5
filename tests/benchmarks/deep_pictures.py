"""What hot pixels, no-data and uneven exposure cost the texture default on 12-bit copies of a data set.

python -m tests.benchmarks.deep_pictures [SET]
"""

import sys

import numpy as np

import fastimpl
from fastimpl.app.files.folders import find_examples
from tests.benchmarks.timing import data_folder

EXAMPLES_A_CLASS, TRIALS = 10, 2


def hot(image, random, share, dead=False):
    places = random.choice(image.size, max(1, round(share * image.size)), replace=False)
    image = image.copy()
    image.flat[places] = random.choice([0, 65535], len(places)) if dead else 65535
    return image


def without_a_corner(image, random):
    corner = np.zeros(image.shape, bool)
    corner[: len(image) // 5, : image.shape[1] // 5] = True
    return np.ma.array(np.where(corner, 65535, image), mask=corner)


DEPTHS = {
    "exact 12-bit": lambda grey, random: grey.astype(np.uint16) * 16,
    "dim, with noise": lambda grey, random: (100 + 2 * (grey + random.random(grey.shape))).astype(np.uint16),
}
FAULTS = {
    "none": lambda image, random: image,
    "one hot pixel": lambda image, random: hot(image, random, 0),
    "0.1% hot or dead": lambda image, random: hot(image, random, 0.001, dead=True),
    "no-data corner": without_a_corner,
}


def main(name="kth-tips"):
    paths, labels = find_examples(data_folder() / name)
    greys, labels, random = (
        [fastimpl.read_image(path) for path in paths],
        np.array(labels),
        np.random.default_rng(0),
    )
    splits = [
        np.concatenate(
            [
                random.choice(np.flatnonzero(labels == one), EXAMPLES_A_CLASS, False)
                for one in np.unique(labels)
            ]
        )
        for _ in range(TRIALS)
    ]

    def accuracies(examples, *query_sets):
        right = []
        for split in splits:
            model = fastimpl.TextureClassifier().fit([examples[at] for at in split], labels[split])
            tests = np.setdiff1d(np.arange(len(labels)), split)
            right.append(
                [model.score([queries[at] for at in tests], labels[tests]) for queries in query_sets]
            )
        return 100 * np.mean(right, axis=0)

    print(
        f"8-bit: {accuracies(greys, greys)[0]:.1f}\ncopies | fault | in the queries | in examples and queries"
    )
    for depth, deepen in DEPTHS.items():
        clean = [deepen(grey, random) for grey in greys]
        for fault, spoil in FAULTS.items():
            faulty = [spoil(image, random) for image in clean]
            both = "-" if fault == "none" else f"{accuracies(faulty, faulty)[0]:.1f}"
            print(f"{depth} | {fault} | {accuracies(clean, faulty)[0]:.1f} | {both}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
