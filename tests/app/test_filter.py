import warnings

import numpy as np
import pytest
import tifffile
from PIL import Image

import fastimpl
from fastimpl import Sieve, filter_file
from fastimpl.app.commands import filter as filter_command
from fastimpl.app.notes import Note
from refimpl._common.tree_arguments import NAMED_ATTRIBUTES, RULES
from refimpl.testing import assert_identical
from tests.command import error_of, morphotex


def noise(dtype, shape=(20, 30)):
    random = np.random.default_rng(0)
    if np.dtype(dtype).kind in "bf":
        return random.normal(size=shape).astype(dtype) if dtype == "float32" else random.random(shape) < 0.5
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def saved(path, image, **options):
    Image.fromarray(image).save(path, **options)
    return path


def test_the_command_removes_specks_and_keeps_sixteen_bits(tmp_path):
    image = np.zeros((20, 20), np.uint16)
    image[2:10, 2:10] = 1000
    expected = image.copy()
    image[12:19, 10:19] = 65535
    done = morphotex("filter", saved(tmp_path / "in.png", image), tmp_path / "out.png")
    assert_identical(fastimpl.read_image(tmp_path / "out.png"), expected)
    assert "15.8% of the pixels changed" in done.stderr


def test_the_command_passes_on_every_option(tmp_path):
    image = noise("uint8")
    options = "--attribute noncompactness --min 1.1 --max 3 --shapes dark --rule max --connectivity 2"
    files = saved(tmp_path / "in.png", image), tmp_path / "out.tif"
    morphotex("filter", *files, *options.split(), "--backend", "reference", "--jobs", 1)
    tree = fastimpl.min_tree(image, 2)
    shape = fastimpl.noncompactness(tree)
    expected = fastimpl.attribute_filter(tree, (shape >= 1.1) & (shape <= 3), "max")
    assert_identical(fastimpl.read_image(files[1]), expected)


def test_the_command_names_a_missing_file(tmp_path):
    assert "absent.png" in error_of("filter", tmp_path / "absent.png", tmp_path / "out.png")


def test_the_command_offers_what_the_library_has():
    assert tuple(filter_command.Attribute) == NAMED_ATTRIBUTES
    assert tuple(filter_command.Rule) == RULES


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32"])
def test_grey_files_keep_their_dtype(tmp_path, dtype):
    image = noise(dtype)
    tifffile.imwrite(tmp_path / "in.tif", image)
    filter_file(tmp_path / "in.tif", tmp_path / "out.tif", Sieve(lowest=5, shapes="both"))
    expected = fastimpl.area_closing(fastimpl.area_opening(image, 5), 5)
    np.testing.assert_array_equal(fastimpl.read_image(tmp_path / "out.tif"), expected, strict=True)


@pytest.mark.parametrize("name", ["out.png", "OUT.TIFF"])
def test_one_bit_files_stay_so_and_keep_their_resolution(tmp_path, name):
    image = noise("bool")
    filter_file(saved(tmp_path / "in.tif", image, dpi=(300, 300)), tmp_path / name, Sieve(lowest=5))
    with Image.open(tmp_path / name) as result:
        assert (result.mode, round(result.info["dpi"][0])) == ("1", 300)
        np.testing.assert_array_equal(np.asarray(result), fastimpl.area_opening(image, 5))


def test_colour_is_filtered_by_channel(tmp_path):
    image = noise("uint8", (20, 30, 3))
    filter_file(saved(tmp_path / "in.png", image), tmp_path / "out.png", Sieve(lowest=9))
    expected = np.dstack([fastimpl.area_opening(image[..., channel], 9) for channel in range(3)])
    np.testing.assert_array_equal(np.asarray(Image.open(tmp_path / "out.png")), expected)


def test_ink_on_a_transparent_ground_becomes_grey_ink_on_white(tmp_path):
    image = np.zeros((4, 4, 2), np.uint8)
    image[1, :, 1] = 255
    filter_file(saved(tmp_path / "in.png", image), tmp_path / "out.png", Sieve(lowest=1))
    np.testing.assert_array_equal(fastimpl.read_image(tmp_path / "out.png"), 255 - image[..., 1])


@pytest.mark.parametrize("suffix", ["ppm", "jp2", "avif", "tif", "jpg", "gif", "webp", "bmp"])
def test_ordinary_colour_is_accepted(tmp_path, suffix):
    source = saved(tmp_path / f"in.{suffix}", noise("uint8", (20, 30, 3)))
    assert filter_file(source, tmp_path / "out.png", Sieve()) > 0


@pytest.mark.parametrize(
    ("name", "reason"), [("out.png", "cannot hold the float32"), ("out.jpg", "must be .png")]
)
def test_an_output_that_would_lose_values_is_refused(tmp_path, name, reason):
    with pytest.raises(ValueError, match=reason):
        filter_file(saved(tmp_path / "in.tif", noise("float32")), tmp_path / name, Sieve())


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_only_its_own_output_is_overwritten(tmp_path, suffix):
    source, foreign = (saved(tmp_path / f"{name}.{suffix}", noise("uint8")) for name in ("in", "foreign"))
    target, before = tmp_path / f"out.{suffix}", foreign.read_bytes()
    assert filter_file(source, target, Sieve(lowest=2)) < filter_file(source, target, Sieve(lowest=20))
    for files in (source, foreign), (source, source), (target, target):
        with pytest.raises(FileExistsError):
            filter_file(*files, Sieve())
    assert foreign.read_bytes() == source.read_bytes() == before


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"attribute": "height"}, "needs --min or --max"),
        ({"lowest": 5, "highest": 4}, "--max must be at least 5"),
        ({"lowest": float("nan")}, "finite"),
    ],
)
def test_bad_settings_are_named(settings, reason):
    with pytest.raises(ValueError, match=reason):
        Sieve(**settings)


def test_a_maximum_alone_keeps_the_small_shapes():
    image = np.array([[0, 5, 5, 5, 0, 7, 0]])
    assert Sieve(highest=2).apply(image).tolist() == [[0, 0, 0, 0, 0, 7, 0]]


def test_every_format_passes_through_unchanged(data, tmp_path):
    target = tmp_path / "out.tif"
    files = [
        path
        for path in (data / "formats").glob("*/*")
        if path.suffix not in (".README", ".LICENSE", ".txt", "")
    ]
    with warnings.catch_warnings(action="ignore", category=Note):
        for path in files:
            assert filter_file(path, target, Sieve(lowest=1)) == 0
            for before, after in zip(fastimpl.read_rasters(path), fastimpl.read_rasters(target), strict=True):
                np.testing.assert_array_equal(after.pixels, before.pixels, path.name, strict=True)
                np.testing.assert_array_equal(after.alpha, before.alpha, path.name)
