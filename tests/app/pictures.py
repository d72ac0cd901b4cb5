"""Generated pictures for the search tests. They use integers alone, so every machine draws the same ones."""

import numpy as np
from PIL import Image


def scene(seed, rows=120, columns=160):
    """Overlapping slanted ellipses of random colours."""
    draw = np.random.RandomState(seed).randint  # the legacy generator's stream is frozen
    y, x = np.indices((rows, columns))
    pixels = np.full((rows, columns, 3), draw(256, size=3), np.uint8)
    for size in np.linspace(28, 6, 70).astype(int):
        down, across = y - draw(rows), x - draw(columns)
        inside = draw(4, 16) * down**2 + draw(-7, 8) * down * across + draw(4, 16) * across**2 < 5 * size**2
        pixels[inside] = draw(256, size=3)
    return pixels


def view_of(seed):
    """A dimmer part of the scene: rows 10 to 110 and columns 20 to 150."""
    return scene(seed)[10:110, 20:150] // 8 * 7


def write(folder, seeds, picture=scene):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{seed:03}.png" for seed in seeds]
    for seed, path in zip(seeds, paths, strict=True):
        Image.fromarray(picture(seed)).save(path, compress_level=1)
    return paths
