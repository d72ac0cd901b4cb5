"""`filter` writes back all that a scientific file holds. tifffile and GDAL are the judges."""

import tracemalloc

import imagecodecs
import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image
from rasterio.enums import ColorInterp
from rasterio.transform import Affine

import fastimpl
from fastimpl import Sieve, area_closing, area_opening, filter_file, filter_folder
from fastimpl.app.files import tiff_reading
from fastimpl.app.notes import Note
from tests.command import morphotex

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

SIEVE = Sieve(lowest=5)
PLACE = {"crs": "EPSG:32618", "transform": Affine(30, 0, 5e5, 0, -20, 4e6)}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noise(*shape, dtype=np.uint16):
    return np.random.default_rng(0).integers(1, 200, shape).astype(dtype)


def opened_along(array, axes, together):
    """The opening of every picture or volume, one by one."""
    spatial = [number for number, axis in enumerate(axes) if axis in together]
    ends = range(-len(spatial), 0)
    moved = np.moveaxis(array, spatial, ends)
    opened = [area_opening(one, 5) for one in moved.reshape(-1, *moved.shape[-len(spatial) :])]
    return np.moveaxis(np.reshape(opened, moved.shape), ends, spatial)


def write_map(path, bands, **options):
    count, height, width = bands.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, count, dtype=bands.dtype, **PLACE, **options
    ) as file:
        file.write(bands)


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize(
    ("dialect", "axes"),
    [
        *(("imagej", axes) for axes in ("TZCYX", "TYX", "CYX", "ZYXS")),
        *(("ome", axes) for axes in ("TZCYX", "ZTYX", "CZYX", "TYXS")),
        *(("shaped", axes) for axes in ("ZYX", "TZYX", "YXC", "YXZ", "ZSYX")),
    ],
)
def test_z_is_a_volume_and_every_other_axis_is_separate(dialect, axes, compression):
    stack = noise(*({"T": 2, "Z": 5, "C": 2, "S": 3, "Y": 9, "X": 11}[axis] for axis in axes), dtype=np.uint8)
    options = {
        dialect: True,
        "photometric": "rgb" if "S" in axes else "minisblack",
        "compression": compression,
    }
    tifffile.imwrite("in.tif", stack, metadata={"axes": axes}, **options)
    filter_file("in.tif", "out.tif", SIEVE)
    with tifffile.TiffFile("out.tif") as out:
        assert (out.series[0].kind, out.series[0].axes) == (dialect, axes)
        np.testing.assert_array_equal(out.asarray(), opened_along(stack, axes, "ZYX"), strict=True)


