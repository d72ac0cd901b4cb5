import numpy as np
import pytest
from PIL import Image

from fastimpl.app.files.masks import find_masks, read_mask
from fastimpl.app.notes import Note

DISC = np.hypot(*np.indices((40, 40)) - 20) < 15


def written(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8(DISC * 255)).save(folder / name)
    return [folder / name for name in names]


def test_a_mask_is_named_like_the_end_of_its_images_path(tmp_path):
    images = written(tmp_path, "woods/oak/1.jpg", "woods/ash/1.jpg", "new/a.b.png", "new/2.png")
    masks = written(tmp_path / "masks", "oak/1.png", "woods/ash/1_mask.png", "a.b.tif", "1.png")
    with pytest.warns(Note, match="1 image.*2.png"):
        assert find_masks(images, tmp_path / "masks") == [*masks[:3], None]


def test_masks_may_lie_beside_their_images_or_be_one_file(tmp_path):
    image, mask = written(tmp_path, "1.png", "1_mask.png")
    assert find_masks([image], tmp_path) == [mask]
    assert find_masks([image, "2.png"], mask) == [mask, mask]
    assert find_masks([image], None) == [None]


@pytest.mark.parametrize(
    ("masks", "cause"),
    [(["1.png"], "could be the mask of"), (["oak/1.png", "oak/1.tif"], "both"), (["2.png"], "no mask here")],
)
def test_a_doubtful_mask_is_refused(tmp_path, masks, cause):
    written(tmp_path / "masks", *masks)
    with pytest.raises(ValueError, match=cause):
        find_masks(written(tmp_path, "oak/1.jpg", "ash/1.jpg"), tmp_path / "masks")


def test_a_mask_reads_alike_in_any_form(tmp_path):
    for mask in [*written(tmp_path, "1.png", "1.jpg"), DISC, DISC * 1, DISC * 255]:
        assert np.array_equal(read_mask(mask, DISC.shape), DISC)
    with pytest.raises(ValueError, match=r"1\.png: mask has shape"):
        read_mask(tmp_path / "1.png", (40, 41))
