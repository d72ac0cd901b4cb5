import io
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from typer.testing import CliRunner

import fastimpl
from fastimpl.app import plots, samples
from fastimpl.app.cli import COMMANDS, app_for
from tests.command import error_of

STEPS = np.array([[0, 0, 0, 0, 0], [0, 2, 1, 3, 0], [0, 2, 1, 1, 0]], np.uint8)


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.add_subplot()
    figure.savefig(io.BytesIO())  # whatever a test drew must also render


@pytest.mark.parametrize(("oriented", "entries"), [(False, 7), (True, 23)])
def test_each_code_is_drawn_in_the_colour_of_its_legend_entry(ax, oriented, entries):
    assert plots.plot_bif(np.arange(entries)[None], oriented, ax=ax) is ax
    legend = np.rint([np.multiply(patch.get_facecolor()[:3], 255) for patch in ax.get_legend().get_patches()])
    assert ax.images[0].get_array()[0].tolist() == legend.tolist()
    assert len(np.unique(legend, axis=0)) == entries


def test_a_region_gets_its_tint_and_its_ellipse(ax):
    image = np.zeros((60, 80), np.uint8)
    image[10:20, 30:70] = 200
    plots.plot_regions(image, fastimpl.mser(image), ax)
    bright = ax.collections[0]
    assert bright.get_offsets().tolist() == [[49.5, 14.5]]
    assert bright.get_widths() / bright.get_heights() == pytest.approx(4)
    assert ((ax.images[1].get_array()[..., 3] > 0) == (image > 0)).all()


def test_a_tree_shows_each_level_set_and_each_area(ax):
    plots.plot_tree(fastimpl.max_tree(STEPS), ax)
    assert [text.get_text() for text in ax.texts] == ["≥ 0", "≥ 1", "≥ 2", "≥ 3", "15", "6", "2", "1"]
    for level, picture in enumerate(ax.images):
        assert ((picture.get_array()[..., 0] != 0.93) == (level <= STEPS)).all()


@pytest.mark.parametrize("bright", [True, False])
def test_a_large_tree_is_refused_until_it_is_cut_down(ax, bright):
    image = samples.texture("clouds", 0)
    with pytest.raises(ValueError, match="small_tree"):
        plots.plot_tree(fastimpl.max_tree(image), ax)
    assert len(plots.plot_tree(plots.small_tree(image, bright), ax).images) > 1


def test_a_spectrum_is_labelled_with_its_real_edges(ax):
    tree = fastimpl.max_tree(samples.texture("cells", 0, 32))
    spectrum = fastimpl.pattern_spectrum(tree)
    plots.plot_spectrum(spectrum, fastimpl.spectrum_edges(tree), ax=ax)
    assert [label.get_text() for label in ax.get_xticklabels()][::5] == ["1", "32", "1,024"]
    assert (ax.collections[0].get_array().filled(0) == spectrum.T).all()


def test_the_detail_behind_a_bin_sums_to_that_bin(ax):
    tree = fastimpl.max_tree(samples.texture("cells", 0, 32))
    plots.plot_detail(tree, (3, 0), ax=ax)
    assert ax.images[1].get_array().sum() == fastimpl.pattern_spectrum(tree)[3, 0] > 0
    assert ax.get_title().startswith("area 8 to 16")


def test_matches_join_the_same_places_and_strangers_are_not_verified(ax):
    scenes = samples.scenes()
    roof = scenes["pagoda-roof"]
    plots.plot_matches(roof.crop((50, 30, 300, 200)), roof, ax)
    shifts = np.diff(ax.collections[0].get_segments(), axis=1)[:, 0]
    assert np.median(shifts, axis=0) == pytest.approx([250 + 16 + 50, 30], abs=1)
    assert ax.get_title().startswith("Verified")
    ax.clear()
    assert plots.plot_matches(scenes["flower"], roof, ax).get_title().startswith("Not verified")


def test_confusion_is_in_shares_of_the_true_class_and_names_stay_text(ax):
    plots.plot_confusion([[3, 1], [0, 0]], [r"$\nonsense$", "_b"], ax)
    assert ax.images[0].get_array().tolist() == [[75, 25], [0, 0]]


def test_a_curve_runs_in_order_of_examples(ax):
    plots.plot_curve([5, 1], [0.9, 0.5], [0.01, 0.1], "ours", ax)
    assert ax.lines[0].get_xydata().tolist() == [[1, 50], [5, 90]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("show")
    samples.write_textures(folder / "examples", range(3), ("cells", "weave"))
    samples.scenes()["flower"].save(folder / "flower.png")
    Image.new("L", (1, 1)).save(folder / "dot.png")
    return folder


@pytest.mark.parametrize(
    "command",
    [
        *(
            f"{name} {image}"
            for name in ("bif", "regions", "tree", "spectrum")
            for image in ("flower.png", "dot.png")
        ),
        *("bif flower.png --oriented", "detail flower.png --bin 4,1 --dark", "matches flower.png flower.png"),
        *("confusion examples", "curve examples --train 1,2"),
    ],
)
def test_each_subcommand_writes_its_picture(folder, monkeypatch, tmp_path, command):
    monkeypatch.chdir(folder)
    result = CliRunner().invoke(
        app_for(COMMANDS), ["show", *command.split(), str(tmp_path / "out.png")], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    assert np.ptp(fastimpl.read_image(tmp_path / "out.png")) > 100


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf"])
def test_a_picture_replaces_only_an_earlier_one(folder, tmp_path, suffix):
    out = tmp_path / f"out{suffix}"
    command = ["show", "bif", str(folder / "dot.png"), str(out)]
    assert [CliRunner().invoke(app_for(COMMANDS), command).exit_code for _ in range(2)] == [0, 0]
    out.write_text("mine")
    assert isinstance(CliRunner().invoke(app_for(COMMANDS), command).exception, FileExistsError)
    assert out.read_text() == "mine"


def test_mistakes_get_one_line(folder, tmp_path):
    assert "must end in .png" in error_of("show", "bif", folder / "flower.png", tmp_path / "out.txt")
    assert "is also an input" in error_of("show", "bif", folder / "flower.png", folder / "flower.png")


def test_a_missing_extra_gives_the_command_that_installs_it(folder, tmp_path):
    code = "import sys; sys.modules['matplotlib'] = None; from fastimpl.app.cli import main; main()"
    command = [sys.executable, "-c", code, "show", "bif", folder / "flower.png", tmp_path / "out.png"]
    (line,) = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    assert 'pip install ".[plot]"' in line
