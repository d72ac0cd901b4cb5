"""The reader gives a file's stored values, with its axes, calibration and no-data."""

import io
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from fastimpl import read_image, read_rasters
from fastimpl.app.files.images import Reading, as_picture, listed_sources
from fastimpl.app.files.labels import labels_suffix, read_labels, write_labels
from fastimpl.app.notes import Note
from refimpl.testing import assert_identical

GREY = np.random.default_rng(0).integers(256, size=(12, 16), dtype=np.uint8)
RAMP = np.arange(256, dtype=np.uint16)
UTM = [
    (33550, "d", 3, (30.0, 20.0, 0.0), True),
    (33922, "d", 6, (0, 0, 0, 5e5, 41e5, 0), True),
    (34735, "H", 12, (1, 1, 0, 2, 3072, 0, 1, 32618, 3076, 0, 1, 9001), True),
]


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def encoded(image, file_format="PNG", **options):
    file = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(file, file_format, **options)
    return file.getvalue()


def only(source, **options):
    (raster,) = read_rasters(source, **options)
    return raster


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64", "uint64", "float16", "float64"])
@pytest.mark.parametrize(
    "options", [{}, {"byteorder": ">", "bigtiff": True, "tile": (16, 16), "compression": "zstd"}]
)
def test_every_sample_type_keeps_its_values(dtype, options):
    assert_identical(read_image(tiff(GREY.astype(dtype), **options)), GREY.astype(dtype))


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    "encode",
    [
        imagecodecs.png_encode,
        lambda deep: imagecodecs.jpeg2k_encode(deep, bitspersample=12, reversible=True),
        lambda deep: imagecodecs.avif_encode(deep, level=100, bitspersample=12),
        lambda deep: b"P%d 16 12 4095\n" % (3 + deep.ndim) + deep.astype(">u2").tobytes(),
        lambda deep: b"P%d 16 12 4095\n" % deep.ndim + " ".join(map(str, deep.ravel())).encode(),
    ],
)
def test_twelve_bits_keep_their_values_in_every_format(encode, channels):
    deep = np.random.default_rng(0).integers(4096, size=(12, 16, channels), dtype=np.uint16)
    assert_identical(only(bytes(encode(deep.squeeze()))).pixels, deep)


def test_heic_is_upright_keeps_ten_bits_and_obeys_the_limit():
    """Both files hold this ramp. The first has the EXIF orientation 6, and the second its values times 4."""
    pytest.importorskip("pi_heif")
    ramp, folder = np.add.outer(np.arange(64), 2 * np.arange(96)), Path(__file__).parent / "fixtures/heic"
    np.testing.assert_allclose(read_image(folder / "turned.heic"), np.rot90(ramp, -1), atol=4)
    np.testing.assert_allclose(read_image(folder / "ten-bits.heic"), 4 * ramp, atol=16)
    content = (folder / "ten-bits.heic").read_bytes()
    with pytest.raises(ValueError, match="past the limit"):
        read_image(content.replace(struct.pack(">II", 96, 64), struct.pack(">II", 15000, 15000)))


def test_deep_colour_reads_as_its_luma_and_other_channels_as_their_mean():
    pixels = np.uint16([[[1000, 0, 0], [0, 1000, 0], [0, 0, 3000]]])
    assert read_image(tiff(pixels, photometric="rgb")).tolist() == [[299, 587, 342]]
    bands = tiff(pixels, photometric="minisblack", planarconfig="contig")
    assert read_image(bands).tolist() == [[333, 333, 1000]]


def test_a_fourth_band_is_alpha_only_if_the_file_says_so():
    pixels = np.dstack([GREY, GREY, GREY, ~GREY])
    band, alpha = (only(tiff(pixels, photometric="rgb", extrasamples=[kind])) for kind in (0, 2))
    assert (band.pixels.shape[2], band.mask, alpha.pixels.shape[2]) == (4, None, 3)
    assert_identical(alpha.alpha, ~GREY)


def test_a_display_table_is_not_colour_but_a_palette_is():
    blue, shuffled = np.stack([RAMP * 0, RAMP * 0, RAMP]), np.stack([RAMP * 7 % 256] * 3)
    tinted = Image.fromarray(GREY)
    tinted.putpalette(blue.T.astype(np.uint8).tobytes())
    for content in (
        tiff(GREY, colormap=blue * 257),
        tiff(GREY, colormap=shuffled, imagej=True),
        encoded(tinted),
    ):
        assert_identical(read_image(content), GREY)
    for entries in shuffled, shuffled * 257:
        assert_identical(read_image(tiff(GREY, colormap=entries)), GREY * np.uint8(7))
    assert as_picture(tinted).colour[..., 2].tolist() == GREY.tolist()


