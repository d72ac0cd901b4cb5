import dataclasses
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fastimpl
import refimpl
from refimpl import LpsSettings
from refimpl.morphology.local_spectra import wide_enough
from refimpl.morphology.spectra import log_edges
from refimpl.testing import assert_identical, images, masks
from tests.morphology.scenes import blobs
from tests.twins import assert_twins

both = pytest.mark.parametrize("impl", [refimpl, fastimpl], ids=["refimpl", "fastimpl"])

ITSELF = LpsSettings(growth=1)


@st.composite
def any_settings(draw):
    variant = draw(st.sampled_from(["invariant", "variant", "single pass"]))
    return LpsSettings(
        reference_scale=None if variant == "variant" else draw(st.sampled_from([1000, 64, 2, 22000])),
        area_bins=draw(st.sampled_from([10, 1, 3, 6])),
        shape_bins=draw(st.sampled_from([6, 1, 9])),
        area_bound=1 if variant == "single pass" else draw(st.sampled_from([1, 0.3, 0.001])),
        noncompactness_bound=draw(st.sampled_from([53, 3, 1.2])),
        growth=draw(st.sampled_from([1, 7.5, 1.5])),
        drop_thin=draw(st.booleans()),
        moment_weights=draw(st.sampled_from([(20, 10, 10, 10, 10), None])),
        indicator=draw(st.sampled_from([2, None])),
        single_pass=variant == "single pass",
    )


def plate(zoom=1):
    """A 20 x 50 plate at level 100 on a 100 x 100 ground, with a square and a bar on it."""
    image = np.zeros((100, 100), np.uint8)
    image[10:30, 10:60] = 100
    image[12:18, 12:18] = 130
    image[22:24, 15:55] = 110
    return image.repeat(zoom, axis=0).repeat(zoom, axis=1)


def bins_of(row):
    """The filled bins of a default descriptor, without the fifth root."""
    spectrum = row[:60].reshape(10, 6).astype(float) ** 5
    return {
        tuple(index): pytest.approx(spectrum[tuple(index)], 1e-5) for index in np.argwhere(spectrum).tolist()
    }


@both
def test_a_descriptor_by_hand(impl):
    (row,) = impl.node_spectra(impl.max_tree(plate()), [1])
    # Areas 36 and 80 lie between 1000^0.5, 1000^0.6 and 1000^0.7. NC is 1.05 and 10.5.
    assert bins_of(row) == {(5, 0): 36 * 30 / 1000, (6, 3): 80 * 10 / 1000}
    x, y = np.arange(50) - 24.5, np.arange(20) - 9.5
    n20, n02 = 20 * np.sum(x**2) / 1e6, 50 * np.sum(y**2) / 1e6
    n40, n04 = 20 * np.sum(x**4) / 1e9, 50 * np.sum(y**4) / 1e9
    assert row[60:] == pytest.approx([0, 10 * n20, 10 * n02, 10 * n40, 10 * n04, 2])


@both
def test_a_region_is_measured_on_its_largest_ancestor_within_the_growth(impl):
    tree = impl.max_tree(plate())
    the_plate, the_bar = impl.node_spectra(tree, [1, 2], ITSELF)
    assert_identical(impl.node_spectra(tree, [2], LpsSettings(growth=12.5))[0], the_plate)
    assert_identical(impl.node_spectra(tree, [2], LpsSettings(growth=12.4))[0], the_bar)
    assert not the_bar[:60].any()


@both
def test_only_the_invariant_spectrum_survives_a_zoom(impl):
    def spectrum(zoom, settings):
        return impl.node_spectra(impl.max_tree(plate(zoom)), [1], settings)[0, :60].tolist()

    assert spectrum(3, ITSELF) == spectrum(1, ITSELF)
    assert spectrum(3, LpsSettings(None)) != spectrum(1, LpsSettings(None))