@pytest.mark.parametrize("dtype", [bool, np.uint16])
def test_white_is_zero_is_filtered_as_it_shows_and_stored_as_it_was(dtype):
    stack = (noise(5, 9, 11) // 100).astype(dtype)
    tifffile.imwrite("in.tif", stack, photometric="miniswhite", metadata={"axes": "ZYX"})
    filter_file("in.tif", "out.tif", SIEVE)
    with tifffile.TiffFile("out.tif") as out:
        assert out.pages[0].photometric == tifffile.PHOTOMETRIC.MINISWHITE
        np.testing.assert_array_equal(out.asarray(), area_closing(stack, 5), strict=True)


def test_noncompactness_measures_the_true_shape_in_a_volume():
    stack = np.zeros((7, 9, 9), np.uint8)
    stack[2:5, 3:6, 3:6] = 9  # a cube of voxels, which is a rod if they are tall
    for spacing, kept in (1, 0), (8, 27):
        tifffile.imwrite(
            "in.tif", stack, imagej=True, metadata={"axes": "ZYX", "unit": "um", "spacing": spacing}
        )
        filter_file("in.tif", "out.tif", Sieve("noncompactness", 2.5))
        assert np.count_nonzero(tifffile.imread("out.tif")) == kept


def test_deep_cmyk_is_refused():
    tifffile.imwrite("in.tif", noise(9, 11, 4), photometric="separated")
    with pytest.raises(ValueError, match="more than 8 bits"):
        filter_file("in.tif", "out.tif", SIEVE)


def test_the_command_overrides_what_is_a_volume():
    stack = noise(5, 9, 11)
    tifffile.imwrite("pages.tif", stack, metadata=None)
    tifffile.imwrite("slices.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    for arguments, together in [
        (["pages.tif"], "YX"),
        (["pages.tif", "--volume"], "ZYX"),
        (["slices.tif", "--planes"], "YX"),
    ]:
        morphotex("filter", *arguments, "out.tif", "--min", 5)
        np.testing.assert_array_equal(tifffile.imread("out.tif"), opened_along(stack, "ZYX", together))


@pytest.mark.parametrize("options", [{"byteorder": ">"}, {"truncate": True}])
def test_fiji_finds_its_calibration_labels_and_tables(options):
    stack, table = noise(3, 2, 9, 11), np.tile(np.arange(256, dtype=np.uint8), (3, 1))
    metadata = {
        "axes": "ZCYX",
        "unit": "um",
        "spacing": 2.5,
        "Labels": list("abcdef"),
        "LUTs": [table, ~table],
    }
    tifffile.imwrite("in.tif", stack, imagej=True, resolution=(4, 5), metadata=metadata, **options)
    filter_file("in.tif", "out.tif", SIEVE)
    with tifffile.TiffFile("in.tif") as before, tifffile.TiffFile("out.tif") as after:
        np.testing.assert_equal(after.imagej_metadata, before.imagej_metadata)
        assert after.pages[0].resolution == (4, 5)
        assert after.series[0].dataoffset is not None  # the pages lie back to back
        np.testing.assert_array_equal(after.asarray(), opened_along(stack, "ZCYX", "ZYX"))


def test_an_ome_file_keeps_its_series_and_no_longer_names_the_input():
    first, second = noise(2, 32, 32), noise(9, 11, dtype=np.float32)
    with tifffile.TiffWriter("in.ome.tif") as file:
        metadata = {
            "axes": "CYX",
            "PhysicalSizeX": 0.5,
            "PhysicalSizeY": 0.5,
            "Channel": {"Name": ["DAPI", "GFP-é"]},
        }
        file.write(first, subifds=1, metadata=metadata)
        file.write(first[:, ::2, ::2], subfiletype=1)
        file.write(second)
    text = tifffile.tiffcomment("in.ome.tif")
    own_id = text.partition('UUID="')[2].partition('"')[0]
    text = text.replace(
        'PlaneCount="2"/>', f'PlaneCount="2"><UUID FileName="in.ome.tif">{own_id}</UUID></TiffData>'
    )
    tifffile.tiffcomment("in.ome.tif", text.encode())
    filter_file("in.ome.tif", "out.ome.tif", SIEVE)
    with tifffile.TiffFile("out.ome.tif") as out:
        assert "in.ome.tif" in text and "in.ome.tif" not in out.ome_metadata
        assert 'Name="GFP-é"' in out.ome_metadata and 'PhysicalSizeX="0.5"' in out.ome_metadata
        assert [len(series.levels) for series in out.series] == [1, 1]
        np.testing.assert_array_equal(out.series[0].asarray(), opened_along(first, "CYX", "YX"))
        np.testing.assert_array_equal(out.series[1].asarray(), area_opening(second, 5))


def test_plain_pages_keep_their_order_sizes_and_own_tags():
    pages = [noise(16, 16), noise(8, 8), noise(16, 16, 3, dtype=np.uint8), noise(16, 16)[::-1]]
    with tifffile.TiffWriter("in.tif") as file:
        for number, page in enumerate(pages):
            file.write(page, description=f"page {number}", resolution=(100 + number, 50), metadata=None)
    filter_file("in.tif", "out.tif", SIEVE)
    with tifffile.TiffFile("out.tif") as out:
        for number, (page, written) in enumerate(zip(pages, out.pages, strict=True)):
            assert (written.description, written.resolution) == (f"page {number}", (100 + number, 50))
            np.testing.assert_array_equal(written.asarray(), opened_along(page, "YXS", "YX"))


@pytest.mark.parametrize("interleave", ["pixel", "band"])
@pytest.mark.parametrize(("dtype", "no_data"), [("int16", -9999), ("float32", -3.4e38), ("float64", np.nan)])
def test_a_map_keeps_its_place_bands_and_holes(interleave, dtype, no_data):
    bands = noise(4, 40, 50, dtype=dtype)
    bands[:, 5:7, 5:7] = bands[2, 20, 20] = no_data
    write_map("in.tif", bands, nodata=no_data, interleave=interleave, tiled=True, compress="lzw")
    with rasterio.open("in.tif", "r+") as file:
        file.set_band_description(4, "near infrared")
        file.update_tags(1, STATISTICS_MEAN="100", SENSOR="ours")
        file.build_overviews([2])
    filter_file("in.tif", "out.tif", Sieve(lowest=5, shapes="dark"))
    with rasterio.open("in.tif") as before, rasterio.open("out.tif") as after:
        np.testing.assert_equal({**after.profile}, {**before.profile, "compress": "deflate"})
        assert (after.descriptions[3], after.tags(1), after.overviews(1)) == (
            "near infrared",
            {"SENSOR": "ours"},
            [],
        )
        np.testing.assert_array_equal(after.read_masks(), masks := before.read_masks())
        np.testing.assert_array_equal(
            after.read(), [area_closing(*one[:1], 5, mask=one[1]) for one in zip(bands, masks, strict=True)]
        )


@pytest.mark.parametrize("is_inside", [True, False])
def test_a_mask_beside_the_picture_is_obeyed_and_kept(is_inside):
    band, mask = np.zeros((1, 20, 20), np.uint8), np.ones((20, 20), bool)
    band[0, 5, 5:12], mask[:, 8:] = 9, False
    write_map("in.tif", band)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=is_inside), rasterio.open("in.tif", "r+") as file:
        file.write_mask(mask)
    filter_file("in.tif", "out.tif", SIEVE)
    with rasterio.open("out.tif") as out:
        np.testing.assert_array_equal(out.dataset_mask() > 0, mask)
        assert out.read(1)[5, 5:12].tolist() == [0, 0, 0, 9, 9, 9, 9]


