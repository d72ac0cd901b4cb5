"""The sparse coder against SPAMS, INNC against NumPy, and the other classifiers alone.

The vectors are BIF histograms (1,296 bins) of the quarters of KTH-TIPS images. As in the paper's
experiments, the queries come from other images than the examples.
"""

from functools import cache, partial

import numpy as np

import fastimpl
from fastimpl.app.files.folders import find_examples
from refimpl.texture.innc import step_weights
from tests.benchmarks.timing import Race, data_folder

QUERIES = 400
LAMBDA = 0.05


@cache
def quarters():
    paths, labels = find_examples(data_folder() / "kth-tips")
    order = np.random.default_rng(0).permutation(len(paths))
    counts = [fastimpl.pooled_histograms(fastimpl.read_image(paths[at]), levels=[2]) for at in order]
    classes = np.unique(labels, return_inverse=True)[1][order]
    return fastimpl.root_normalised(counts).reshape(-1, 1296), classes.repeat(4)


def problem(atoms):
    """Examples, their classes, and queries. A small pool takes one quarter of each image."""
    vectors, classes = quarters()
    chosen = slice(0, 4 * atoms, 4) if 4 * atoms + QUERIES <= len(vectors) else slice(atoms)
    return vectors[chosen].copy(), classes[chosen], vectors[-QUERIES:]


def spams_lasso(queries, gram, correlations):
    import spams

    # The transposes are in Fortran order already, so nothing is copied.
    return spams.lasso(queries.T, Q=gram.T, q=correlations.T, lambda1=LAMBDA, mode=2, numThreads=1)


def numpy_innc(between, distances):
    """The same recurrence on the same matrix, in blocks of queries that stay in cache, in place."""
    weights = step_weights(LAMBDA)
    chosen = np.empty((len(weights), len(distances)), np.int64)
    height = max(1, 40_000 // len(between))
    for start in range(0, len(distances), height):
        moving = distances[start : start + height].copy()
        rows = np.empty_like(moving)
        for nearest, weight in zip(chosen[:, start : start + height], weights, strict=True):
            moving.argmin(axis=1, out=nearest)
            between.take(nearest, axis=0, out=rows, mode="clip")
            rows *= weight
            moving -= rows
    return chosen.T


def check_codes(ours, theirs):
    np.testing.assert_allclose(ours, theirs.toarray().T, atol=1e-6)


def coder_races(atoms):
    examples, _, queries = problem(atoms)
    gram, correlations = examples @ examples.T, queries @ examples.T
    between, distances = 2 - 2 * gram, 2 - 2 * correlations
    common = {"case": f"{atoms} atoms", "units": QUERIES, "unit": "query"}

    def floor(used):
        """Read, once for each query, the rows of the Gram matrix that its answer uses."""
        rows = np.concatenate(used)
        block = np.empty((16, atoms))
        starts = range(0, len(rows) - 15, 16)
        return lambda: [gram.take(rows[at : at + 16], axis=0, out=block, mode="clip") for at in starts]

    code = partial(fastimpl.sparse_codes, gram, correlations, LAMBDA)
    yield Race(
        "Sparse coding",
        ours=code,
        peer=partial(spams_lasso, queries, gram, correlations),
        peer_name="SPAMS, cached Gram",
        target=2,
        check=check_codes,
        floor=floor([np.flatnonzero(row) for row in code()]),
        **common,
    )
    choose = partial(fastimpl.iterative_neighbours, between, distances, LAMBDA)
    yield Race(
        "INNC",
        ours=choose,
        peer=partial(numpy_innc, between, distances),
        peer_name="NumPy",
        target=3,
        check=np.testing.assert_array_equal,
        floor=floor([np.unique(row) for row in choose()]),
        **common,
    )


def classifier_races(atoms):
    """Fitting and scoring. The floor is the one product of queries and examples that all but NMC need."""
    examples, classes, queries = problem(atoms)
    common = {"case": f"{atoms} examples", "units": QUERIES, "unit": "query"}

    def classify(method):
        return fastimpl.class_scores(fastimpl.fit_classifier(examples, classes, method), queries)

    for method in ("nnc", "nmc", "crc", "lrc", "src", "innc"):
        job = f"{method.upper()}, fit and score"
        yield Race(job, ours=partial(classify, method), floor=lambda: queries @ examples.T, **common)
    yield Race(
        "LDA, fit and project",
        ours=lambda: fastimpl.lda_project(fastimpl.fit_lda(examples, classes), queries),
        floor=lambda: queries @ examples.T,
        **common,
    )


def races(sides, kinds):
    yield from coder_races(500)
    yield from coder_races(2800)
    yield from classifier_races(500)