def test_a_stack_yields_volumes_with_their_channels_last():
    stack = np.arange(2 * 5 * 2 * 6 * 7, dtype=np.uint16).reshape(2, 5, 2, 6, 7)
    metadata = {"axes": "TZCYX", "unit": "micron", "spacing": 3, "Labels": ["DAPI", "GFP"] * 10}
    content = tiff(stack, imagej=True, resolution=(4, 2), metadata=metadata)
    _, second = read_rasters(content)
    assert (second.position, second.spacing, second.calibration.unit) == ({"time": 2}, (3, 0.5, 0.25), "µm")
    assert_identical(second.pixels, np.moveaxis(stack[1], 1, -1))
    last = list(read_rasters(content, volume=False, channel="gfp"))[-1]
    assert (last.position, last.spacing) == ({"time": 2, "slice": 5}, (0.5, 0.25))
    assert_identical(last.grey, stack[1, 4, 1])
    assert_identical(read_image(content, plane=7, channel=1), stack[1, 1, 0])
    with pytest.warns(Note, match="10 pages or planes; plane 3 is used"):
        assert_identical(read_image(content, channel="2"), stack[0, 2, 1])
    for choice, reason in [
        ({"plane": 11}, "has 10 planes"),
        ({"plane": 0}, "counts from 1"),
        ({"plane": 1, "channel": 3}, "has 2 channels"),
        ({"channel": 0}, "count from 1"),
        ({"plane": 1, "channel": "red"}, "its channels are DAPI, GFP"),
    ]:
        with pytest.raises(ValueError, match=reason):
            read_image(content, **choice)


def test_the_middle_slice_is_found_when_time_runs_faster():
    stack = np.arange(5 * 2 * 4, dtype=np.uint8).reshape(5, 2, 2, 2)
    with pytest.warns(Note, match="plane 5 is used"):
        assert_identical(read_image(tiff(stack, ome=True, metadata={"axes": "ZTYX"})), stack[2, 0])


def test_a_page_of_half_the_size_is_a_page_but_an_overview_is_not():
    for flag, count in (0, 2), (1, 1):
        file = io.BytesIO()
        with tifffile.TiffWriter(file) as writer:
            writer.write(GREY, metadata=None)
            writer.write(GREY[::2, ::2], subfiletype=flag, metadata=None)
        assert len(list(read_rasters(file))) == count


@pytest.mark.parametrize(
    ("content", "spacing", "unit"),
    [
        (tiff(GREY), None, None),
        (encoded(GREY, dpi=(96, 96)), None, None),
        (encoded(GREY, "JPEG", dpi=(300, 300), exif=Image.Exif().tobytes()), None, None),
        (encoded(GREY, "JPEG", dpi=(254, 127)), (0.2, 0.1), "mm"),
        (tiff(GREY, resolution=(1000, 500), resolutionunit="centimeter"), (0.02, 0.01), "mm"),
        (tiff(GREY, extratags=UTM), (20, 30), "m"),
        (
            tiff(
                GREY, ome=True, metadata={"PhysicalSizeX": 2, "PhysicalSizeY": 500, "PhysicalSizeYUnit": "nm"}
            ),
            (0.5, 2),
            "µm",
        ),
    ],
    ids=range(7),
)
def test_the_pixel_size_is_the_files_own_or_none(content, spacing, unit):
    raster = only(content)
    assert (raster.spacing, raster.calibration.unit) == (pytest.approx(spacing), unit)


def test_no_data_and_nan_do_not_count():
    heights = GREY.astype(np.float32)
    heights[0, :3] = -9999, np.nan, -9999
    content = tiff(heights, extratags=[(42113, "s", 0, "-9999", True)])
    picture, masked = as_picture(content), read_image(content, masked=True)
    assert (
        np.argwhere(~picture.mask).tolist() == np.argwhere(masked.mask).tolist() == [[0, 0], [0, 1], [0, 2]]
    )
    assert_identical(picture.grey[1:], GREY[1:])
    assert picture.grey[0, 0] == round(GREY.ravel()[3:].mean())
    assert_identical(as_picture(masked).grey, picture.grey)
    with pytest.raises(ValueError, match="NaN"):
        as_picture(heights)


def test_a_pixel_is_data_if_one_of_its_bands_is():
    pixels = np.uint8([[[0, 0, 0], [9, 0, 0], [5, 5, 5]]])
    assert only(tiff(pixels, extratags=[(42113, "s", 0, "0", True)])).mask.tolist() == [[False, True, True]]


