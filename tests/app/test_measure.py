"""`morphotex measure` and `show sizes` as a user runs them, and the calls beneath them."""

import csv
import io

import numpy as np
import pytest
import tifffile
from PIL import Image

import fastimpl
from fastimpl.app import plots
from fastimpl.app.samples import grains, texture
from tests.command import error_of, morphotex, rows_of


def blocks():
    """A block of 10 x 20 pixels and one of 8 x 8."""
    image = np.full((40, 60), 20, np.uint8)
    image[5:15, 5:25], image[25:33, 40:48] = 200, 120
    return image


def write_calibrated(path, pixels, axes="YX", **metadata):
    tifffile.imwrite(
        path, pixels, imagej=True, resolution=(2, 2), metadata={"axes": axes, "unit": "um"} | metadata
    )
    return path


def test_objects_in_a_folder_with_labels_overlays_and_a_broken_file(tmp_path):
    for name in "a", "b":
        (tmp_path / "in" / name).mkdir(parents=True)
    write_calibrated(tmp_path / "in/a/1.tif", blocks())
    Image.fromarray(blocks()).save(tmp_path / "in/b/1.png")
    (tmp_path / "in/broken.png").write_text("text")
    arguments = (
        "measure",
        "objects",
        "in",
        "--smoothing",
        0,
        "--labels",
        "out",
        "--overlay",
        "out",
        "--format",
        "csv",
    )
    done = morphotex(*arguments, status=1, cwd=tmp_path)
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [(row["image"], float(row["area"]), float(row["max_intensity"])) for row in rows] == [
        ("in/a/1.tif", 50, 200), ("in/a/1.tif", 16, 120), ("in/b/1.png", 200, 200), ("in/b/1.png", 64, 120)
    ]  # fmt: skip
    assert (
        rows[0]["unit"] in ("um", "µm")
        and rows[2]["unit"] == "pixel"
        and done.stderr.count("broken.png") == 1
    )
    (labels,) = fastimpl.read_rasters(tmp_path / "out/a/1-labels.tif")
    assert (labels.grey == (blocks() == 200) + 2 * (blocks() == 120)).all() and labels.spacing == (0.5, 0.5)
    overlay = np.asarray(Image.open(tmp_path / "out/b/1-overlay.png"))
    assert (np.ptp(overlay, axis=2) > 0).sum() == 2 * (10 + 18) + 2 * (8 + 6)


def test_an_output_replaces_no_file_of_the_user(tmp_path):
    Image.fromarray(blocks()).save(tmp_path / "1.png")
    (tmp_path / "1-labels.tif").write_text("mine")
    with pytest.raises(ValueError, match="exists"):
        fastimpl.measure_objects(tmp_path / "1.png", labels=tmp_path)
    assert (tmp_path / "1-labels.tif").read_text() == "mine"


def test_a_series_of_volumes_beside_a_picture(tmp_path):
    series = np.zeros((2, 12, 40, 60), np.uint8)
    series[0, 3:6], series[1, 3:9] = blocks() > 150, blocks() > 150
    files = (
        write_calibrated(tmp_path / "a.tif", series, "TZYX", spacing=3),
        write_calibrated(tmp_path / "b.tif", blocks()),
    )
    rows = fastimpl.measure_objects(files, smoothing=0, labels=tmp_path / "out")
    assert [(row["time"], row["volume"], row["area"]) for row in rows[:3]] == [
        (1, 450, None),
        (2, 900, None),
        (None, None, 50),
    ]
    assert tifffile.imread(tmp_path / "out/a-time2-labels.tif").sum() == 1200


@pytest.mark.parametrize(("size", "volume"), [(2, 2 * 2 * 12), ((5, 1, 2), 10), (None, 0.5 * 0.5 * 3)])
def test_one_pixel_size_keeps_the_proportions_of_the_files_voxels(tmp_path, size, volume):
    file = write_calibrated(tmp_path / "a.tif", np.pad(np.ones((4, 5, 5), np.uint8), 4), "ZYX", spacing=3)
    (row,) = fastimpl.measure_objects(file, smoothing=0, pixel_size=size)
    assert row["volume"] == 100 * volume
    assert (row["unit"] == "unit") == (size is not None)


def test_an_array_of_three_axes_is_a_volume_or_a_colour_picture():
    assert fastimpl.measure_objects(np.pad(np.ones((4, 5, 5)), 4), smoothing=0)[0]["volume"] == 100
    assert fastimpl.measure_objects(np.dstack([blocks()] * 3), smoothing=0)[0]["area"] == 200


def test_masks_no_data_and_edges(tmp_path):
    image = blocks().astype(np.float32)
    image[:, :10] = np.nan
    tifffile.imwrite(tmp_path / "1.tif", image)
    (tmp_path / "masks").mkdir()
    Image.fromarray(np.indices(image.shape)[0] < 20).save(tmp_path / "masks/1.png")

    def areas(**options):
        return [row["area"] for row in fastimpl.measure_objects(tmp_path / "1.tif", smoothing=0, **options)]

    assert (areas(), areas(masks=tmp_path / "masks"), areas(on_edge=False)) == ([150, 64], [150], [64])


