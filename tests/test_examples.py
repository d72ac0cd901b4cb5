"""The examples in the manual and in the docstrings run, and print what they show."""

import doctest
import re
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
OPTIONS = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS


def with_examples(*patterns):
    paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    return [path.relative_to(ROOT).as_posix() for path in paths if ">>> " in path.read_text(encoding="utf-8")]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")


@pytest.mark.parametrize("page", with_examples("README.md", "docs/**/*.md"))
def test_page(page):
    # Blanking the fences ends each expected output and keeps the line numbers.
    text = re.sub(r"(?m)^ *```.*$", "", (ROOT / page).read_text(encoding="utf-8"))
    examples = doctest.DocTestParser().get_doctest(text, {"__name__": "page"}, page, page, 0)
    outcome = doctest.DocTestRunner(optionflags=OPTIONS).run(examples)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("source", with_examples("refimpl/**/*.py", "fastimpl/**/*.py"))
def test_docstrings(source):
    outcome = doctest.testmod(
        import_module(source.removesuffix(".py").replace("/", ".")), optionflags=OPTIONS
    )
    assert outcome.attempted and not outcome.failed


def test_the_table_from_the_papers_names_only_code_that_exists():
    folders = [ROOT / name for name in ("refimpl", "fastimpl", "tests")]
    files = [path for folder in folders for path in folder.rglob("*.p[yx]*") if path.suffix != ".pyc"]
    code = "\n".join(path.read_text(encoding="utf-8") for path in files)
    known = {path.name for path in files} | set(re.findall(r"(?m)^ *(?:c?def|class) .*?(\w+)[(:]", code))
    rows = re.findall(r"(?m)^\|.*", (ROOT / "docs/papers.md").read_text(encoding="utf-8"))
    named = re.findall(r"`([\w.]+)`", "".join(rows))
    assert len(named) > 100
    assert [name for name in named if not {name, name.rpartition(".")[2]} & known] == []
