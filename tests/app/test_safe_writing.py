"""No result takes the place of another, or of a file that the user has protected."""

import pytest

from fastimpl.app.files.outputs import output_stems, signature, write_output, writing

SIGNED = signature("map").encode()


@pytest.mark.parametrize(
    ("images", "stems"),
    [
        ("a/x.png b/y.tif", "x y"),
        ("set/a/x.png set/b/x.png set/y.png", "a/x b/x y"),
        ("x.png x.jpg", "x.png x.jpg"),
        ("x.png X.png", "x.png-1 X.png-2"),
    ],
)
def test_namesakes_get_different_outputs(images, stems):
    assert [stem.as_posix() for stem in output_stems(images.split(), "")] == stems.split()


def test_a_read_only_output_stays_and_a_private_one_stays_private(tmp_path):
    path = tmp_path / "out"
    write_output(path, "map", SIGNED)
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        write_output(path, "map", b"new")
    assert path.read_bytes() == SIGNED
    path.chmod(0o600)
    write_output(path, "map", b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_write_that_fails_midway_leaves_the_earlier_output(tmp_path):
    write_output(tmp_path / "out", "map", SIGNED)
    with pytest.raises(FileNotFoundError, match="input"), writing(tmp_path / "out", "map") as file:
        file.write(b"half")
        (tmp_path / "input").read_bytes()
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [SIGNED]
