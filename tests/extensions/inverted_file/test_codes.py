from importlib import import_module

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from refimpl.extensions.inverted_file import codes as oracle
from tests.twins import assert_twins

PALETTES = [np.arange(256), [0, 255], [7], np.arange(120, 136)]
seeds = st.integers(0, 2**32 - 1)


def twins(name, *arguments):
    return assert_twins(
        lambda impl: getattr(import_module(f"{impl.__name__}.extensions.inverted_file.codes"), name)(
            *arguments
        )
    )


def maker(seed):
    """Draws arrays of bytes with many ties or extremes, and a length on either side of a register's."""
    random = np.random.default_rng(seed)
    palette = np.uint8(PALETTES[seed % len(PALETTES)])
    return random, lambda *shape: random.choice(palette, shape), int(random.choice([16, 80, 144]))


@given(seeds, st.sampled_from([0, 1, 63, 65, 200]))
def test_residuals_means_and_codes_equal_the_oracle(seed, count):
    random, draw, length = maker(seed)
    vectors, centroids, groups = draw(count, length), draw(5, length), random.integers(4, size=count)
    twins("residuals", vectors, centroids, groups)
    twins("group_means", vectors, centroids, groups)
    twins("product_codes", vectors, draw(length, 16))


@given(seeds, st.sampled_from([1, 7, 40, 500]), st.integers(0, 4))
def test_neighbours_by_their_codes_equal_the_oracle(seed, k, lists):
    random, draw, length = maker(seed)
    blocks = oracle.in_blocks(random.integers(seed % 16 + 1, size=(1000, 16), dtype=np.uint8))
    bounds = random.permuted(np.tile(np.sort(random.integers(1001, size=(1, 2 * lists))), (3, 1)), axis=0)
    probes = np.dstack([random.integers(2, size=(3, lists, 2)), bounds.reshape(3, lists, 2)[:, ::-1]])
    twins("nearest_codes", draw(3, length), probes, draw(2, length), draw(2, length, 16), blocks, k)


def test_a_code_stands_for_the_centroid_plus_its_codewords():
    random = np.random.default_rng(0)
    queries, centroid = random.integers(110, 146, (2, 4, 48), np.uint8)
    codebook = random.integers(110, 146, (48, 16), np.uint8)
    codes = random.integers(16, size=(150, 16), dtype=np.uint8)
    decoded = centroid[2] + codebook[np.arange(48), np.tile(codes, 3)].astype(int) - 128
    probes = np.tile([2, 0, 0, 150], (4, 1, 1))
    distances, rows = twins(
        "nearest_codes", queries, probes, centroid, codebook[None], oracle.in_blocks(codes), 9
    )
    expected = cdist(queries, decoded, "cityblock")
    assert (rows == expected.argsort(kind="stable")[:, :9]).all()
    assert (distances == np.sort(expected)[:, :9]).all()


def test_means_round_to_the_nearest_and_an_empty_group_stays():
    means = twins("group_means", np.uint8([[1, 1], [2, 1], [2, 2]]), np.uint8([[9, 9], [7, 8]]), [1, 1, 1])
    assert means.tolist() == [[9, 9], [2, 1]]


def test_blocks_by_hand():
    codes = np.zeros((66, 16), np.uint8)
    codes[65, 2:4] = 3, 10
    blocks = oracle.in_blocks(codes)
    assert blocks.shape == (2, 8, 64) and blocks[1, 1, 1] == 0xA3 == blocks.sum()


@pytest.mark.parametrize("probe", [(1, 0, 0, 1), (0, 1, 0, 1), (0, 0, -1, 1), (0, 0, 0, 65)])
def test_a_probe_outside_the_arrays_is_refused(probe):
    from fastimpl.extensions.inverted_file.codes import nearest_codes

    one, codebooks, blocks = (np.zeros(shape, np.uint8) for shape in ((1, 16), (1, 16, 16), (1, 8, 64)))
    with pytest.raises(ValueError, match="probes"):
        nearest_codes(one, [[probe]], one, codebooks, blocks, 1)
