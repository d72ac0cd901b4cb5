import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone, is_outlier_detector
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score

from fastimpl import DefectDetector, thread_limit
from fastimpl.app.files.labels import read_labels
from fastimpl.app.notes import Note
from fastimpl.app.surfaces import inspector
from refimpl.testing import assert_identical
from tests.command import error_of, morphotex, rows_of

SPECK = np.s_[50:55, 70:72]


def paper(seed, shape=(96, 112), level=150):
    return np.random.default_rng(seed).normal(level, level / 25, shape).astype(np.uint8)


def flawed(image, where=SPECK):
    image = image.copy()
    image[where] //= 3
    return image


def boxes(found):
    return [(flaw.top, flaw.left, flaw.bottom, flaw.right, flaw.area) for flaw in found.flaws]


GOOD = [paper(seed) for seed in range(20)]
SOUND = [paper(seed) for seed in range(100, 140)]


@pytest.fixture(scope="module")
def detector():
    return DefectDetector().fit(GOOD)


def test_threads_that_show_through_a_stain_are_part_of_it_but_the_inside_of_a_ring_is_not(detector):
    stained, ringed = flawed(paper(51), np.s_[30:54, 40:64]), flawed(paper(51), np.s_[30:54, 40:64])
    stained[33:52:4, 43:62:4] = 150
    ringed[34:50, 44:60] = paper(51)[34:50, 44:60]
    assert boxes(detector.inspect(stained)) == [(30, 40, 54, 64, 24 * 24)]
    assert boxes(detector.inspect(ringed)) == [(30, 40, 54, 64, 24 * 24 - 16 * 16)]


def test_each_flaw_is_outlined_and_the_worst_comes_first(detector):
    found = detector.inspect(flawed(flawed(paper(50, (200, 150))), np.s_[150:160, 20:26]))
    assert boxes(found) == [(150, 20, 160, 26, 60), (50, 70, 55, 72, 10)]
    assert found.defective and found.score == pytest.approx(found.flaws[0].score) and found.mask.sum() == 70
    assert np.unravel_index(found.heat_map.argmax(), (200, 150)) == pytest.approx((155, 23), abs=8)


def test_it_is_a_scikit_learn_outlier_detector(detector):
    images = [paper(50), flawed(paper(51))]
    assert is_outlier_detector(detector) and detector.predict(images).tolist() == [1, -1]
    assert_identical(detector.decision_function(images), detector.score_samples(images) - detector.offset_)
    assert_identical(
        pickle.loads(pickle.dumps(detector)).score_samples(images), detector.score_samples(images)
    )
    with pytest.raises(NotFittedError):
        clone(detector).predict(images)


def test_the_rate_of_false_alarms_is_about_the_one_asked_for(detector):
    scores = -detector.score_samples(SOUND)
    low, high = ((scores > detector.inspector_.threshold(rate)).mean() for rate in (0.05, 0.4))
    assert np.median(scores) == pytest.approx(1, abs=0.03) and low <= 0.1 < 0.2 <= high <= 0.6


def test_one_good_picture_is_enough_and_its_copies_count_once():
    lone = DefectDetector().fit(GOOD[:1])
    assert lone.predict([*SOUND[:10], flawed(SOUND[0])]).tolist() == [1] * 10 + [-1]
    with pytest.warns(Note, match="copies"):
        assert DefectDetector().fit([GOOD[0], GOOD[0] | 1, GOOD[0]]).threshold_ == lone.threshold_


@pytest.mark.filterwarnings("error")
def test_aligned_shots_of_a_bold_pattern_are_not_taken_for_copies():
    pattern = 100 * np.kron(np.random.default_rng(0).integers(2, size=(32, 38)), np.ones((3, 3)))[:, :112]
    pattern = pattern.astype(np.uint8)
    assert DefectDetector().fit([image - pattern for image in GOOD[:6]]).inspector_.baseline.pictures == 6


def test_a_bad_picture_among_the_good_ones_is_named_and_does_not_blind_it():
    with pytest.warns(Note, match="position 20"):
        verdicts = (detector := DefectDetector()).fit_predict([*GOOD, flawed(paper(50))])
    assert verdicts.tolist() == [1] * 20 + [-1] and detector.inspect(flawed(paper(51))).defective