@both
def test_an_area_on_an_edge_starts_a_bin(impl):
    for power in range(10):
        image = np.zeros((32, 32), np.uint8)
        image[: 2 ** (power // 2), : 2 ** (power - power // 2)] = 1
        (row,) = impl.node_spectra(impl.max_tree(image), [0], LpsSettings(None))
        assert list(bins_of(row)) == [(power, 0)]


@both
def test_the_area_bound_is_the_last_edge(impl):
    # The bins end at 64 pixels, so b = 2 for six of them. The square is in the last, and the bar is out.
    settings = LpsSettings(area_bins=6, area_bound=0.064, growth=1)
    (row,) = impl.node_spectra(impl.max_tree(plate()), [1], settings)
    assert np.argwhere(row[:36].reshape(6, 6)).tolist() == [[5, 0]]


def test_the_too_thin_rule_keeps_the_stated_bins():
    kept = wide_enough(np.array([5000]), log_edges(53, 6), LpsSettings())
    assert kept.sum(axis=2).tolist() == [[1, 1, 2, 4, 5, 6, 6, 6, 6, 6]]


@both
def test_a_line_that_would_vanish_at_the_reference_scale_is_dropped(impl):
    image = np.zeros((100, 100), np.uint8)
    image[5, :30] = 200
    tree = impl.max_tree(image)
    assert bins_of(impl.node_spectra(tree, [0])[0]) == {}
    assert bins_of(impl.node_spectra(tree, [0], LpsSettings(drop_thin=False))[0]) == {(1, 4): 0.6}


@both
def test_single_pass_rounds_the_region_up_to_a_power_of_the_base(impl):
    def spectra(side, **settings):
        tree = impl.max_tree(blobs()[:32, :side])
        return impl.node_spectra(tree, [0], LpsSettings(1024, **settings))[0, :60]

    assert_identical(spectra(32, single_pass=True), spectra(32))
    rounded, exact = spectra(20, single_pass=True), spectra(20)
    assert rounded.tolist() != exact.tolist()
    assert np.sum(rounded**5) == pytest.approx(np.sum(spectra(20, drop_thin=False) ** 5), 1e-5)


def test_the_roots_variant_spectrum_is_the_global_one():
    rows = fastimpl.local_pattern_spectra(blobs(), LpsSettings(None))
    for row, build, indicator in zip(rows[-2:], (fastimpl.max_tree, fastimpl.min_tree), (2, 0), strict=True):
        expected = (fastimpl.pattern_spectrum(build(blobs())) / blobs().size) ** 0.2
        assert row[:60] == pytest.approx(expected.ravel(), 1e-6)
        assert row[60:].tolist() == [0, 0, 0, 0, 0, indicator]


@both
def test_a_regions_mask_and_node_give_its_row(impl):
    regions = impl.mser(blobs())
    rows = impl.region_spectra(regions, ITSELF)[:-2]
    region_masks = map(regions.mask, range(len(regions)))
    assert_identical(impl.mask_spectra(blobs(), region_masks, bright=regions.bright), rows)
    dark = ~regions.bright
    assert_identical(impl.node_spectra(regions.trees[1], regions.node[dark], ITSELF), rows[dark])


def test_masks_may_be_bools_ones_or_255s_and_zero_pixels_count():
    mask = np.zeros((100, 100), bool)
    mask[:40, :70] = True
    rows = fastimpl.mask_spectra(plate(), [mask, mask * 1, mask * np.uint8(255)])
    assert_identical(rows, fastimpl.node_spectra(fastimpl.max_tree(plate()[:40, :70]), [0, 0, 0]))


@pytest.mark.parametrize("turn", [np.rot90, np.fliplr, np.transpose])
def test_without_moments_flips_and_quarter_turns_change_nothing(turn):
    def rows(image):
        return sorted(fastimpl.local_pattern_spectra(image, LpsSettings(moment_weights=None)).tolist())

    assert rows(turn(blobs())) == rows(blobs())


def test_a_deeper_copy_has_the_same_descriptors():
    expected = fastimpl.local_pattern_spectra(blobs())
    assert_identical(fastimpl.local_pattern_spectra(blobs().astype(np.uint16) * 16), expected)
    assert fastimpl.local_pattern_spectra((blobs() / 255).astype(np.float32)) == pytest.approx(expected, 1e-4)


@both
@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (30, 30)])
def test_a_constant_image_has_two_empty_global_spectra(impl, shape):
    expected = np.zeros((2, 66), np.float32)
    expected[0, -1] = 2
    assert_identical(impl.local_pattern_spectra(np.full(shape, 0.5)), expected)
    none = expected[:0]
    assert_identical(impl.local_pattern_spectra(np.ones(shape), LpsSettings(global_spectra=False)), none)
    assert_identical(impl.node_spectra(impl.max_tree(np.ones(shape)), []), none)
    assert_identical(impl.mask_spectra(np.ones(shape), []), none)


CHANGES = {
    "reference_scale": 5000,
    "area_bins": 9,
    "shape_bins": 5,
    "area_bound": 0.5,
    "noncompactness_bound": 20,
    "growth": 2,
    "drop_thin": False,
    "moment_weights": (20, 10, 10, 10, 5),
    "indicator": 1,
    "global_spectra": False,
    "single_pass": True,
}


@pytest.mark.parametrize("name", [field.name for field in dataclasses.fields(LpsSettings)])
def test_every_setting_matters(name):
    settings = LpsSettings(**{name: CHANGES[name]})
    rows = fastimpl.local_pattern_spectra(blobs(), settings)
    assert rows.shape[1] == settings.length
    assert rows.tolist() != fastimpl.local_pattern_spectra(blobs()).tolist()
    assert LpsSettings(**json.loads(json.dumps(dataclasses.asdict(settings)))) == settings


