"""Files load as a viewer shows them."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from fastimpl import read_image
from fastimpl.app import samples
from fastimpl.app.files.images import as_picture
from fastimpl.app.notes import Note
from refimpl.testing import assert_identical

GREY = samples.texture("clouds", 0, 48)[:, :40]


def saved(folder, image, name="a.png", **options):
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(folder / name, **options)
    return folder / name


def png(width, height, depth, colour_type, rows, transparent=None):
    """PNG bytes of a kind that Pillow cannot write."""
    chunks = [(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0))]
    chunks += [(b"tRNS", struct.pack(f">{len(transparent)}H", *transparent))] if transparent else []
    chunks += [(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows))), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
        for name, body in chunks
    )


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((f"a.{suffix}", np.array([[0, 256, 1000, 65535]], np.uint16)) for suffix in ("png", "tif", "pgm")),
        ("a.tif", np.array([[-70000, -1, 0, 70000]], np.int32)),
        ("a.tif", np.array([[-1.5, 1e-20, 0.25, 1e9]], np.float32)),
    ],
)
def test_deep_grey_files_keep_their_values(tmp_path, name, values):
    assert_identical(read_image(saved(tmp_path, values, name)), values)


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_signed_tiff_keeps_its_sign(tmp_path, dtype):
    values = np.array([[-100, -1, 0, 100]], dtype)
    path = saved(tmp_path, values.view(f"u{values.itemsize}"), "a.tif", tiffinfo={339: 2})
    assert_identical(read_image(path), values)


@pytest.mark.parametrize("brightest", [255, 120, 40])
@pytest.mark.parametrize(
    "deepen",
    [
        lambda grey: grey.astype(np.uint16) * 257,
        lambda grey: grey.astype(np.uint16) << 8,
        lambda grey: grey.astype(np.uint16) << 4,
        lambda grey: np.rint(grey * (4095 / 255)).astype(np.uint16),
        lambda grey: grey.astype(np.uint16),
        lambda grey: grey.astype(np.float32),
        lambda grey: grey.astype(np.float32) / 255,
    ],
)
def test_a_deeper_copy_is_the_same_picture(tmp_path, deepen, brightest):
    grey = (GREY * (brightest / 255)).astype(np.uint8)
    assert_identical(as_picture(saved(tmp_path, deepen(grey), "a.tif")).grey, grey)


@pytest.mark.parametrize(
    "values",
    [30000 + np.arange(256), np.arange(256) - 9, np.arange(256) * 1e-6, np.linspace(-1, 1, 256) * 1e308],
)
def test_narrow_or_signed_data_is_stretched_not_crushed(values):
    assert np.ptp(as_picture(values.reshape(16, 16)).grey) >= 127


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "LA", "CMYK"])
def test_grey_in_any_mode_is_the_grey_file(tmp_path, mode):
    path = saved(tmp_path, Image.fromarray(GREY).convert(mode), "a.tif")
    assert_identical(read_image(path), GREY)
    assert_identical(as_picture(path, 20), as_picture(GREY, 20))


def test_lab_shows_its_lightness(tmp_path):
    path = saved(tmp_path, Image.fromarray(GREY).convert("LAB"), "a.tif")
    assert np.abs(read_image(path) - GREY.astype(int)).max() <= 1


def test_ink_on_a_transparent_ground_is_ink_on_white(tmp_path):
    ink = np.zeros((1, 3, 4), np.uint8)
    ink[0, :, 3] = [0, 255, 128]
    assert read_image(saved(tmp_path, ink)).tolist() == [[255, 0, 127]]
    assert as_picture(ink).grey.tolist() == [[255, 0, 127]]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (png(2, 1, 4, 0, [b"\x35"], [3]), [255, 85]),
        (png(2, 1, 2, 0, [b"\x60"], [1]), [255, 170]),
        (png(2, 1, 16, 0, [struct.pack(">2H", 300, 7)], [300]), [65535, 7]),
        (png(2, 1, 16, 2, [struct.pack(">6H", *[0x1234] * 3, *[0x3400] * 3)], [0x1234] * 3), [65535, 0x3400]),
    ],
)
def test_a_transparent_key_is_white_at_every_depth(tmp_path, content, expected):
    (tmp_path / "a.png").write_bytes(content)
    assert read_image(tmp_path / "a.png").tolist() == [expected]


def test_one_bit_and_white_is_zero(tmp_path):
    bits = np.array([[True, False]])
    assert read_image(saved(tmp_path, bits, "a.tif", tiffinfo={262: 0})).tolist() == [[255, 0]]
    deep = np.array([[0, 1000]], np.uint16)
    assert read_image(saved(tmp_path, deep, "b.tif", tiffinfo={262: 0})).tolist() == [[65535, 64535]]


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    list(
        enumerate(
            [
                GREY[:, ::-1],
                GREY[::-1, ::-1],
                GREY[::-1],
                GREY.T,
                GREY.T[::-1],
                GREY.T[::-1, ::-1],
                GREY.T[:, ::-1],
            ],
            start=2,
        )
    ),
)
def test_exif_orientation_is_undone(tmp_path, orientation, stored, suffix):
    exif = Image.Exif()
    exif[274] = orientation
    assert_identical(read_image(saved(tmp_path, stored.copy(), f"a.{suffix}", exif=exif)), GREY)


@pytest.mark.parametrize("suffix", ["tif", "gif"])
def test_the_first_of_several_pages_is_read_with_a_note(tmp_path, suffix):
    path = saved(tmp_path, GREY, f"pages.{suffix}", save_all=True, append_images=[Image.fromarray(~GREY)])
    with pytest.warns(Note, match="pages"):
        assert_identical(read_image(path), GREY)


def test_a_large_jpeg_is_reduced_and_says_by_how_much(tmp_path):
    photograph = samples.photograph("china")
    picture = as_picture(saved(tmp_path, photograph.resize((2560, 1708)), "a.jpg"), 320)
    assert (picture.grey.shape, picture.colour.shape, picture.reduction) == ((214, 320), (214, 320, 3), 8)
    assert np.abs(picture.grey - as_picture(photograph, 320).grey.astype(int)).mean() < 4


@pytest.mark.parametrize(
    "damage", [lambda jpeg: jpeg[: len(jpeg) * 2 // 3], lambda _: b"", lambda _: b"text"]
)
def test_an_unreadable_file_is_named(tmp_path, damage):
    path = saved(tmp_path, GREY, "broken.jpg")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=r"broken\.jpg"):
        read_image(path)


def test_a_header_past_the_pixel_limit_is_refused_by_name(tmp_path):
    (tmp_path / "a.png").write_bytes(png(20000, 20000, 8, 0, [b""]))
    with pytest.raises(ValueError, match="limit of 178,956,970 pixels"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32", "bool"])
def test_a_constant_picture_is_refused(dtype):
    with pytest.raises(ValueError, match="constant"):
        as_picture(np.ones((9, 9), dtype))


@pytest.mark.filterwarnings("ignore::fastimpl.app.notes.Note")
def test_every_sample_format_loads_and_copies_of_one_picture_agree(data):
    paths = [path for path in (data / "formats").glob("*/*.*") if path.suffix != ".README"]
    images = {path.name: read_image(path) for path in paths}
    assert len(images) == 91
    assert all(image.ndim == 2 for image in images.values())
    portrait = np.asarray(ImageOps.grayscale(Image.open(data / "formats/pillow/hopper.png")))
    for name, image in images.items():
        if name.startswith("hopper"):
            assert np.corrcoef(image.ravel(), portrait.ravel())[0, 1] > (
                0.95 if np.unique(image).size > 2 else 0.5
            ), name
        if name.startswith("basi"):
            assert_identical(image, images[name.replace("basi", "basn")])


def test_a_users_pillow_image_is_shown_upright_and_left_as_it_was():
    image = Image.fromarray(np.uint8([[0, 1, 2], [3, 4, 5]]))
    image.getexif()[0x0112] = 6
    assert as_picture(image).grey.tolist() == [[3, 0], [4, 1], [5, 2]]
    assert (image.size, image.getexif()[0x0112]) == ((3, 2), 6)
