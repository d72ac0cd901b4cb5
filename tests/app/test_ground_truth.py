"""Ground-truth files as people write them, and the scores that follow."""

import csv
import io
from pathlib import Path

import pytest

from fastimpl.app.notes import Note
from fastimpl.app.retrieval.evaluation import evaluate_retrieval
from fastimpl.app.retrieval.ground_truth import read_ground_truth
from tests.app.pictures import scene, view_of, write

pytestmark = pytest.mark.filterwarnings("ignore::fastimpl.app.notes.Note")

Q1, Q2, A, B, C = IMAGES = [Path("/photos", name) for name in ("q1.jpg", "q2.jpg", "a.jpg", "b.jpg", "c.jpg")]
BLOCKS = "# comment, with: marks\n\nq1.png:\n  a.png\n  b.png\n\nq2.png:\n  c.png\n"


def read(tmp_path, text, images=IMAGES, encoding="utf-8"):
    (tmp_path / "truth").write_bytes(text.encode(encoding))
    return read_ground_truth(tmp_path / "truth", images)


@pytest.mark.parametrize(
    "text",
    [
        BLOCKS,
        BLOCKS.replace("\n", "\r\n"),
        BLOCKS.replace("\n", "\r"),
        BLOCKS.upper(),
        BLOCKS.replace(":", " :"),
        BLOCKS.replace("\n", ";;\n"),
        "q1: a b\nq2:c",
        "q1: a, b\nq2: c",
        "q1:,a,b\nq2:,c,",
        "q1 a  b\nq2 c",
        "q1\ta\tb\nq2\tc\t",
        "q1 | a | b\nq2 | c",
        "My matches\n\nQuery;Match\nq1;a\nq2;c\nq1;b\nq1;a\n;\n",
        "Ground truth:\nquery,match\nq1,a\nq1,b\nq2,c",
        '"q1.jpg","a.jpg"\n,"b.jpg"\n"q2.jpg", "c.jpg"',
        "Matches per query\nq1,a,b\nq2,c",
        "Match\tQuery\na\tq1\nb\tq1\nc\tq2",
        "Match,Query\na,q1\nb,q1\nc,q2",
        "query,match,relevant\nq1,a,1\nq1,c,0\nq1,b,1\nq2,c,1\nq2,a,0",
        "query;image;relevant\nq1;a;TRUE\nq1;c;FALSE\nq1;b;yes\nq2;c;2",
        "query,candidate,match\nq1,a,1\nq1,c,0\nq1,b,1\nq2,c,1",
        "query,match,relevance\nq1,a,relevant\nq1,c,not relevant\nq1,b,relevant\nq2,c,relevant",
        "query,match,judgement\nq1,a,relevant\nq1,c,Irrelevant\nq1,b,relevant\nq2,c,relevant",
        "query,match,label\nq1,a,good\nq1,c,bad\nq1,b,ok\nq2,c,\nq2,a,junk\nq2,b,0.00",
        "query,relevant,relevant\nq1,a,b\nq2,c,",
        "relevant,query,match\n1,q1,a\n1,q1,b\n1,q2,c",
        ",query,match,source,checked\n0,q1,a,c,no\n1,q1,b,c,yes\n2,q2,c,a,no",
        "query,matches\nq1,a,b\nq2,c",
        "q1:\na\nb\n\nq2:\nc",
        BLOCKS.replace("\n", "\n\n"),
        BLOCKS.replace("  ", "\t"),
        'q1,"a, b"\nq2,c',
        "q1,q1,a,b,absent\nabsent,a\nq2,c",
        "C:\\photos\\q1.jpg,C:\\photos\\a.jpg,./b.jpg\nphotos/q2.jpg elsewhere/c.jpg",
    ],
)
def test_layouts_and_separators(tmp_path, text):
    assert read(tmp_path, text) == {Q1: [A, B], Q2: [C]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_byte_order_marks_and_accents(tmp_path, encoding):
    query = Path("/photos/cafe\u0301.jpg")
    assert read(tmp_path, "CAFÉ.jpg,a.jpg\n", [query, A], encoding) == {query: [A]}


@pytest.mark.parametrize("name", ["Moë Bâvô-Taçlômé", "ÅÄÖ", "拙礁表"])
def test_a_short_list_in_utf_8_is_never_taken_for_another_encoding(tmp_path, name):
    query = Path(f"/photos/{name}.jpg")
    assert read(tmp_path, f"{name}.jpg:\na.jpg\n", [query, A]) == {query: [A]}


def test_names_may_hold_separators(tmp_path):
    query, *matches = images = [Path("/my photos", name) for name in ("#1 day.jpg", "x, y.jpg", "a b.jpg")]
    table = io.StringIO()
    csv.writer(table).writerow(images)
    for text in ("#1 day.jpg:\nx, y.jpg\na b.jpg", "#1 day;x, y;a b", table.getvalue()):
        assert read(tmp_path, text, [*images, A, B]) == {query: matches}


def test_equal_stems_need_a_folder_or_a_suffix(tmp_path):
    images = [Path("/x/1.jpg"), Path("/y/1.jpg"), Path("/y/1.png")]
    assert read(tmp_path, "x/1, Y/1.PNG", images) == {images[0]: [images[2]]}
    with pytest.raises(ValueError, match=r"line 2: 1.jpg could be /x/1.jpg or /y/1.jpg"):
        read(tmp_path, "\n1.jpg,1.png", images)


def test_absent_names_are_noted_and_a_useless_file_is_refused(tmp_path):
    with pytest.warns(Note, match="1 name.* such as typo"):
        read(tmp_path, "q1,a,typo")
    for text in ("", "q1\na", "x,y", "q1,q1"):
        with pytest.raises(ValueError, match="names no query"):
            read(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("q1:\n  a\n\nq2\n  c", "line 4: .* colon is missing"),
        ("q1:\n  a\nq2\n  c", "line 3: .* colon is missing"),
        ("q1:\na\n\nq2\nc", "line 4: .* colon is missing"),
        ("q1: a b\nq2 c", "line 2: .* colon is missing"),
        ("q1\n  a\n\nq2:\n  c", "line 1: .* colon is missing"),
        ("q1,a,1\nq1,b,0", "line 2: '0' seems to mark"),
        ("q1:\n  a\n  negatives\n  b", "line 3: 'negatives' seems to mark"),
        ("query,image,irrelevant\nq1,a,1", "line 1: 'irrelevant' seems to mark"),
        ("Triplets\nquery;positive;negative\nq1;a;b", "line 2: 'negative' seems to mark"),
        ("relevant,query,match\n0,q1,a", "line 2: '0' seems to mark"),
        ("query,match,relevant\nq1,a,x\nq1,b,", "line 3: say yes or no under 'relevant'"),
        ("query positive negative\nq1 a b", "line 1: 'negative' seems to mark"),
    ],
)
def test_an_ambiguous_line_is_named(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, text)