def test_a_regular_weave_may_lie_anywhere_on_the_cells():
    def weave(seed):
        y, x = np.indices((96, 112)) + np.random.default_rng(seed).integers(16, size=(2, 1, 1))
        return paper(seed) - np.uint8(80) * ((y // 8 + x // 8) % 2).astype(np.uint8)

    detector = DefectDetector().fit(map(weave, range(10)))
    assert (detector.predict(map(weave, range(10, 40))) < 0).mean() <= 0.1
    assert detector.inspect(flawed(weave(50), np.s_[40:52, 40:52])).defective


def test_exposure_and_depth_are_no_flaw(detector):
    assert detector.predict([paper(50, level=125), paper(51, level=175)]).tolist() == [1, 1]
    deep = DefectDetector().fit([image.astype(np.uint16) * 16 for image in GOOD])
    found = [deep.inspect(image.astype(np.uint16) * 16) for image in (paper(50), flawed(paper(51)))]
    assert list(map(boxes, found)) == [[], [(50, 70, 55, 72, 10)]]


def test_a_stain_that_only_differs_in_colour_is_found():
    *good, stained = (np.dstack([image + 10, image, image - 10]) for image in GOOD[:9])
    stained[30:60, 30:60] = stained[30:60, 30:60] + np.int16([-30, 10, 27])
    assert DefectDetector().fit(good).inspect(stained).mask[45, 45]


def test_colour_is_a_flaw_on_a_surface_whose_samples_are_all_grey(detector):
    stained = np.dstack([paper(50)] * 3)
    noisy = stained + np.random.default_rng(0).integers(3, size=stained.shape, dtype=np.uint8)
    stained[30:60, 30:60] = stained[30:60, 30:60] + np.int16([20, -6, -21])  # as bright as before
    assert detector.predict([noisy, stained]).tolist() == [1, -1] and detector.inspect(stained).mask[45, 45]


@pytest.mark.parametrize("contrast", [-16, 16])
def test_a_thin_faint_scratch_is_outlined_from_end_to_end(detector, contrast):
    image, columns = paper(50, (160, 200)), np.arange(40, 160)
    scratch = 50 + columns // 3, columns
    image[scratch] = image[scratch] + np.int16(contrast)
    found = detector.inspect(image)
    assert found.mask[scratch].mean() > 0.8 and found.mask.sum() < 3 * len(columns)


@pytest.mark.parametrize("exposure", [0.85, 1.15])
def test_a_change_of_exposure_is_no_flaw_on_a_coloured_surface(exposure):
    def red(image, gain=1):
        return np.rint(image[..., np.newaxis] * np.array([1, 0.4, 0.2]) * gain).astype(np.uint8)

    detector = DefectDetector().fit(map(red, GOOD[:12]))
    usual, changed = (detector.inspect(red(GOOD[12], gain)).score for gain in (1, exposure))
    assert changed == pytest.approx(usual, abs=0.05)


@pytest.mark.filterwarnings("ignore:.*unlike the other good samples")
def test_fit_predict_finds_the_flawed_one_among_the_samples():
    assert DefectDetector(0.01).fit_predict([*GOOD[:9], flawed(paper(50))]).tolist() == [1] * 9 + [-1]


def test_what_a_mask_hides_does_not_count(detector):
    mask = np.indices(GOOD[0].shape)[1] < 60
    hidden, clean = detector.inspect(flawed(paper(50)), mask), detector.inspect(paper(50), mask)
    assert_identical(hidden.cell_scores, clean.cell_scores)
    assert not hidden.defective and not hidden.cell_scores[:, 7:].any()
    assert boxes(detector.inspect(flawed(paper(50), np.s_[40:46, 30:36]), mask)) == [(40, 30, 46, 36, 36)]
    masked = DefectDetector().fit([flawed(image) for image in GOOD], masks=[mask] * 20)
    assert masked.inspect(flawed(paper(50))).defective


def test_a_large_picture_is_not_shrunk_and_tiles_and_threads_change_nothing(detector, monkeypatch):
    image = flawed(paper(50, (700, 1300)), np.s_[510:515, 1023:1025])
    with thread_limit(3):
        found = detector.inspect(image)
    assert boxes(found) == [(510, 1023, 515, 1025, 10)]
    monkeypatch.setattr(inspector, "TILE", 2048)
    assert_identical(detector.inspect(image).cell_scores, found.cell_scores)


def test_both_backends_agree():
    fast, slow = (
        DefectDetector(backend=name).fit(GOOD[:2]).inspect(flawed(paper(50)))
        for name in ("fast", "reference")
    )
    assert_identical((fast.cell_scores, fast.mask), (slow.cell_scores, slow.mask))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: DefectDetector().fit([]), "at least one"),
        (lambda: DefectDetector().fit([paper(0, (20, 20))]), "too small"),
        (lambda: DefectDetector(5).fit(GOOD), "false alarms"),
        (lambda: DefectDetector().fit(GOOD, masks=[None]), "20 images but 1 masks"),
        (lambda: DefectDetector().fit(GOOD[:1], masks=[np.eye(96, 112)]), "no whole cell"),
    ],
)
def test_bad_input_is_refused_by_name(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_a_saved_inspector_scores_the_same_and_damage_is_noticed(detector, tmp_path):
    detector.save(tmp_path / "saved")
    loaded = DefectDetector.load(tmp_path / "saved")
    assert_identical(loaded.decision_function(SOUND[:3]), detector.decision_function(SOUND[:3]))
    with pytest.raises(FileExistsError):
        detector.save(tmp_path)
    largest = max((tmp_path / "saved").glob("*.bin"), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[::-1])
    with pytest.raises(ValueError, match="damaged"):
        DefectDetector.load(tmp_path / "saved")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = np.zeros(GOOD[0].shape, bool)
    truth[SPECK] = True
    pictures = {f"train/good/{number:02}": image for number, image in enumerate(GOOD)}
    pictures |= {"test/good/1": SOUND[0], "test/good/2": SOUND[1], "test/speck/1": flawed(SOUND[2])}
    for name, image in (pictures | {"ground_truth/speck/1_mask": truth}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(f"{name}.png")
    return truth


def test_the_command_scores_draws_and_saves(folder, detector):
    Path("test/broken.png").write_text("not a picture")
    rows = rows_of(
        "inspect", "train", "test", "--out", "maps", "--html", "page.html", "--save", "kept", status=1
    )
    assert [(row["image"], row["defective"]) for row in rows[1:]] == [
        ("test/good/2.png", False),
        ("test/speck/1.png", True),
    ]
    assert [-row["score"] for row in rows] == detector.score_samples([row["image"] for row in rows]).tolist()
    assert np.array_equal(read_labels("maps/speck/1-mask.png"), 255 * folder)
    assert read_labels("maps/good/1-heat.png").max() < 128 < read_labels("maps/speck/1-heat.png")[SPECK].min()
    page = Path("page.html").read_text()
    assert page.index("test/speck/1.png") < page.index("test/good/") and "10 pixels at row 50" in page
    [flaw] = rows_of(
        "inspect", "kept", "test/speck", "test/good", "--report", "defects", "--false-alarms", "1%"
    )
    assert flaw == pytest.approx(
        {
            "image": "test/speck/1.png",
            "score": rows[2]["score"],
            "top": 50,
            "left": 70,
            "bottom": 55,
            "right": 72,
            "area": 10,
        }
    )


def test_the_command_gives_the_same_rows_on_a_cluster(folder, detector, cluster):
    Image.fromarray(~folder).save("mask.png")
    rows = rows_of("inspect", "train", "test", "--masks", "mask.png", "--scheduler", cluster.address)
    local = DefectDetector().fit(GOOD, masks=[~folder] * 20)
    expected = local.score_samples([row["image"] for row in rows], masks=[~folder] * 3)
    assert [-row["score"] for row in rows] == pytest.approx(expected, rel=1e-4)


def test_the_command_refuses_before_it_works(folder):
    Path("1-mask.png").write_text("mine")
    assert "1-mask.png: exists" in error_of("inspect", "train", "test/speck", "--out", ".")
    assert "0.05 or 5%" in morphotex("inspect", "train", "test", "--false-alarms", 5, status=2).stderr


def test_evaluate_agrees_with_scikit_learn_and_takes_the_layout_for_no_classes(folder, detector):
    [row] = rows_of("evaluate", ".", "--defects")
    heat = [detector.inspect(image).heat_map for image in (*SOUND[:2], flawed(SOUND[2]))]
    pixel_auroc = roc_auc_score(np.ravel([0 * folder, 0 * folder, folder]), np.ravel(heat))
    expected = {
        "good": 2,
        "flawed": 1,
        "image_auroc": 1,
        "pixel_auroc": pixel_auroc,
        "caught": 1,
        "false_alarms": 0,
    }
    assert row == pytest.approx(expected | {"threshold": detector.threshold_}, abs=1e-4)
    assert "add --defects" in error_of("evaluate", ".")


@pytest.mark.filterwarnings("ignore::fastimpl.app.notes.Note")
@pytest.mark.parametrize(
    ("name", "least"),
    [("paper-fvn01", 0.99), ("commutator", 0.85), ("solar-cell", 0.89), ("magnetic-tile", 0.57)],
)
def test_real_flaws(data, name, least):
    good, tests = (sorted((data / "defects" / name / part).glob("*/*")) for part in ("train", "test"))
    decisions, is_good = (
        DefectDetector().fit(good).decision_function(tests),
        [path.parent.name == "good" for path in tests],
    )
    assert roc_auc_score(is_good, decisions) >= least and (decisions[is_good] < 0).mean() <= 0.1