@pytest.mark.parametrize("change", [{"connectivity": 2}, {"value_range": (0, 200)}])
def test_connectivity_and_value_range_matter(change):
    for describe in (
        fastimpl.local_pattern_spectra,
        lambda *a, **k: fastimpl.mask_spectra(*a, [np.tri(96)], **k),
    ):
        assert describe(blobs(), **change).tolist() != describe(blobs()).tolist()


def test_the_stored_form_rounds_and_clips():
    assert refimpl.spectra_as_bytes([[-9, -1.5, 0, 0.01, 0.02, 4.875, 1e308]]).tolist() == [
        [0, 0, 60, 60, 61, 255, 255]
    ]


@pytest.mark.parametrize(
    "settings",
    [
        {"reference_scale": 1},
        {"area_bins": 0},
        {"shape_bins": 2.5},
        {"area_bound": 2},
        {"noncompactness_bound": np.inf},
        {"growth": 0.5},
        {"drop_thin": "no"},
        {"moment_weights": (1, 2)},
        {"indicator": -1},
        {"single_pass": True, "reference_scale": None},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises((TypeError, ValueError), match=next(iter(settings))):
        LpsSettings(**settings)


@both
def test_bad_input_is_named(impl):
    image = np.eye(4)
    regions = impl.mser(plate())
    for message, call in {
        "2 axes": lambda: impl.local_pattern_spectra(np.zeros((4, 4, 4))),
        "LpsSettings": lambda: impl.local_pattern_spectra(image, {"growth": 2}),
        "result of mser": lambda: impl.region_spectra(image),
        "must lie between": lambda: impl.region_spectra(dataclasses.replace(regions, node=regions.node + 9)),
        "nodes must lie": lambda: impl.node_spectra(impl.max_tree(image), [5]),
        "volume": lambda: impl.node_spectra(impl.max_tree(np.zeros((2, 2, 2))), [0]),
        "mask 1 has no pixels": lambda: impl.mask_spectra(image, [image, 0 * image]),
        "mask has shape": lambda: impl.mask_spectra(image, [np.eye(3)]),
        "bright has 2 entries": lambda: impl.mask_spectra(image, [image], bright=[True, False]),
    }.items():
        with pytest.raises((TypeError, ValueError), match=message):
            call()


@given(images(), any_settings(), st.data())
def test_twins_on_any_nodes(image, settings, data):
    tree = data.draw(st.sampled_from([fastimpl.max_tree, fastimpl.min_tree]))(image, 2)
    some = st.lists(st.integers(0, len(tree) - 1), max_size=12)
    nodes = data.draw(st.just(np.arange(len(tree))[::-1]) | some)
    assert_twins(lambda impl: impl.node_spectra(tree, nodes, settings))


@given(images(), any_settings(), st.data())
def test_twins_on_masks(image, settings, data):
    mask = data.draw(masks(image.shape))
    assert_twins(lambda impl: impl.mask_spectra(image, [mask, mask], settings, bright=[True, False]))


@pytest.mark.parametrize("settings", [ITSELF, LpsSettings(None), LpsSettings(single_pass=True)])
def test_twins_on_a_scene_and_on_a_long_chain(settings):
    assert_twins(lambda impl: impl.local_pattern_spectra(blobs(), settings))
    chain = fastimpl.max_tree(np.arange(600).reshape(20, 30))
    assert_twins(lambda impl: impl.node_spectra(chain, np.arange(600), settings))


def test_a_ramp_of_a_million_levels_is_no_trouble():
    ramp = np.arange(1e6).reshape(1000, 1000)
    assert np.isfinite(fastimpl.local_pattern_spectra(ramp)).all()
    rows = fastimpl.node_spectra(fastimpl.max_tree(ramp), np.arange(0, 10**6, 50))
    assert rows[:10_000, :60].any(axis=1).all()


@pytest.mark.parametrize("number", [1, 100, 200, 300, 400])
def test_twins_on_photographs(data, number):
    (file,) = (data / "ucid-500/images").glob(f"ucid{number:05}.*")
    image = np.asarray(Image.open(file).convert("L"))

    def regions_and_spectra(impl):
        regions = impl.mser(image)
        return regions, impl.region_spectra(regions)

    assert len(assert_twins(regions_and_spectra)[0]) > 5


def test_moments_beyond_64_bits_equal_the_trees_own():
    tree = fastimpl.max_tree(np.tri(3, 300_000, 200_000, dtype=bool))
    rows = fastimpl.node_spectra(tree, [0, 1], LpsSettings(growth=1, moment_weights=[1] * 5))
    assert_identical(rows[:, 60:65], fastimpl.normalised_moments(tree).astype(np.float32))


@pytest.mark.parametrize("hot", [0, 60_000])
def test_twins_on_a_deep_scene(hot):
    image = blobs()[:64, :64] * np.uint16(7)
    image[20, 30] += hot
    assert_twins(lambda impl: impl.local_pattern_spectra(image))
