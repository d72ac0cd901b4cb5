"""The command's streams may be closed, or read by a program that stops early."""

import os
import subprocess

import pytest

import fastimpl
from fastimpl.app.samples import write_textures
from tests.command import COMMAND, morphotex


def test_version():
    assert morphotex("--version").stdout == f"morphotex {fastimpl.__version__}\n"


@pytest.mark.parametrize("redirection", ["", "2>&1", ">&-", ">&- 2>&-"])
def test_a_report_is_written_though_nobody_reads_the_rows(tmp_path, redirection):
    write_textures(tmp_path / "examples", range(1))
    (tmp_path / "examples/stray.png").touch()  # which earns a note on stderr
    reader, writer = os.pipe()
    os.close(reader)
    image = next((tmp_path / "examples/weave").iterdir())
    arguments = "classify", "examples", image, "--format", "csv", "--html", "page.html"
    shell = "sh", "-c", f'"$@" {redirection}', "sh"
    done = subprocess.run([*shell, *COMMAND, *arguments], cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, b"Error" in done.stderr, (tmp_path / "page.html").exists()) == (0, False, True)
