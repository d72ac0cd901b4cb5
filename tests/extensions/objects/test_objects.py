"""Objects and their sizes: by hand, on shapes of known size, against SciPy, and kernel against oracle."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import fastimpl
import refimpl
from fastimpl.app.samples import grains
from fastimpl.extensions.objects import outlines as kernels
from refimpl._common.component_tree import checked_tree
from refimpl.extensions.objects import outlines
from refimpl.extensions.objects.choosing import scores
from refimpl.extensions.objects.loops import Loops
from refimpl.extensions.objects.noise import ground_step, noise_step
from refimpl.extensions.objects.polarity import POLARITIES, Evidence, evidence_of
from refimpl.testing import assert_identical, images, masks
from tests.twins import assert_twins, on_every_build

both = pytest.mark.parametrize("impl", [refimpl, fastimpl], ids=["oracle", "kernel"])
loops = pytest.mark.parametrize("loops", [outlines, kernels], ids=["oracle", "kernel"])


def disc(row, column, radius, shape=(60, 100)):
    return np.hypot(*(np.indices(shape) - np.array([row, column])[:, None, None])) <= radius


def noisy(image, deviation=2):
    return image + np.random.default_rng(0).normal(0, deviation, np.shape(image))


@loops
def test_smoothing_worked_by_hand(loops):
    row, inside = np.float32([[0, 0, 8, 8, 99, 8, 50]]), np.arange(7)[None] < 6
    # The 99 goes first, and the 8 beside it, whose only neighbour it was, becomes 99.
    assert loops.smoothed(row, inside, [0, 0]).tolist() == [[0, 0, 8, 8, 8, 99, 50]]
    assert loops.smoothed(row, inside, [3, 1]).tolist() == [[0, 2, 6, 8, 30.75, 76.25, 50]]


@loops
def test_outlines_worked_by_hand(loops):
    tree = checked_tree(fastimpl.max_tree(np.uint16([[1, 3, 8], [0, 3, 9]]), mask=[[1, 1, 1], [1, 1, 0]]))
    assert tree.level.tolist() == [0, 1, 3, 8]
    assert loops.outline_sums(tree).tolist() == [[0, 0], [1 + 3, 2], [2 + 3, 2], [5, 1]]


def test_scores_worked_by_hand():
    image = np.zeros((12, 40), np.uint16)
    image[1:5, 1:5], image[7, 1:31], image[[1, 2, 3, 4, 4, 4, 4], [10, 10, 10, 10, 11, 12, 13]] = 10, 20, 30
    tree, rises = checked_tree(fastimpl.max_tree(image)), np.array([0, 3, 3, 15.0])
    area, lengths = fastimpl.area(tree), np.array([1, 16, 62, 9])
    oracle = Loops(refimpl, None, None, None, None, outlines.shapes)
    ground, square, line, corner = scores(oracle, tree, np.arange(4), area, rises, lengths)[0]
    # Any rectangle fills 3 / pi of its ellipse. The line's outline counts as a disc's, of 8 r sides.
    assert (ground, square) == (0, pytest.approx(3**2 * (3 / np.pi) ** 3 * 16 * (16 / np.pi) ** 0.25))
    assert line == pytest.approx(3**2 * (3 / np.pi) ** 3 * 8 * (30 / np.pi) ** 0.75)
    assert corner == pytest.approx(15**2 * 0.7**3 * 9 * (7 / np.pi) ** 0.25)


@loops
def test_a_node_must_outscore_the_best_of_its_parts(loops):
    tree = checked_tree(fastimpl.max_tree([[0, 1, 2, 3, 1, 2]]))
    assert tree.parent.tolist() == [0, 0, 1, 1, 2]
    for whole, wins in (6.9, False), (7.1, True):
        chosen = loops.outscore_their_parts(tree, np.array([0, whole, 2, 3, 4]))
        assert chosen.tolist() == [False, wins, False, True, True]


@pytest.mark.parametrize(("shape", "passes"), [((300, 300), [2, 2]), ((45, 45, 45), [0, 1, 1])])
def test_the_noise_of_a_step_is_what_smoothing_leaves(shape, passes):
    noise, inside = noisy(np.zeros(shape), 5).astype(np.float32), np.ones(shape, bool)
    smooth = noise
    for axis in np.repeat(range(len(shape)), passes):
        smooth = ndimage.correlate1d(smooth, [0.25, 0.5, 0.25], axis)
    expected = np.mean([np.diff(smooth, axis=axis).std() for axis in range(len(shape))])
    assert noise_step(noise + 9 * np.arange(shape[-1]), inside, passes) == pytest.approx(expected, 0.04)
    assert ground_step(noise, inside) == pytest.approx(5 * 2**0.5, 0.04)


@pytest.mark.parametrize(
    ("shape", "radii"), [((300, 300), (4, 14)), ((400, 300), (20, 50)), ((50, 60, 70), (4, 8))]
)
@pytest.mark.parametrize("seed", range(3))
def test_every_grain_is_found_once_at_its_size(shape, radii, seed):
    image, truth = grains(seed, shape, radii)
    objects, sizes = fastimpl.find_objects(image), np.bincount(truth.ravel())[1:]
    found = truth[tuple(np.rint(objects.centroid).astype(int).T)] - 1
    assert sorted(found) == list(range(len(sizes)))
    assert objects.area == pytest.approx(sizes[found], 0.1)
    middle = np.sort(sizes)[np.searchsorted(np.sort(sizes).cumsum(), sizes.sum() / 2)]
    diameter = (4 * middle / np.pi) ** (1 / 2) if len(shape) == 2 else (6 * middle / np.pi) ** (1 / 3)
    assert fastimpl.size_distribution(objects).d50 == pytest.approx(diameter, 0.03)


@pytest.mark.parametrize("quality", [30, 70])
def test_the_blotches_of_jpeg_are_no_objects(quality):
    def compressed(image):
        Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=quality)
        return Image.open(file)

    image, truth = grains(0, (200, 200), (6, 14), noise=10)
    assert len(fastimpl.find_objects(compressed(image))) == truth.max()
    assert len(fastimpl.find_objects(compressed(noisy(np.full((200, 200), 99), 10).astype(np.uint8)))) == 0


@pytest.mark.parametrize("margin", [((0, 30), (0, 0)), ((25, 25), (25, 25))], ids=["data bar", "frame"])
def test_the_field_within_a_black_margin_is_no_object(margin):
    image, truth = grains(0, (150, 150))
    assert len(fastimpl.find_objects(np.pad(image + np.uint16(50), margin))) == truth.max()
    assert len(fastimpl.find_objects(noisy(100 * disc(30, 30, 27, (60, 60))))) == 1


def test_heavy_noise_gets_more_smoothing():
    image, truth = grains(0, (200, 200), (9, 16), noise=0)
    image = noisy(image, 45)
    assert len(fastimpl.find_objects(image, smoothing=1)) < truth.max() == len(fastimpl.find_objects(image))


def test_packed_grains_need_no_ground_to_stand_out_from():
    y, x = np.indices((120, 120)) * np.pi / 6
    assert len(fastimpl.find_objects(noisy(40 * (np.cos(x - 3) + np.cos(y - 3))))) == 100


def test_a_blurred_ball_is_outlined_halfway_down_its_edge():
    ball = np.linalg.norm(np.indices((30, 30, 30)) - 14.3, axis=0) <= 7
    (volume,) = fastimpl.find_objects(noisy(ndimage.gaussian_filter(100.0 * ball, 1.5), 1)).area
    assert volume == pytest.approx(ball.sum(), 0.06)


def test_touching_objects_part_where_it_is_darker_between_them():
    pair = disc(30, 35, 12) | disc(30, 58, 12)
    image = 100.0 * pair - 60 * (pair & (abs(np.arange(100) - 46.5) < 2))
    assert len(fastimpl.find_objects(noisy(image), split=False)) == 2


@both
def test_a_clump_is_cut_along_the_chord_of_its_neck(impl):
    # Circles of radius 15 and 8 whose centres are 21 apart meet 14.3 from the first.
    pair, columns = disc(30, 30, 15) | disc(30, 51, 8), np.arange(100)
    pair[29:32, 29:32] = False
    assert (impl.find_objects(pair, smoothing=0).labels == pair * (1 + (columns > 44.3))).all()
    assert len(impl.find_objects(pair, smoothing=0, split=False)) == 1
    assert len(impl.find_objects(pair, smoothing=0, min_area=300)) == 1


def test_balls_are_cut_apart_in_voxels_that_are_not_cubes():
    z, y, x = np.ogrid[:20, :30, :30]
    pair = sum(((3 * z - at) ** 2 + (y - 15) ** 2 + (x - 15) ** 2 <= 12**2) for at in (18, 39)) > 0
    assert fastimpl.find_objects(pair, spacing=(3, 1, 1)).centroid[:, 0] == pytest.approx([18, 39], abs=1)


@pytest.mark.parametrize("width", [3, 5, 9])
def test_a_winding_fibre_is_not_cut_into_beads(width):
    y, x = np.indices((90, 200))
    fibre = (abs(y - 45 - 20 * np.sin(x / 15)) < width / 2) & (abs(x - 100) < 85)
    assert len(fastimpl.find_objects(noisy(100 * fibre, 1))) == 1


def test_spots_do_not_break_up_the_object_that_they_lie_on():
    spots = sum(disc(row, column, 3) for row in (20, 30, 40) for column in (40, 50, 60))
    assert fastimpl.find_objects(noisy(100 * disc(30, 50, 22) + 70 * spots)).area == pytest.approx(
        [1517], 0.02
    )


def test_a_speck_is_dropped_only_if_it_is_both_faint_and_slight():
    def count(radius, contrast):
        return len(fastimpl.find_objects(200 * disc(30, 30, 20) + contrast * disc(30, 78, radius)))

    assert (count(3, 20), count(3, 60), count(15, 20)) == (1, 2, 2)


def test_a_smooth_texture_in_the_ground_gives_no_objects():
    texture = ndimage.gaussian_filter(noisy(np.zeros((120, 160))), 4)
    image = 100 * disc(60, 80, 8, texture.shape) + 5 * texture / texture.std()
    assert len(fastimpl.find_objects(image)) == 1


@pytest.mark.parametrize("turns", range(4))
def test_an_object_is_on_the_edge_of_a_mask_on_any_side(turns):
    image, mask = (np.rot90(one, turns) for one in (disc(30, 50, 9), np.indices((60, 100))[1] < 55))
    assert fastimpl.find_objects(image, mask=mask).on_edge.tolist() == [True]


def test_noise_hot_pixels_and_the_ground_around_a_hole_are_no_objects():
    image = noisy(np.full((200, 200), 100.0))
    image[5::20, 7::20] = 60_000
    assert len(fastimpl.find_objects(image)) == 0
    assert len(fastimpl.find_objects(noisy(100 * ~disc(30, 50, 9)))) == 0


def test_the_dtype_the_grey_scale_and_the_polarity_do_not_matter():
    image, _ = grains(0, (120, 120))
    expected = fastimpl.find_objects(image)
    for copy in image * np.uint16(200), image * 1e-300, image + np.int64(10**12):
        assert fastimpl.find_objects(copy).area == pytest.approx(expected.area, 0.03)
    assert_identical(fastimpl.find_objects(~image, shapes="dark").labels, expected.labels)


def scenes_of_bright_objects():
    y, x = np.indices((200, 200))
    from_centre = np.hypot(y - 100, x - 100)
    spots = sum(disc(row, column, 6, y.shape) for row in (60, 100, 140) for column in (60, 100, 140))
    image = grains(3, (200, 200))[0]
    return {
        "grains": image,
        "balls": grains(3, (40, 40, 40), (4, 7))[0],
        "data bar": np.pad(image + 50.0, ((0, 30), (0, 0))),
        "one on a slope": noisy(100 * disc(100, 60, 15, y.shape) + x / 2),
        "one large": noisy(100 * (from_centre < 80)),
        "vignette": noisy(40 * spots + from_centre**2 / 200),
        "dish": noisy(np.where(from_centre < 90, 60 * spots, 150)),
        "scale bar": noisy(40 * spots - 120 * ((abs(y - 185) < 3) & (abs(x - 150) < 30))),
        "rings": noisy(80 * (abs(np.hypot(y % 100 - 50, x % 100 - 50) - 25) < 8)),
        "packed": noisy(80 * ((y % 25 > 2) & (x % 25 > 2))),
    }


@pytest.mark.parametrize("scene", scenes_of_bright_objects())
def test_auto_decides_whether_a_pictures_objects_are_bright_or_dark(scene):
    image = scenes_of_bright_objects()[scene]
    for picture, shapes in (image, "bright"), (255 - image, "dark"):
        objects = fastimpl.find_objects(picture, shapes="auto")
        assert len(objects) and objects.bright == (shapes == "bright")
        assert_identical(objects, fastimpl.find_objects(picture, shapes=shapes))


def test_rows_say_which_shapes_were_chosen():
    image, truth = grains(4, (150, 150))
    rows = fastimpl.measure_objects(~image, shapes="auto")
    assert sorted(row["area"] for row in rows) == pytest.approx(np.sort(np.bincount(truth.ravel())[1:]), 0.1)
    assert {row["shapes"] for row in rows} == {"dark"}


def test_the_evidence_worked_by_hand():
    tree = checked_tree(fastimpl.max_tree([[0, 0, 5, 0, 0, 0, 9, 9, 0, 0]]))
    area, length, excess = fastimpl.area(tree), np.array([1, 4, 6]), np.array([0, 4, 9.0])
    for fill, is_plain in (1, True), (0.8, False):
        fills, score = np.array([1, 0.5, fill]), np.array([0, 7, 3.0])
        evidence = evidence_of(tree, np.array([1, 2]), area, length, fills, excess, score)
        assert evidence == pytest.approx(Evidence(4**0.75 + (6 * fill**2 * 9) ** 0.75, 7, is_plain))


@both
def test_the_columns_worked_by_hand(impl):
    image = np.zeros((30, 40), np.uint8)
    image[0:4, 30:36], image[10:16, 5:25], image[12, 9:11], image[13, 9:11] = 90, 80, 89, 77
    objects = impl.find_objects(image, smoothing=0, spacing=(2, 0.5))
    row = {name: column[1] for name, column in objects.columns().items()}
    expected = {"label": 2, "area": 120, "equivalent_diameter": (480 / np.pi) ** 0.5, "on_edge": False}
    expected |= {"centroid_y": 25, "centroid_x": 7.25, "min_y": 20, "min_x": 2.5, "max_y": 32, "max_x": 12.5}
    # It is a rectangle of 12 x 10, and a side s has the variance s^2 / 12.
    expected |= {"major_axis": 4 * 12 / 12**0.5, "minor_axis": 4 * 10 / 12**0.5}
    expected |= {"noncompactness": 2 * np.pi * (12**2 + 10**2) / 12 / 120}
    assert row == pytest.approx(expected | {"mean_intensity": 80.1, "min_intensity": 77, "max_intensity": 89})
    inner = objects[~objects.on_edge]
    assert (inner.labels == (image > 0) * (image < 90)).all() and inner.coverage == 0.1


def test_the_axes_of_an_ellipsoid_in_voxels_that_are_not_cubes():
    z, y, x = np.ogrid[-12:13, -30:31, -30:31]
    objects = fastimpl.find_objects((3 * z / 24) ** 2 + (y / 12) ** 2 + (x / 18) ** 2 <= 1, spacing=(3, 1, 1))
    assert objects.axes[0] == pytest.approx([48, 36, 24], 0.03)
    assert objects.columns()["volume"] == pytest.approx([4 / 3 * np.pi * 24 * 18 * 12], 0.04)


def test_no_data_makes_no_object_and_marks_those_that_it_cuts():
    image, gap = noisy(100.0 * (disc(30, 20, 9) | disc(30, 70, 9))), disc(30, 85, 11)
    objects = fastimpl.find_objects(np.ma.array(np.where(gap, 9999, image), mask=gap))
    assert_identical(fastimpl.find_objects(np.where(gap, np.nan, image), mask=~gap), objects)
    assert objects.on_edge[np.argsort(objects.centroid[:, 1])].tolist() == [False, True]
    assert not objects.labels[gap].any() and objects.searched == (~gap).sum()


def test_the_limits_and_the_smoothing_change_the_result():
    image = 100 * disc(30, 25, 5) + 100 * disc(30, 70, 12)
    assert [
        len(fastimpl.find_objects(image, **limit)) for limit in ({}, {"min_area": 200}, {"max_area": 100})
    ][:2] == [2, 1]
    assert fastimpl.find_objects(image, max_area=100).area.max() <= 100
    haze = noisy(ndimage.gaussian_filter(20.0 * disc(30, 50, 18), 4), 6)
    assert [len(fastimpl.find_objects(haze, smoothing=sigma)) for sigma in (1, 3)] == [0, 1]


def test_a_size_distribution_worked_by_hand():
    image = np.zeros((40, 90))
    image[2:6, 2:6] = image[2:7, 10:15] = 1
    image[2:12, 20:30] = image[2:24, 40:62] = 2
    sizes = fastimpl.size_distribution(fastimpl.find_objects(image, smoothing=0, spacing=0.25), 1)
    assert (sizes.edges.tolist(), sizes.count.tolist()) == ([1, 2, 4, 8], [2, 1, 1])
    assert sizes.share == pytest.approx(np.array([41, 100, 484]) / 625)
    assert [sizes.d10, sizes.d50, sizes.d90] == pytest.approx(np.array([10, 22, 22]) / 2 / np.pi**0.5)
    assert sizes.columns()["equivalent_diameter"] == pytest.approx([2**0.5, 8**0.5, 32**0.5])
    assert sizes.columns()["cumulative_share"] == pytest.approx(np.array([41, 141, 625]) / 625)


@both
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (6, 6), (2, 3, 4)])
def test_no_objects_give_the_same_columns(impl, shape):
    objects = impl.find_objects(np.ones(shape))
    assert {column.shape for column in objects.columns().values()} == {(0,)}
    assert {len(column) for column in impl.size_distribution(objects).columns().values()} == {0}


@pytest.mark.parametrize(
    "bad", [{"shapes": "both"}, {"smoothing": -1}, {"max_area": 5}, {"spacing": (1, 1, 1)}]
)
def test_a_bad_option_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        fastimpl.find_objects(np.eye(9), **bad)


@given(st.data(), images(max_side=20) | images(max_side=7, axes=3), st.sampled_from(list(POLARITIES)))
def test_twins(data, image, shapes):
    options = {
        "mask": data.draw(st.none() | masks(image.shape)),
        "smoothing": data.draw(st.sampled_from([0, 1])),
    }
    assert_twins(lambda impl: impl.find_objects(image, shapes=shapes, min_area=1, **options))


@given(st.data(), images(["uint8"], max_side=40) | images(["uint8"], max_side=7, axes=3))
def test_the_loops_are_twins(data, image):
    inside, floats = data.draw(masks(image.shape)), image / np.float32(7)
    tree, passes = checked_tree(fastimpl.max_tree(image, mask=inside)), [1, 2, 1][: image.ndim]
    for smooth, sums in on_every_build(
        lambda: (kernels.smoothed(floats, inside, passes), kernels.outline_sums(tree))
    ).values():
        assert_identical(
            (smooth, sums), (outlines.smoothed(floats, inside, passes), outlines.outline_sums(tree))
        )


def test_twins_on_grains():
    assert len(assert_twins(lambda impl: impl.find_objects(grains(5, (90, 110))[0]))) > 4