def test_a_verdict_is_not_taken_for_an_image_with_a_numbered_name(tmp_path):
    images = [Path(f"/photos/{number}.jpg") for number in range(5)]
    text = "query,match,relevant\n2.jpg,3.jpg,1\n2.jpg,4.jpg,0"
    assert read(tmp_path, text, images) == {images[2]: [images[3]]}
    assert read(tmp_path, "query,match 1,match 2\n2,0,1", images) == {images[2]: images[:2]}


def test_scores_by_hand(tmp_path):
    write(tmp_path / "stored", range(3), scene)
    write(tmp_path / "asked", [0, 1], view_of)
    (tmp_path / "asked/broken.png").write_text("not a picture")
    truth = tmp_path / "truth.csv"
    truth.write_text("asked/000,stored/000\nasked/001,stored/000,stored/002\nbroken,stored/001")
    result = evaluate_retrieval([tmp_path], truth, "si-lps")
    precision = (1 + (1 / 2 + 2 / 3) / 2 + 0) / 3
    expected = {"features": "si-lps", "map": precision, "precision_at_1": 1 / 3, "queries": 3, "images": 3}
    assert result.row == pytest.approx(expected)
    assert [row["first_right"] for row in result.query_rows] == [1, 2, None]
    assert [row.verdict for row in result.report_rows] == ["fine", "wrong"]
    assert ["broken.png" in message for message in result.failures] == [True]


def test_a_query_that_is_also_a_match_does_not_find_itself(tmp_path):
    write(tmp_path / "a", range(3), scene)
    write(tmp_path / "b", [1], view_of)
    (tmp_path / "truth").write_text("a/001 b/001\nb/001 a/001")
    row = evaluate_retrieval([tmp_path], tmp_path / "truth", "si-lps").row
    assert (row["map"], row["queries"], row["images"]) == (1, 2, 4)


def test_the_papers_features_on_ucid(data):
    row = evaluate_retrieval([data / "ucid-500"], data / "ucid-500/ucid.v2.groundtruth.txt", "si-lps").row
    assert (row["queries"], row["images"]) == (108, 392)
    assert row["map"] >= 0.30
