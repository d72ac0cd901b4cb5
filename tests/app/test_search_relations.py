"""What a search says of its matches: relations, mirror images, and small things in large pictures."""

import numpy as np
import pytest
from PIL import Image

from fastimpl import ImageIndex
from fastimpl.app.files.reports import write_report
from fastimpl.app.plots import plot_matches
from fastimpl.app.retrieval.auto import Auto
from fastimpl.app.retrieval.review import report_row
from tests.app.pictures import scene, write


@pytest.fixture(scope="module")
def index():
    index = ImageIndex()
    index.add([scene(seed) for seed in range(24)], names=map(str, range(24)))
    return index


def verified(matches):
    return {match.key: match.relation for match in matches if match.verified}


def test_a_mirrored_crop_is_found_with_its_place_and_shares(index):
    best = index.search(scene(3)[:, 119::-1])[0]
    assert (best.key, best.relation, best.mirrored) == ("3", "part", True)
    assert (best.query_shared, best.match_shared) == pytest.approx((1, 0.75), abs=0.02)
    np.testing.assert_allclose(best.corners[0], (-0.5, 119.5), atol=1)


def test_a_thumbnail_with_hardly_any_regions_is_found_by_its_layout(index):
    assert verified(index.search(Image.fromarray(scene(5)[:, ::-1]).reduce(3))) == {"5": "copy"}


def test_hopeless_candidates_are_not_verified_in_full(index, monkeypatch):
    calls, match = [], Auto.match
    monkeypatch.setattr(Auto, "match", lambda *arguments: calls.append(1) or match(*arguments))
    assert not verified(index.search(scene(99))) and len(calls) <= 6


def test_small_things_are_found_in_a_large_query_and_in_a_large_stored_picture(index):
    large = np.full((1200, 2560, 3), 90, np.uint8)
    large[100:220, 300:460], large[900:1020, 2000:2160] = scene(1), scene(2)
    assert verified(index.search(large)) == {"1": "part", "2": "part"}
    detailed = ImageIndex(longest_side=2560)
    detailed.add(large, "large")
    np.testing.assert_allclose(detailed.search(scene(2))[0].corners[0], (899.5, 1999.5), atol=1)


def test_no_data_does_not_hide_a_copy_or_make_a_match(index):
    hole = np.zeros((120, 160), bool)
    hole[:40, :50] = hole[100:] = True
    one, other = (np.ma.array(np.float32(scene(seed)[..., 1]), mask=hole) for seed in (7, 8))
    holed = ImageIndex()
    holed.add([scene(7)[..., 1], other], ["whole", "other"])
    assert verified(holed.search(one)) == {"whole": "copy"}


def test_the_report_starts_with_copies_and_outlines_a_part(tmp_path):
    paths = write(tmp_path, [0, 1, 2])
    index = ImageIndex()
    index.add(paths[:2])
    queries = scene(2), scene(1)[:60, 40:], scene(0)
    rows = [report_row(paths[0], index.search(query)) for query in queries]
    np.testing.assert_allclose(
        rows[1].neighbours[0].outlines[0], [(0, 0.25), (0, 1), (0.5, 1), (0.5, 0.25)], atol=0.01
    )
    (held,) = report_row(paths[0], index.search(np.hstack([scene(2), scene(1)]))).query.outlines
    np.testing.assert_allclose(held, [(0, 0.5), (0, 1), (1, 1), (1, 0.5)], atol=0.01)
    write_report(tmp_path / "page.html", "", "", rows)
    articles = (tmp_path / "page.html").read_text().split("<article><h2><mark class=")[1:]
    assert [(one[1:5], "<polygon" in one) for one in articles] == [
        ("copy", False),
        ("part", True),
        ("none", False),
    ]


def test_a_larger_querys_outline_is_not_drawn_across_it():
    ax = plot_matches(scene(0), scene(0)[20:100, 60:])
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())
    over_the_query = pixels[:, : int(ax.transData.transform((160, 0))[0]), :3]
    assert (
        ax.get_title().startswith("Verified as a part") and not (over_the_query == (0, 255, 0)).all(2).any()
    )