def test_sizes_of_dark_grains_in_a_given_unit(tmp_path):
    image, truth = grains(0, radii=(8, 8))
    Image.fromarray(~image).save(tmp_path / "pores.png")
    Image.fromarray(image * 0).save(tmp_path / "zero.png")
    arguments = "measure", "sizes", tmp_path, "--shapes", "dark", "--pixel-size", 0.5, "--unit", "mm"
    pores, blank = rows_of(*arguments, "--report", "summary")
    assert (pores["count"], pores["unit"], blank["count"], blank["d50"]) == (truth.max(), "mm", 0, None)
    assert [pores[name] for name in ("d10", "d50", "d90")] == pytest.approx([8, 8, 8], 0.02)
    assert pores["coverage"] == pytest.approx((truth > 0).mean(), 0.02)
    bins = rows_of(*arguments)
    assert sum(row["share"] for row in bins) == pytest.approx(1)
    assert all(7 < row["equivalent_diameter"] < 9 for row in bins)


def test_a_bad_option_is_refused_once(tmp_path):
    for name in "ab":
        Image.fromarray(blocks()).save(tmp_path / f"{name}.png")
    assert "smoothing" in error_of("measure", "objects", tmp_path, "--smoothing", 99)
    with pytest.raises(ValueError, match="needs a pixel size"):
        fastimpl.measure_sizes(tmp_path, unit="um")


def test_features_as_a_table_and_as_npy(tmp_path):
    for name in "cells", "weave":
        Image.fromarray(texture(name, 0, 48)).save(tmp_path / f"{name}.png")
    rows = rows_of("measure", "features", tmp_path, "--npy", tmp_path / "features.npy")
    values = np.load(tmp_path / "features.npy")
    assert values.tolist() == np.float32([list(row.values())[1:] for row in rows]).tolist()
    assert sum(value**2 for name, value in rows[0].items() if name.startswith("tone_")) == pytest.approx(1)
    fastimpl.measure_features(tmp_path, "bif").save(tmp_path / "features.npy")
    assert np.load(tmp_path / "features.npy").shape == (2, 6**4)


def test_a_bif_columns_name_gives_its_code_at_each_scale():
    image, pixel = texture("cells", 0, 48), np.arange(48 * 48).reshape(48, 48) == 1000
    table = fastimpl.measure_features(image, "bif", masks=pixel)
    codes = {sigma: fastimpl.BIF_NAMES[fastimpl.bif_codes(image, sigma)[pixel][0]] for sigma in (1, 2, 4, 8)}
    assert len(set(codes.values())) > 1
    name = "_".join(f"s{sigma}_{code}" for sigma, code in codes.items()).replace(" ", "_")
    assert table.columns()[name].tolist() == [1]


def test_the_spectrum_is_in_grey_levels_within_the_mask():
    columns = fastimpl.measure_features(
        ~blocks(), "spectrum", shapes="dark", masks=np.indices((40, 60))[0] < 20
    ).columns()
    filled = {name: value[0] for name, value in columns.items() if value[0]}
    assert filled == {"area_64_to_256_noncompactness_1.0_to_1.9": 200 * 180 / 1200}


@pytest.mark.parametrize("features", ["bif", "spectrum"])
def test_hot_pixels_do_not_change_the_features(features):
    image = np.kron(texture("cells", 0, 32), np.full((3, 3), 4, np.uint16))
    hot = image.copy()
    hot[10::30, 10::30] = 65535
    clean, mended = fastimpl.measure_features([image, hot], features).values
    assert abs(mended - clean).sum() < 0.02 * clean.sum()


def test_the_overlay_of_a_volume_shows_objects_at_any_depth(tmp_path):
    volume = np.zeros((20, 12, 24), np.uint8)
    volume[1:4, 2:8, 2:8] = volume[15:18, 2:8, 14:20] = 9
    fastimpl.measure_objects(volume, smoothing=0, overlay=tmp_path)
    overlay = np.asarray(Image.open(tmp_path / "0-overlay.png"))
    assert ((overlay == 255).all(axis=2).sum(), (np.ptp(overlay, axis=2) > 0).sum()) == (2 * 16, 2 * 20)


def test_size_distributions_are_drawn_together(tmp_path):
    for name, radius in ("fine", 4), ("_coarse $$\udcff", 12):
        Image.fromarray(grains(0, (128, 128), (radius, radius))[0]).save(tmp_path / f"{name}.png")
    with plots.canvas.picture_file(tmp_path / "sizes.svg") as ax:
        plots.plot_sizes(fastimpl.measure_sizes(tmp_path), ax)
    names = [text.get_text().split(" (")[0] for text in ax.get_legend().get_texts()]
    assert names == ["_coarse $$\\udcff", "fine"]
    morphotex("show", "sizes", tmp_path, tmp_path / "sizes.svg", "--pixel-size", 2)
    with pytest.raises(ValueError, match="different units"):
        plots.plot_sizes(
            [*fastimpl.measure_sizes(blocks()), *fastimpl.measure_sizes([blocks()] * 2, pixel_size=2)[-1:]],
            ax,
        )


def test_the_drawn_spectrum_leaves_out_the_ground_and_the_empty_bins(tmp_path):
    image = blocks() + (np.arange(60) >= 30).astype(np.uint8) * 50
    with plots.canvas.picture_file(tmp_path / "spectrum.png") as ax:
        plots.plot_inner_spectrum(fastimpl.max_tree(image), ax=ax)
    assert ax.collections[0].get_array().sum() == 200 * 180 + 64 * 100
    assert (ax.get_xlim(), ax.get_ylim()) == ((5, 7), (0, 1))