@pytest.mark.parametrize(("dtype", "stepped"), [("int16", 1), ("float32", np.nextafter(np.float32(0), 1))])
def test_no_new_value_is_taken_for_no_data(dtype, stepped):
    write_map("in.tif", np.array([[[-2, 5, 5, 7, 5, -2]]], dtype), nodata=0)
    filter_file("in.tif", "out.tif", Sieve(highest=1))
    assert tifffile.imread("out.tif").tolist() == [[-2, -2, -2, stepped, -2, -2]]


def test_a_map_of_classes_keeps_its_numbers_and_colours():
    classes = noise(1, 20, 20, dtype=np.uint8) % 3
    write_map("in.tif", classes, photometric="palette")
    with rasterio.open("in.tif", "r+") as file:
        file.write_colormap(1, {0: (9, 200, 9), 1: (0, 0, 255), 2: (90, 60, 0)})
    filter_file("in.tif", "out.tif", SIEVE)
    with rasterio.open("out.tif") as out:
        assert (out.colorinterp, out.colormap(1)[2]) == ((ColorInterp.palette,), (90, 60, 0, 255))
        np.testing.assert_array_equal(out.read(1), area_opening(classes[0], 5))


def test_georeferencing_beside_a_file_goes_with_it_and_stale_overviews_are_refused(tmp_path):
    with rasterio.open("in.png", "w", "PNG", 11, 9, 1, dtype="uint8", worldfile=True, **PLACE) as file:
        file.write(noise(1, 9, 11, dtype=np.uint8))
    filter_file("in.png", "out.tif", SIEVE)
    with rasterio.open("out.tif") as out:
        assert (out.crs, out.transform) == (PLACE["crs"], PLACE["transform"])
    (tmp_path / "out.tif.ovr").touch()
    with pytest.raises(FileExistsError, match="overviews"):
        filter_file("in.png", "out.tif", SIEVE)