@pytest.mark.parametrize(("ink", "shown"), [(0, [255, 0, 127]), (255, [0, 255, 128])])
def test_a_drawing_in_the_alpha_channel_gets_a_ground_that_shows_it(ink, shown):
    picture = as_picture(encoded(np.uint8([[[ink, 0], [ink, 255], [ink, 128]]])))
    assert (picture.grey.tolist(), picture.mask) == ([shown], None)


def test_only_the_opaque_part_of_a_cut_out_counts_at_any_size():
    cut_out = np.dstack([GREY, GREY, GREY, np.tile(np.uint8([0] * 6 + [128] * 2 + [255] * 8), (12, 1))])
    assert as_picture(cut_out).mask[0].tolist() == [False] * 8 + [True] * 8
    half = as_picture(as_picture(cut_out), 8)
    assert (half.mask[0].tolist(), half.source_shape, half.reduction) == (
        [False] * 4 + [True] * 4,
        (12, 16),
        2,
    )


def test_a_picture_says_whether_it_is_all_that_its_file_holds():
    colour = np.dstack([GREY, ~GREY, GREY])
    assert as_picture(encoded(colour)).is_whole
    assert not as_picture(encoded(colour), reading=Reading(channel="green")).is_whole
    assert not as_picture(GREY.astype(np.uint16)).is_whole
    assert not as_picture(tiff(np.stack([GREY] * 2)), reading=Reading(plane=2)).is_whole


def test_channels_that_are_not_rgb_give_their_mean_as_grey_and_still_differ_in_colour():
    first, second = 100 + GREY // 8, 100 + GREY[::-1] // 8
    one, swapped = (
        as_picture(tiff(np.stack(pair), imagej=True)) for pair in ((first, second), (second, first))
    )
    assert np.abs(one.grey - (first / 2 + second / 2)).max() <= 1
    assert_identical(one.colour[..., 0].astype(int) - one.colour[..., 1], first.astype(int) - second)
    assert not np.array_equal(one.colour, swapped.colour)


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (b"eXIf", bytes(range(18))),
        (b"eXIf", b"MM\0*"),
        (b"iCCP", b"large\0\0" + zlib.compress(bytes(3_000_000))),
    ],
    ids=range(3),
)
def test_bad_metadata_does_not_hide_sound_pixels(kind, body):
    plain = encoded(GREY)
    chunk = struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
    assert_identical(read_image(plain[:33] + chunk + plain[33:]), GREY)


def test_a_pngs_orientation_may_follow_its_pixels():
    exif = Image.Exif()
    exif[274] = 3
    plain, body = encoded(GREY), b"eXIf" + exif.tobytes()[6:]
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    assert_identical(read_image(plain[:-12] + chunk + plain[-12:]), GREY[::-1, ::-1])


