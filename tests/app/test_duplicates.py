"""Groups of duplicates, and above all that nothing is called spare which holds something of its own."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from fastimpl import ImageIndex, find_duplicates
from fastimpl.app import samples
from fastimpl.app.duplicates import links
from fastimpl.app.duplicates.shading import Shading
from tests.app.pictures import scene
from tests.benchmarks.copy_kinds import captioned, in_an_app, smooth_picture, watermarked
from tests.benchmarks.copy_kinds import saved as as_jpeg
from tests.command import error_of, morphotex, rows_of

PHOTO = samples.photograph("china").crop((20, 40, 420, 340))
OTHER = samples.photograph("flower").crop((120, 60, 520, 360))


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(folder="pictures", **images):
    """`small_jpg=image` writes small.jpg."""
    Path(folder).mkdir(exist_ok=True)
    for name, image in images.items():
        image.save(Path(folder, ".".join(name.rsplit("_", 1))), quality=90)
    return folder


def spare(found):
    return {Path(one.image).stem: Path(one.match).stem for one in found if not one.keep}


def groups(found):
    numbers = sorted({one.group for one in found})
    return sorted(sorted(Path(one.image).stem for one in found if one.group == number) for number in numbers)


def written_on(image, text, place=(20, 255), size=30):
    image = image.copy()
    ImageDraw.Draw(image).text(
        place, text, "white", ImageFont.load_default(size), stroke_width=1, stroke_fill=0
    )
    return image


def side_by_side(*images):
    return Image.fromarray(np.hstack(images))


def test_lesser_copies_and_crops_are_spare_and_a_picture_with_no_match_has_no_row():
    folder = saved(
        photo_png=PHOTO,
        same_jpg=PHOTO,
        small_jpg=PHOTO.resize((160, 120)),
        grey_png=PHOTO.convert("L").reduce(2),
        flipped_png=ImageOps.mirror(PHOTO).reduce(2),
        crop_png=PHOTO.crop((60, 80, 300, 260)),
        other_png=OTHER,
    )
    PHOTO.save("pictures/poor.jpg", quality=15)
    before = {path: path.read_bytes() for path in Path(folder).iterdir()}
    found = find_duplicates(folder)
    assert spare(found) == dict.fromkeys(["same", "small", "grey", "flipped", "crop", "poor"], "photo")
    assert (found[0].image, found[0].bytes) == ("pictures/photo.png", len(before[Path(found[0].image)]))
    crop = next(one for one in found if "crop" in one.image)
    assert (len(found), crop.relation, crop.width, crop.height) == (7, "part", 240, 180)
    assert before == {path: path.read_bytes() for path in Path(folder).iterdir()}


ADDITIONS = {
    "a border": lambda: ImageOps.expand(PHOTO, 30, "white"),
    "a hairline": lambda: ImageOps.expand(PHOTO, 3, "black"),
    "a caption bar": lambda: written_on(ImageOps.expand(PHOTO, (0, 0, 0, 50)), "Summer", (20, 310)),
    "a caption": lambda: written_on(PHOTO, "Summer"),
    "a caption, and enlarged": lambda: written_on(PHOTO, "Summer").resize((800, 600)),
    "a blurred surround": lambda: pasted(PHOTO.resize((600, 450)).filter(ImageFilter.BoxBlur(9)), (100, 75)),
    "a reflected border": lambda: Image.fromarray(np.pad(PHOTO, ((30, 30), (30, 30), (0, 0)), "reflect")),
    "a neighbour": lambda: side_by_side(PHOTO, OTHER),
    "a mirror": lambda: ImageOps.mirror(PHOTO),
    "a stretch": lambda: PHOTO.resize((460, 300)),
    "a turn": lambda: PHOTO.rotate(90, expand=True),
    "a tint": lambda: Image.merge("RGB", PHOTO.split()[::-1]),
    "more light": lambda: PHOTO.point(lambda level: 255 * (level / 255) ** 0.7),
    "a trim, and enlarged": lambda: PHOTO.crop((4, 0, 400, 297)).resize((792, 594)),
    "more pixels": lambda: PHOTO.resize((800, 600)),
    "a few more pixels": lambda: PHOTO.resize((520, 390)),
    "very few more pixels": lambda: PHOTO.resize((408, 306), Image.Resampling.LANCZOS),
    "hard pixel edges": lambda: PHOTO.resize((800, 600), Image.Resampling.NEAREST),
    "a poor JPEG with hard edges": lambda: as_jpeg(PHOTO, 30).resize((600, 450), Image.Resampling.NEAREST),
    "another format": lambda: as_jpeg(PHOTO, 90),
    "a palette": lambda: PHOTO.quantize(),
    "dithering": lambda: PHOTO.convert("P").convert("RGB"),
    "sharpening": lambda: PHOTO.filter(ImageFilter.UnsharpMask(1, 40)),
    "a blur": lambda: PHOTO.filter(ImageFilter.GaussianBlur(0.8)),
    "an enlarged thumbnail": lambda: PHOTO.reduce(2).resize((500, 375)),
    "a much enlarged thumbnail": lambda: PHOTO.reduce(3).resize((1000, 750)),
    "no colour, and enlarged": lambda: PHOTO.convert("L").resize((800, 600)),
}


def pasted(ground, place):
    ground.paste(PHOTO, place)
    return ground


@pytest.mark.parametrize("addition", ADDITIONS)
def test_an_edit_in_a_larger_file_never_makes_the_original_spare(addition):
    found = find_duplicates(saved(original_jpg=PHOTO, edited_bmp=ADDITIONS[addition]()))
    assert groups(found) == [["edited", "original"]] and "original" not in spare(found)


def test_a_poor_jpeg_in_a_larger_file_does_not_make_the_original_spare():
    PHOTO.save("poor.jpg", quality=15)
    assert not spare(find_duplicates(saved(original_jpg=PHOTO, poor_bmp=Image.open("poor.jpg"))))


@pytest.mark.parametrize(
    "edit", [ImageFilter.GaussianBlur(0.5), ImageFilter.MedianFilter(3), ImageFilter.UnsharpMask(1, 40, 0)]
)
def test_a_slightly_filtered_copy_of_a_smooth_picture_does_not_make_the_original_spare(edit):
    saved(original_jpg=smooth_picture(np.random.default_rng(5)))
    Image.open("pictures/original.jpg").filter(edit).save("pictures/edited.jpg", quality=98)
    assert [(Path(one.image).stem, one.keep) for one in find_duplicates("pictures")] == [
        ("edited", True),
        ("original", True),
    ]


def test_a_blur_that_only_shows_at_full_size_does_not_make_a_large_original_spare():
    grain = np.random.default_rng(0).integers(-3, 4, (400, 4200, 1))
    panorama = np.clip(PHOTO.resize((4200, 400)) + grain, 0, 255).astype(np.uint8)
    saved(original_jpg=Image.fromarray(panorama))
    saved(blurred_bmp=Image.open("pictures/original.jpg").filter(ImageFilter.GaussianBlur(0.5)))
    assert [one.keep for one in find_duplicates("pictures")] == [True, True]


def test_the_same_pixels_in_a_file_of_the_same_kind_are_spare():
    saved(photo_jpg=PHOTO)
    PHOTO.save("pictures/described.jpg", quality=90, comment="By the lake")
    assert spare(find_duplicates("pictures")) == {"photo": "described"}


def test_a_lossless_file_is_not_spared_for_a_jpeg_with_more_bytes():
    drawing = Image.fromarray(scene(0, 300, 400))
    found = find_duplicates(saved(drawing_png=drawing, resaved_jpg=drawing))
    assert found[0].image.endswith("jpg") and "drawing" not in spare(found)


def test_a_compressed_enlargement_does_not_make_the_original_spare():
    saved(original_png=PHOTO)
    PHOTO.resize((800, 600)).save("pictures/enlarged.jpg", quality=60)
    assert not spare(find_duplicates("pictures"))


def test_the_more_compressed_of_two_jpegs_from_one_source_is_spare():
    saved(fine_jpg=PHOTO)
    PHOTO.save("pictures/coarse.jpg", quality=75)
    assert spare(find_duplicates("pictures")) == {"coarse": "fine"}


def test_a_white_margin_is_no_sign_of_a_crop():
    page = ImageOps.expand(PHOTO, 20, "white")
    assert not spare(find_duplicates(saved(page_png=page, wider_png=ImageOps.expand(page, 40, "white"))))


def test_one_changed_digit_keeps_both_and_each_can_still_spare_its_own_copy():
    one, other = (written_on(PHOTO, f"Total {sum}", (250, 20), 12) for sum in (138, 188))
    found = find_duplicates(saved(one_png=one, other_png=other, one2_jpg=one, other2_jpg=other))
    assert spare(found) == {"one2": "one", "other2": "other"}


def test_a_thin_line_that_differs_only_in_colour_keeps_both():
    marked = np.array(PHOTO.convert("YCbCr"))
    marked[100:160, 300:303, 2] = 200
    assert not spare(find_duplicates(saved(photo_png=PHOTO, marked_jpg=Image.fromarray(marked, "YCbCr"))))


def test_pictures_that_differ_only_in_what_is_transparent_are_both_kept():
    one, other = (ImageOps.expand(PHOTO, 40, "white") for _ in range(2))
    for image, text in (one, "Summer"), (other, "Winter"):
        alpha = ImageOps.expand(Image.new("L", PHOTO.size, 255), 40)
        ImageDraw.Draw(alpha).text((50, 345), text, 255, font_size=28)
        image.putalpha(alpha)
    found = find_duplicates(saved(one_png=one, other_png=other))
    assert found and not spare(found)


def test_a_file_with_more_than_its_picture_is_spare_only_beside_the_same_bytes():
    deep = Image.fromarray(np.asarray(PHOTO.convert("L")) * np.uint16(257))
    cut_out = PHOTO.copy()
    cut_out.putalpha(Image.fromarray(np.asarray(PHOTO.convert("L")) < 250))
    saved(large_png=PHOTO.resize((800, 600)), deep_png=deep, cutout_png=cut_out)
    PHOTO.copy().save("pictures/pages.tif", save_all=True, append_images=[OTHER.copy()])
    shutil.copy("pictures/pages.tif", "pictures/pages again.tif")
    with pytest.warns(UserWarning):
        assert spare(find_duplicates("pictures")) == {"pages again": "pages"}


SKIES = [smooth_picture(np.random.default_rng(seed), (400, 300)) for seed in range(3)]


@pytest.mark.parametrize("mark", [watermarked, captioned, in_an_app])
def test_smooth_pictures_that_share_their_marks_are_not_copies_of_each_other(mark):
    marked = {f"sky{n}_jpg": mark(sky, None) for n, sky in enumerate(SKIES)}
    folder = saved(**marked, small_jpg=marked["sky0_jpg"].reduce(2))
    assert groups(find_duplicates(folder)) == [["sky0", "small"]]


def test_a_smooth_picture_is_found_under_a_watermark_from_either_side():
    saved("plain", **{f"sky{n}_jpg": sky for n, sky in enumerate(SKIES)})
    saved("marked", marked_jpg=watermarked(SKIES[1], None))
    for one, other in ("plain", "marked"), ("marked", "plain"):
        found = find_duplicates(one, against=other)
        assert (groups(found), spare(found)) == ([["marked", "sky1"]], {})


def test_two_things_before_one_smooth_backdrop_are_not_matched_by_its_shading():
    one, other = SKIES[0].copy(), SKIES[0].copy()
    one.paste(PHOTO.reduce(4), (60, 100))
    other.paste(OTHER.reduce(4), (220, 100))
    backdrop, one, other = (np.asarray(image.convert("L")) for image in (SKIES[0], one, other))
    assert Shading(backdrop, one, np.eye(3)).agrees() and not Shading(other, one, np.eye(3)).agrees()


def test_a_picture_one_pixel_high_is_matched_without_error():
    line = Image.fromarray(np.asarray(PHOTO)[150:151])
    line.save(Path(saved(line_bmp=line), "again.png"))
    assert spare(find_duplicates("pictures", fail=pytest.fail)) == {"again": "line"}


def test_a_collage_is_listed_with_each_part_and_joins_none():
    folder = saved(a_png=PHOTO, a2_jpg=PHOTO, b_png=OTHER, collage_png=side_by_side(PHOTO, OTHER))
    for scenes in False, True:
        found = find_duplicates(folder, scenes=scenes)
        assert (groups(found), spare(found)) == ([["a", "a2", "collage"], ["b", "collage"]], {"a2": "a"})


def test_other_shots_are_grouped_only_on_request_and_are_kept():
    tilted = PHOTO.transform(
        PHOTO.size, Image.Transform.QUAD, (30, 20, -20, 290, 380, 330, 350, -10), Image.BICUBIC
    )
    folder = saved(photo_png=PHOTO, tilted_png=tilted)
    assert find_duplicates(folder) == []
    assert [(one.relation, one.keep) for one in find_duplicates(folder, scenes=True)] == [("scene", True)] * 2


def test_two_paths_to_one_file_are_not_duplicates():
    saved(photo_png=PHOTO)
    os.link("pictures/photo.png", "pictures/hard.png")
    Path("pictures/soft.png").symlink_to("photo.png")
    assert find_duplicates(["pictures", "pictures/photo.png"]) == []
    assert find_duplicates("pictures/hard.png", against="pictures") == []


def test_against_spares_only_new_pictures_and_only_for_old_ones():
    saved("old", photo_png=PHOTO, again_jpg=PHOTO, thumb_png=OTHER.reduce(2))
    saved("old/new", small_jpg=PHOTO.reduce(2), better_png=OTHER, better2_jpg=OTHER)
    found = find_duplicates("old/new", against="old")
    assert spare(found) == {"small": "photo"}
    assert ["better", "better2", "thumb"] in groups(found)


def test_new_pictures_are_read_as_the_index_that_they_are_matched_against_was():
    Path("old").mkdir()
    OTHER.copy().save("old/pages.tif", save_all=True, append_images=[PHOTO.copy()])
    ImageIndex("index", plane=2).add("old")
    assert spare(find_duplicates(shutil.copytree("old", "new"), against="index")) == {"pages": "pages"}


def test_a_file_that_is_gone_or_changed_since_indexing_spares_nothing():
    index = ImageIndex("index")
    index.add(saved(photo_png=PHOTO, small_jpg=PHOTO.reduce(2), b_png=OTHER, b2_jpg=OTHER))
    assert spare(find_duplicates("index")) == {"small": "photo", "b2": "b"}
    Path("pictures/photo.png").unlink()
    PHOTO.rotate(180).save("pictures/b.png")
    for folder_is_gone in False, True:
        if folder_is_gone:
            shutil.rmtree("pictures")
        with pytest.warns(UserWarning, match="have no file"):
            found = find_duplicates(index)
        assert (groups(found), spare(found)) == ([["b", "b2"], ["photo", "small"]], {})


def test_many_copies_cost_one_verification_each_and_still_find_their_original(monkeypatch):
    saved(photo_png=PHOTO)
    for quality in range(60, 95):
        PHOTO.crop((60, 80, 300, 260)).save(f"pictures/crop{quality}.jpg", quality=quality)
    calls, verify = [], links._verified
    monkeypatch.setattr(links, "_verified", lambda *arguments: calls.append(1) or verify(*arguments))
    found = find_duplicates("pictures")
    assert len(groups(found)) == 1 and set(spare(found).values()) == {"photo"} and len(spare(found)) == 35
    assert len(calls) < 2.5 * 36


def test_the_backends_agree():
    folder = saved(photo_png=PHOTO.reduce(2), crop_png=PHOTO.reduce(2).crop((20, 30, 170, 140)))
    assert find_duplicates(folder, backend="reference") == find_duplicates(folder) != []


def test_the_command_names_a_bad_file_and_writes_a_page():
    saved(**{"<b>_png": PHOTO, "small_jpg": PHOTO.reduce(2), "skipped_png": PHOTO})
    rows = rows_of("duplicates", "pictures", "--exclude", "skip*", "--html", "page.html")
    assert list(rows[0]) == ["group", "image", "relation", "width", "height", "bytes", "keep", "match"]
    assert [(row["image"], row["keep"]) for row in rows] == [
        ("pictures/<b>.png", True),
        ("pictures/small.jpg", False),
    ]
    page = Path("page.html").read_text()
    assert "<b>" not in page and page.index(">keep<") < page.index(">spare<") and "400 x 300" in page
    Path("pictures/empty.png").touch()
    done = morphotex("duplicates", "pictures", status=1)
    assert "empty.png" in done.stderr and "small.jpg" in done.stdout
    ImageIndex("paper", "si-lps").add("pictures/small.jpg")
    assert "auto features" in error_of("duplicates", "paper")


def test_a_cluster_gives_the_same_rows(cluster):
    folder = saved(photo_png=PHOTO, crop_jpg=PHOTO.crop((60, 80, 300, 260)), other_png=OTHER)
    found = find_duplicates(folder, client=cluster.client)
    assert found == find_duplicates(folder) and spare(found) == {"crop": "photo"}


def test_an_index_of_format_1_serves_as_the_library():
    shutil.copytree(Path(__file__).parent / "fixtures/format-1/index-auto", "old.index")
    with pytest.warns(UserWarning, match="have no file"):
        found = find_duplicates(saved(new_png=Image.fromarray(scene(1)[:, ::-1])), against="old.index")
    assert (groups(found), spare(found)) == ([["new", "second"]], {})
    ImageIndex("old.index").add(saved("more", photo_png=PHOTO, small_jpg=PHOTO.reduce(2)))
    with pytest.warns(UserWarning, match="have no file"):
        assert spare(find_duplicates("old.index")) == {"small": "photo"}


def test_an_original_is_told_from_its_enlargement_and_from_its_reduction(tmp_path):
    original = samples.photograph("china")
    original.save(tmp_path / "original.jpg", quality=90)
    for name, zoom in ("enlarged", 2), ("reduced", 0.6):
        size = round(original.width * zoom), round(original.height * zoom)
        original.resize(size, Image.Resampling.LANCZOS).save(tmp_path / f"{name}.jpg", quality=90)
    assert [Path(one.image).stem for one in find_duplicates(tmp_path) if not one.keep] == ["reduced"]
