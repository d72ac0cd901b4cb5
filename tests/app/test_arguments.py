"""Paths on the command line that are empty or cannot be read."""

import os

import pytest
from typer.testing import CliRunner

from fastimpl.app.cli import COMMANDS, app_for
from tests.app.pictures import write
from tests.command import error_of


@pytest.mark.parametrize(
    "arguments",
    [("enroll", "gallery", "", "--label", "oak"), ("index", "index", ""), ("filter", "photos", "")],
)
def test_an_empty_path_is_not_the_current_folder(tmp_path, arguments):
    write(tmp_path / "photos", range(1))
    assert "is empty" in error_of(*arguments, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == [tmp_path / "photos"]


@pytest.mark.parametrize(
    "command",
    ["index index", "enroll gallery --label oak", "duplicates", "inspect photos", "measure features"],
)
def test_an_unreadable_argument_fails_alone(tmp_path, monkeypatch, command):
    write(tmp_path / "photos", range(2))
    (tmp_path / "locked.png").touch()
    monkeypatch.chdir(tmp_path)
    # Permissions do not bind root, so the system's answer is replaced.
    monkeypatch.setattr(os, "access", lambda path, *_, **__: "locked" not in str(path))
    done = CliRunner().invoke(app_for(COMMANDS), [*command.split(), "locked.png", "photos"])
    assert done.exit_code == 1 and "error: locked.png" in done.output
    assert done.stdout