def test_a_picture_is_not_given_the_place_of_an_earlier_one():
    with rasterio.open("map.png", "w", "PNG", 11, 9, 1, dtype="uint8", worldfile=True, **PLACE) as file:
        file.write(noise(1, 9, 11, dtype=np.uint8))
    for _ in "written", "and replaced":
        filter_file("map.png", "out.png", SIEVE)
    Image.new("L", (5, 5)).save("plain.png")
    with pytest.raises(FileExistsError, match="another picture's place"):
        filter_file("plain.png", "out.png", SIEVE)
    assert Image.open("out.png").size == (11, 9)


@pytest.mark.parametrize("boxes", [{"GeoJP2": "NO"}, {"GMLJP2": "NO"}])
def test_a_jpeg_2000_map_does_not_lose_its_place(boxes):
    with rasterio.open("in.jp2", "w", "JP2OpenJPEG", 11, 9, 1, dtype="uint16", **PLACE, **boxes) as file:
        file.write(noise(1, 9, 11))
    with pytest.raises(ValueError, match="georeferencing would be lost"):
        filter_file("in.jp2", "out.tif", SIEVE)


@pytest.mark.parametrize(("dtype", "stated"), [("float32", "-3.40282e+38"), ("float64", "-1.79769e+308")])
def test_the_lowest_float_is_no_data_even_if_stated_to_six_digits(dtype, stated):
    heights = np.array([[5, np.finfo(dtype).min, 5, 1, 5]], dtype)
    tifffile.imwrite("in.tif", heights, extratags=[(42113, "s", 0, stated, True)])
    (raster,) = fastimpl.read_rasters("in.tif")
    assert raster.mask.tolist() == [[True, False, True, True, True]]


