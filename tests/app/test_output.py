"""Users' text stays text, and no file of theirs is overwritten."""

import csv
import io
import json
from html.parser import HTMLParser

import pytest
from PIL import Image

from fastimpl.app import samples
from fastimpl.app.commands.options import Format
from fastimpl.app.commands.output import print_rows
from fastimpl.app.files.outputs import check_output, signature, write_output
from fastimpl.app.files.reports import Row, Tile, write_report

NAMES = ["=1+1", "<b>x</b>", "[red]", 'a,"b"', "two\nlines", "\x1b[31m", "木"]
ROWS = [{"label": name, "score": -0.5} for name in NAMES]


def test_json_keeps_every_name(capsys):
    print_rows(ROWS, Format.json)
    assert json.loads(capsys.readouterr().out) == ROWS


def test_csv_disarms_formulas_and_leaves_numbers_alone(capsys):
    print_rows(ROWS, Format.csv)
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert [row["label"] for row in rows] == ["'=1+1", *NAMES[1:]]
    assert {row["score"] for row in rows} == {"-0.5"}


@pytest.mark.parametrize("name", ["a;=1+1;", 'a;"=1"', "\uff1d1", " +1", "a\t@b", "a\r=1", "\r"])
@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_is_a_formula_whichever_separator_the_spreadsheet_uses(capsys, name, separator):
    print_rows([{"first": name, "second": name, "score": 0.5}], Format.csv)
    text = capsys.readouterr().out
    cells = [cell for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator) for cell in row]
    assert not any(cell.lstrip(' "').startswith(("=", "+", "@", "\uff1d")) for cell in cells)
    (row,) = csv.DictReader(io.StringIO(text, newline=""))
    assert (row["second"].replace("'", ""), row["score"]) == (name, "0.5")


def test_csv_on_a_terminal_spells_out_control_characters(capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    print_rows([{"name": "\x1b[2J\u202egnp.exe"}], Format.csv)
    assert capsys.readouterr().out == "name\n\\x1b[2J\\u202egnp.exe\n"


def test_the_table_shows_markup_and_control_characters_as_text(capsys):
    print_rows(ROWS, Format.table)
    shown = [line.split("  ")[0] for line in capsys.readouterr().out.splitlines()[2:]]
    assert shown == ["=1+1", "<b>x</b>", "[red]", 'a,"b"', r"two\nlines", r"\x1b[31m", "木"]


@pytest.mark.parametrize(("output", "expected"), [("json", "[]\n"), ("csv", "a\n"), ("table", "a\n-\n")])
def test_no_rows_is_still_valid_output(capsys, output, expected):
    print_rows([], Format(output), ["a"])
    assert capsys.readouterr().out == expected


def test_only_our_own_output_of_the_same_kind_is_replaced(tmp_path):
    path = tmp_path / "out"
    write_output(path, "report", signature("report").encode())
    with pytest.raises(FileExistsError, match="input"):
        check_output(path, "report", [path])
    write_output(path, "report", b"a thesis")
    for taken in (path, tmp_path):
        with pytest.raises(FileExistsError):
            write_output(taken, "report", b"")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"a thesis"]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, text):
        self.texts.append(text)


def test_a_report_keeps_names_as_text_embeds_pictures_once_and_puts_the_wrong_first(tmp_path):
    picture = tmp_path / '"><b>.png'
    Image.fromarray(samples.texture("weave", 0)).save(picture)
    tile, gone = Tile(picture, "<b>x</b>"), Tile(tmp_path / "gone.png", "$side")
    verdicts = [("fine", 0.0), ("doubtful", 0.9), ("wrong", 1.0), ("doubtful", 0.1)]
    rows = [Row(tile, [tile, gone], f"<b>{certainty}", verdict, certainty) for verdict, certainty in verdicts]
    write_report(tmp_path / "page.html", "<script>", "<script>", rows)
    text = (tmp_path / "page.html").read_text(encoding="utf-8")
    page = Page(text)
    assert not page.tags & {"b", "script"}
    assert [line for line in page.texts if line[:4] in ("<b>0", "<b>1")] == [
        "<b>1.0",
        "<b>0.1",
        "<b>0.9",
        "<b>0.0",
    ]
    assert text.count("data:image/jpeg") == 1
