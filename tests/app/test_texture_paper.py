"""The script behind the texture paper's tables, on copies that a user brings."""

import pytest
from PIL import Image

from fastimpl.app import samples
from tests.benchmarks.texture_paper import SETS, main


def write_copy(folder, count, place="{name}/{number}.png"):
    for name in ("weave", "cells"):
        picture = samples.texture(name, 0, 96)
        for number in range(count):
            path = folder / place.format(name=name, number=number, sample=number % 4)
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture[number : number + 32, :32]).save(path)


def rows_of(output):
    return [line.strip("| ").split(" | ") for line in output.splitlines() if line.startswith("| ")]


@pytest.mark.parametrize("name", sorted(set(SETS) - {"kth-tips2b"}))
def test_a_copy_is_split_as_in_the_paper(name, tmp_path, capsys):
    write_copy(tmp_path, SETS[name].train + 1)
    main(["--copy", f"{name}={tmp_path}", "--trials", "1", "--only", "^oBIF 1,4$"])
    setting, examples, trials, nnc, *_ = rows_of(capsys.readouterr().out)[1]
    assert (setting, examples, trials) == ("oBIF 1,4", str(SETS[name].train), "1")
    assert nnc.endswith("100.00")


def test_kth_tips2b_is_split_by_physical_sample(tmp_path, capsys):
    write_copy(tmp_path / "nested", 8, "{name}/sample_{sample}/{number}.png")
    main(["--copy", f"kth-tips2b={tmp_path / 'nested'}", "--trials", "1"])
    rows = rows_of(capsys.readouterr().out)[1:]
    assert [row[1] for row in rows] == ["1", "2", "3"]
    assert rows[0][3] == "61.67 / 100.00"
    write_copy(tmp_path / "flat", 8)
    with pytest.raises(SystemExit, match="each sample needs its own sub-folder"):
        main(["--copy", f"kth-tips2b={tmp_path / 'flat'}"])


def test_the_writers_fixed_split_is_one_trial(tmp_path, capsys):
    write_copy(tmp_path / "pages", 11)
    listing = tmp_path / "train.txt"
    listing.write_text(
        "\n".join(f"{name}/{number}.png" for name in ("weave", "cells") for number in range(10))
    )
    main(["--copy", f"muscima={tmp_path / 'pages'}", "--writer-split", str(listing), "--only", "^BIF"])
    assert rows_of(capsys.readouterr().out)[1][:3] == ["BIF 1,2,4,8", "10", "1"]