@pytest.mark.parametrize("name", ["out.png", "out.tif"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_colour_keeps_its_depth_and_alpha_and_clear_pixels_do_not_count(tmp_path, name, dtype):
    picture = noise(9, 11, 4, dtype=dtype)
    picture[:, :4, 3] = 0
    (tmp_path / "in.png").write_bytes(imagecodecs.png_encode(picture))
    for _ in "written", "and replaced, as it is signed":
        filter_file("in.png", name, SIEVE)
    expected = area_opening(picture[..., :3], 5, mask=picture[..., 3] > 0, channel_axis=-1)
    np.testing.assert_array_equal(
        imagecodecs.imread(name), np.dstack([expected, picture[..., 3]]), strict=True
    )


@pytest.mark.parametrize(
    ("lost", "write"),
    [
        ("5 pages", lambda: tifffile.imwrite("in.tif", noise(5, 9, 9))),
        ("2 channels", lambda: tifffile.imwrite("in.tif", noise(2, 9, 9), imagej=True)),
        ("georeferencing", lambda: write_map("in.tif", noise(1, 9, 9))),
        ("no-data", lambda: tifffile.imwrite("in.tif", noise(9, 9), extratags=[(42113, "s", 0, "7", True)])),
        ("pixel size", lambda: tifffile.imwrite("in.tif", noise(9, 9), imagej=True, metadata={"unit": "nm"})),
    ],
)
def test_a_png_that_would_lose_something_is_refused(tmp_path, lost, write):
    write()
    with pytest.raises(ValueError, match=f"PNG cannot hold .*{lost}"):
        filter_file("in.tif", "out.png", SIEVE)
    assert not (tmp_path / "out.png").exists()


def test_no_resolution_is_invented_and_a_turned_picture_swaps_its_own():
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(noise(9, 11, dtype=np.uint8)).save("plain.jpg", exif=exif)
    filter_file("plain.jpg", "out.png", SIEVE)
    assert "dpi" not in Image.open("out.png").info
    tifffile.imwrite("turned.tif", noise(9, 11), resolution=(200, 100), extratags=[(274, "H", 1, 6, True)])
    filter_file("turned.tif", "out.tif", SIEVE)
    with tifffile.TiffFile("out.tif") as out:
        assert (out.series[0].shape, out.pages[0].resolution) == ((11, 9), (100, 200))


def test_a_folder_is_mirrored_and_a_bad_file_fails_alone(tmp_path):
    (tmp_path / "in/deeper").mkdir(parents=True)
    picture = Image.fromarray(noise(9, 11, dtype=np.uint8))
    for name in "a.png", "a.bmp", "b.jpg", "deeper/a.tif":
        picture.save(f"in/{name}")
    picture.save("in/film.gif", save_all=True, append_images=[picture.rotate(180)])
    (tmp_path / "in/empty.png").touch()
    for _ in "written", "and not taken for input":
        done = morphotex("filter", "in", "in/clean", "--min", 5, status=1)
    assert "empty.png" in done.stderr
    written = sorted(
        path.relative_to(tmp_path / "in/clean").as_posix() for path in tmp_path.glob("in/clean/**/*.*")
    )
    assert written == ["a.bmp.png", "a.png", "b.png", "deeper/a.tif", "film.gif.tif"]
    np.testing.assert_array_equal(tifffile.imread("in/clean/deeper/a.tif"), area_opening(picture, 5))
    with pytest.raises(FileExistsError, match="also the input"):
        list(filter_folder("in", "in", SIEVE))


@pytest.mark.parametrize("axes", ["TZYX", "ZTYX"])
def test_a_time_series_needs_memory_for_a_volume_and_not_for_the_file(axes):
    series = np.zeros([{"T": 60, "Z": 5}.get(axis, 128) for axis in axes], np.uint16)
    tifffile.imwrite("in.tif", series, ome=True, metadata={"axes": axes})
    filter_file("in.tif", "out.tif", SIEVE)  # which loads the modules
    tracemalloc.start()
    with fastimpl.thread_limit(1):
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        filter_file("in.tif", "out.tif", SIEVE)
        peak = tracemalloc.get_traced_memory()[1] - before
    tracemalloc.stop()
    assert peak < series.nbytes / 3


def test_every_scientific_sample_opens_in_gdal_as_it_did(data):
    paths = sorted((data / "scientific").glob("*.tif"))
    assert len(paths) == 9
    for path in paths:
        filter_file(path, "out.tif", Sieve(shapes="both"))
        with rasterio.open(path) as before, rasterio.open("out.tif") as after:
            for name in "shape", "dtypes", "crs", "transform", "nodata", "colorinterp", "mask_flag_enums":
                assert getattr(after, name) == getattr(before, name), (path.name, name)
            np.testing.assert_array_equal(after.read_masks(), before.read_masks())
            assert after.overviews(1) == []
        with tifffile.TiffFile(path) as before, tifffile.TiffFile("out.tif") as after:
            assert [(one.axes, one.shape) for one in after.series] == [
                (one.axes, one.shape) for one in before.series
            ]


@pytest.mark.parametrize(("ink", "shapes"), [(0, "dark"), (255, "bright")])
def test_a_drawing_loses_its_specks_and_stays_transparent(ink, shapes):
    alpha = np.uint8([[255, 0, 255, 255, 255, 255, 255, 0]])
    Image.fromarray(np.dstack([np.full_like(alpha, ink), alpha])).save("in.png")
    filter_file("in.png", "out.png", Sieve(lowest=5, shapes=shapes))
    assert imagecodecs.imread("out.png")[..., 1].tolist() == [[0, 0, 255, 255, 255, 255, 255, 0]]


def test_a_makers_own_axes_are_written_as_ome(monkeypatch):
    """tifffile writes no LSM, so a file with its layout, channels as planar samples, is passed off as one."""
    stack = noise(5, 2, 9, 11)
    tifffile.imwrite(
        "in.tif", stack, photometric="minisblack", planarconfig="separate", metadata={"axes": "ZCYX"}
    )
    declared = tiff_reading._declared_series

    def as_lsm(tiff):
        (series,) = declared(tiff)
        series.kind = "lsm"
        return [series]

    monkeypatch.setattr(tiff_reading, "_declared_series", as_lsm)
    with pytest.warns(Note, match="LSM metadata"):
        filter_file("in.tif", "out.tif", SIEVE)
    with tifffile.TiffFile("out.tif") as out:
        assert out.series[0].kind == "ome"
        np.testing.assert_array_equal(out.asarray(), opened_along(stack, "ZCYX", "ZYX"))
