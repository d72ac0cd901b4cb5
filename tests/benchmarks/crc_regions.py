"""Why CRC does badly on bags of Brodatz regions: python -m tests.benchmarks.crc_regions

It codes each cell over all the atoms, as the paper does, and over its nearest alone, on one split.
"""

import numpy as np

import fastimpl
from fastimpl.app.files.folders import find_examples
from fastimpl.app.texture.splits import random_splits
from tests.benchmarks.texture_paper import PAPERS_LEAK, REGIONS
from tests.benchmarks.timing import data_folder

LAMBDA, NEAREST = 0.001, 50


def local_code(atoms, cell):
    code, near = np.zeros(len(atoms)), np.argpartition(-(atoms @ cell), NEAREST)[:NEAREST]
    code[near] = np.linalg.solve(atoms[near] @ atoms[near].T + LAMBDA * np.eye(NEAREST), atoms[near] @ cell)
    return code


def main():
    paths, labels = find_examples(data_folder() / "brodatz")
    images = map(fastimpl.read_image, paths)
    counts = [
        fastimpl.pooled_histograms(image, (1, 2, 3, 4), levels=REGIONS, leak=PAPERS_LEAK) for image in images
    ]
    bags, classes = fastimpl.root_normalised(counts), np.unique(labels, return_inverse=True)[1]
    split = next(random_splits(labels, 3, 1))
    model = fastimpl.fit_classifier(bags[split], classes[split], "crc", LAMBDA)
    atoms, cells, truth = model.pool, bags[~split].reshape(-1, bags.shape[2]), classes[~split]
    codes = {
        f"all {len(atoms):,} atoms": cells @ model.matrix @ atoms.T,
        f"the nearest {NEAREST}": np.array([local_code(atoms, cell) for cell in cells]),
    }
    for name, code in codes.items():
        members = [model.classes == c for c in range(model.n_classes)]
        lengths = np.transpose([np.linalg.norm(code[:, m], axis=1) for m in members])
        residuals = np.transpose([np.linalg.norm(cells - code[:, m] @ atoms[m], axis=1) for m in members])
        # A class with none of the nearest atoms has no code, so the ratio is summed the other way up.
        scores = (lengths / residuals).reshape(len(truth), -1, model.n_classes).sum(axis=1)
        own = lengths[np.arange(len(cells)), truth.repeat(bags.shape[1])] ** 2 / (lengths**2).sum(axis=1)
        right = np.mean(scores.argmax(axis=1) == truth)
        print(f"{name}: {right:.1%} right; own class has {own.mean():.0%} of ‖a‖²")


if __name__ == "__main__":
    main()
