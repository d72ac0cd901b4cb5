import csv
import io
import os
import pty
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from PIL import Image

from fastimpl.app.samples import TEXTURES, texture, write_textures
from tests.command import COMMAND, error_of, morphotex, rows_of


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return write_textures(tmp_path_factory.mktemp("examples"), range(3))


@pytest.fixture(scope="module")
def queries(tmp_path_factory):
    return write_textures(tmp_path_factory.mktemp("queries"), range(9, 10))


def test_the_three_formats_carry_the_same_answers(examples, queries):
    rows = rows_of("classify", examples, queries)
    assert [row["label"] for row in rows] == list(TEXTURES)
    assert all(row["margin"] > 0 and row["runner_up"] != row["label"] for row in rows)
    in_csv = list(
        csv.DictReader(io.StringIO(morphotex("classify", examples, queries, "--format", "csv").stdout))
    )
    assert [(row["image"], row["label"], float(row["score"])) for row in in_csv] == [
        (row["image"], row["label"], row["score"]) for row in rows
    ]
    table = morphotex("classify", examples, queries)
    assert [line.split()[1] for line in table.stdout.splitlines()[2:]] == list(TEXTURES)
    assert table.stderr == ""


def test_the_reference_backend_prints_the_same(examples, queries):
    command = ("classify", examples, queries, "--features", "bif", "--scales", "1,2", "--classifier", "nnc")
    # The paper's classifiers are twins to 1e-9, as they run on BLAS.
    assert rows_of(*command, "--backend", "reference") == [
        pytest.approx(row, abs=1e-9) for row in rows_of(*command)
    ]


def test_bad_images_are_named_and_the_rest_keep_their_labels(examples, queries, tmp_path):
    shutil.copytree(queries, tmp_path / "mixed")
    whole = io.BytesIO()
    Image.fromarray(texture("cells", 0)).save(whole, "JPEG")
    (tmp_path / "mixed/cells/cut.jpg").write_bytes(whole.getvalue()[:2000])
    (tmp_path / "mixed/grain/empty.png").touch()
    (tmp_path / "mixed/grain/words.png").write_text("not a picture")
    Image.new("L", (50, 50), 77).save(tmp_path / "mixed/clouds/blank.png")
    done = morphotex("classify", examples, tmp_path / "mixed", "--format", "csv", status=1)
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [(row["image"].split("/")[-2], row["label"]) for row in rows] == [
        (name, name) for name in TEXTURES
    ]
    errors = done.stderr.splitlines()
    assert all(name in line for name, line in zip(("cut", "blank", "empty", "words"), errors, strict=True))


def test_copies_as_users_save_them_get_the_same_score(examples, tmp_path):
    grey = texture("weave", 9)
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(grey).save(tmp_path / "plain.png")
    Image.fromarray(grey * np.uint16(257)).save(tmp_path / "sixteen.png")
    Image.fromarray(grey * np.uint16(16)).save(tmp_path / "twelve.tif")
    Image.fromarray(grey / np.float32(255)).save(tmp_path / "float.tif")
    Image.fromarray(grey).convert("RGBA").save(tmp_path / "rgba.png")
    Image.fromarray(np.rot90(grey)).save(tmp_path / "turned.png", exif=turned)
    rows = rows_of("classify", examples, tmp_path)
    assert [(row["label"], row["score"]) for row in rows] == [("weave", pytest.approx(rows[0]["score"]))] * 6


def test_unknown_is_answered_only_on_request(tmp_path):
    known = write_textures(tmp_path / "known", range(6), ("cells", "clouds", "pebbles"))
    asked = write_textures(tmp_path / "asked", range(9, 10), ("cells", "weave"))
    plain = rows_of("classify", known, asked)
    assert [row["known"] for row in plain] == [True, False] and plain[1]["label"] != "unknown"
    assert [row["label"] for row in rows_of("classify", known, asked, "--unknown")] == ["cells", "unknown"]


def test_names_stay_text_in_the_csv_and_the_report(examples, queries, tmp_path):
    for name, hostile in (("cells", "=1+1"), ("weave", "<b>x")):
        shutil.copytree(examples / name, tmp_path / "examples" / hostile)
    page = tmp_path / "page.html"
    done = morphotex("classify", tmp_path / "examples", queries / "cells", "--format", "csv", "--html", page)
    assert ",'=1+1," in done.stdout
    assert "&lt;b&gt;x" in page.read_text() and "<b>x" not in page.read_text()
    assert page.read_text().count("data:image/jpeg") == 6


def test_mistakes_get_one_line(examples, queries, tmp_path):
    (tmp_path / "empty").mkdir()
    write_textures(tmp_path / "lone", range(1), ("cells",))
    (tmp_path / "mine.html").write_text("mine")
    assert "absent: no such folder" in error_of("classify", tmp_path / "absent", queries)
    assert "absent.png: no such file" in error_of("classify", examples, tmp_path / "absent.png")
    assert "empty: the folder holds no images" in error_of("classify", examples, tmp_path / "empty")
    assert "only one class, cells" in error_of("classify", tmp_path / "lone", queries)
    assert "scales: applies only" in error_of("classify", examples, queries, "--scales", "1,2")
    assert "--unknown needs" in error_of("classify", examples, queries, "--unknown", "--features", "bif")
    assert "mine.html: exists" in error_of("classify", examples, queries, "--html", tmp_path / "mine.html")


def test_a_class_that_loses_all_its_examples_stops_the_run(examples, queries, tmp_path):
    shutil.copytree(examples, tmp_path / "examples")
    (tmp_path / "examples/oak").mkdir()
    (tmp_path / "examples/oak/1.png").touch()
    done = morphotex("classify", tmp_path / "examples", queries, status=1)
    assert done.stdout == "" and "no usable example is left of: oak" in done.stderr


def test_a_closed_pipe_ends_it_quietly(examples, queries):
    process = subprocess.Popen([*COMMAND, "classify", examples, queries], stdout=-1, stderr=-1)
    process.stdout.close()
    assert process.stderr.read() == b""
    process.wait()


def test_a_terminal_gets_a_progress_bar_and_ctrl_c_gets_no_traceback(examples, tmp_path):
    os.mkfifo(tmp_path / "never.png")  # reading it blocks, so the run is still under way
    ours, terminal = pty.openpty()
    command = [*COMMAND, "classify", examples, examples, tmp_path / "never.png"]
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    )
    os.close(terminal)
    shown, deadline = b"", time.monotonic() + 60
    while b"Classifying" not in shown and time.monotonic() < deadline:
        shown += os.read(ours, 4096)
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=60) == -signal.SIGINT
    assert b"Classifying" in shown and b"Traceback" not in shown and process.stdout.read() == b""
    os.close(ours)


def test_too_many_pixels_or_bins_are_refused_at_once_under_a_memory_cap(tmp_path):
    def refusal(*arguments):
        def cap():
            resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))

        return error_of("classify", examples, *arguments, "--jobs", "1", preexec_fn=cap, timeout=60)

    examples = write_textures(tmp_path / "examples", range(1))
    (tmp_path / "huge.pgm").write_bytes(b"P5 60000 60000 255\n" + bytes(100))
    assert "178,956,970" in refusal(tmp_path / "huge.pgm")
    assert f"{2**23:,}" in refusal(examples, "--features", "obif", "--scales", "1,2,3,4,5,6,7")