def test_a_raw_files_preview_is_not_taken_for_the_picture():
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(GREY[:4, :4], subfiletype=1, subifds=1, metadata=None)
        writer.write(GREY.astype(np.uint16), photometric="cfa", metadata=None)
    with pytest.raises(ValueError, match="raw camera file"):
        read_image(file)


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True}, {}, {"metadata": None}])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_stack_that_is_cut_short_is_an_error(options, compression):
    content = tiff(np.stack([GREY] * 60), compression=compression, **options)
    with pytest.raises(ValueError, match=r"."):
        list(read_rasters(content[: len(content) // 3]))


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_a_header_past_the_limit_is_refused_under_a_memory_cap(tmp_path):
    claims = {
        "wide.tif": {"ImageWidth": 60000, "ImageLength": 60000},
        "tiles.tif": {"TileWidth": 60000, "TileLength": 60000},
        "bands.tif": {"ImageWidth": 10000, "ImageLength": 10000, "SamplesPerPixel": 500},
    }
    for name, tags in claims.items():
        tifffile.imwrite(tmp_path / name, GREY, tile=(16, 16), compression="zlib", metadata=None)
        with tifffile.TiffFile(tmp_path / name, mode="r+") as file:
            for tag, value in tags.items():
                file.pages[0].tags[tag].overwrite(value)
    for name, dialect, size in ("ome.tif", "ome", 'SizeZ="'), ("imagej.tif", "imagej", "slices="):
        path, options = tmp_path / name, {dialect: True, "compression": "zlib", "metadata": {"axes": "ZYX"}}
        tifffile.imwrite(path, np.stack([GREY] * 5), **options)
        tifffile.tiffcomment(path, tifffile.tiffcomment(path).replace(size, size + "200000000"))
    script = """
import pathlib, resource, sys, fastimpl
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        fastimpl.read_image(path)
    except ValueError as error:
        print(error)
"""
    printed = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True).stdout
    assert printed.count("past the limit of 178,956,970 pixels") == 3
    assert "past the limit of 1,000,000 planes" in printed and "fewer pages" in printed


def test_a_jpeg_compressed_page_that_is_cut_short_is_an_error():
    with pytest.raises(ValueError, match="cut short"):
        read_image(tiff(GREY, compression="jpeg")[:-40])


def test_the_hosts_pillow_guards_stay_as_it_set_them():
    script = """
import io, warnings
from PIL import Image, ImageFile
Image.MAX_IMAGE_PIXELS, file = 60, io.BytesIO()
Image.new("L", (10, 10)).save(file, "PNG")
warnings.simplefilter("error", Image.DecompressionBombWarning)
import fastimpl
try:
    fastimpl.read_image(file)
except ValueError:
    print(Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, "HEIF" in Image.OPEN)
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
        == "60 False False\n"
    )


def test_a_colour_array_obeys_the_pixel_limit():
    with pytest.raises(ValueError, match="limit is 500,000,000"):
        as_picture(np.broadcast_to(np.uint8(0), (30000, 30000, 3)))


def test_one_image_is_not_a_list_and_a_table_is_read_by_its_values():
    for one in GREY, np.dstack([GREY] * 3), "a.png", encoded(GREY), io.BytesIO():
        with pytest.raises(TypeError, match="put it in a list"):
            listed_sources(one)
    assert len(listed_sources(np.stack([GREY] * 3))) == 3
    assert listed_sources([io.BytesIO(b"content")]) == [b"content"]
    assert listed_sources(np.array([["a.png"], ["b.png"]])) == ["a.png", "b.png"]
    table = pytest.importorskip("pandas").DataFrame({"path": ["a.png", "b.png"]})
    assert listed_sources(table) == ["a.png", "b.png"]


@pytest.mark.parametrize("highest", [3, 300, 70000])
@pytest.mark.parametrize(
    "source",
    [
        encoded(GREY, dpi=(254, 254)),
        tiff(GREY, extratags=UTM),
        tiff(
            np.stack([GREY] * 3),
            imagej=True,
            resolution=(4, 2),
            metadata={"axes": "ZYX", "unit": "micron", "spacing": 3},
        ),
    ],
    ids=["scan", "map", "volume"],
)
def test_labels_come_back_with_their_numbers_and_their_sources_calibration(tmp_path, source, highest):
    raster = only(source)
    labels = raster.grey.astype(np.int64) % 2 * highest
    path = tmp_path / f"labels{labels_suffix(raster.calibration, labels)}"
    write_labels(
        path, "labels", labels, raster.calibration, palette=[(9, 9, 9), (255, 0, 0), (0, 0, 0), (0, 255, 0)]
    )
    written = only(path)
    assert (written.spacing, written.calibration.unit) == (
        pytest.approx(raster.spacing),
        raster.calibration.unit,
    )
    assert written.calibration.georeferencing == raster.calibration.georeferencing
    assert_identical(written.grey.astype(np.int64) if labels.ndim == 3 else read_labels(path), labels)


def test_colours_are_not_labels():
    with pytest.raises(ValueError, match="not colours"):
        read_labels(encoded(np.dstack([GREY, GREY, ~GREY])))


def test_a_transparent_part_of_a_label_image_is_unlabelled():
    assert read_labels(encoded(np.uint8([[[7, 0], [7, 255], [2, 255]]]))).tolist() == [[0, 7, 2]]


def test_a_turned_jpeg_that_is_decoded_small_knows_its_upright_size():
    exif = Image.Exif()
    exif[274] = 6
    picture = as_picture(encoded(np.kron(GREY, np.ones((8, 8), np.uint8)), "JPEG", exif=exif), 16)
    assert (picture.grey.shape, picture.source_shape, picture.reduction) == ((16, 12), (128, 96), 8)


def test_a_turned_map_has_the_pixel_size_of_its_matrix():
    # A step of one column goes 3 east and 4 north, and one of a row goes 8 east and 6 south.
    matrix = (3, 8, 0, 5e5, 4, -6, 0, 4e6, 0, 0, 0, 0, 0, 0, 0, 1)
    assert only(tiff(GREY, extratags=[(34264, "d", 16, matrix, True)])).spacing == (10, 5)
