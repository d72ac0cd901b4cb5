"""Pictures that need no download: generated textures, and scenes cut from scikit-learn's two photographs."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

from refimpl._common.arrays import Float64s, Int64s, Uint8s

TEXTURES = ("cells", "clouds", "grain", "pebbles", "weave")


def texture(name: str, seed: int, side: int = 128) -> Uint8s:
    """One of `TEXTURES`. Each seed gives another piece of it, at its own angle, scale and brightness."""
    random = np.random.default_rng([seed, TEXTURES.index(name)])
    angle, scale = random.uniform(-0.3, 0.3), random.uniform(0.9, 1.1)
    rows, columns = np.meshgrid(np.fft.fftfreq(side), np.fft.fftfreq(side), indexing="ij")
    along = scale * (columns * np.cos(angle) + rows * np.sin(angle))
    across = scale * (rows * np.cos(angle) - columns * np.sin(angle))
    radius = np.hypot(along, across)

    def noise(passband: Float64s) -> Float64s:
        field = np.fft.ifft2(np.fft.fft2(random.normal(size=(side, side))) * passband).real
        return field / field.std()

    def band(frequency: Float64s, centre: float, width: float) -> Float64s:
        return np.exp(-(((np.abs(frequency) - centre) / width) ** 2))

    recipes = {
        "cells": lambda: np.abs(noise(band(radius, 0.04, 0.02))) ** 0.5,
        "clouds": lambda: noise(1 / (0.02 + radius) ** 2),
        "grain": lambda: noise(band(along, 0, 0.015) * band(across, 0.1, 0.1)),
        "pebbles": lambda: np.maximum(noise(band(radius, 0.08, 0.02)), 0.3),
        "weave": lambda: noise(band(along, 0.12, 0.015) * band(across, 0.12, 0.015)),
    }
    field = recipes[name]()
    field = (field - field.mean()) / field.std() * random.uniform(30, 45) + random.uniform(105, 150)
    return np.clip(field + random.normal(0, 2, field.shape), 0, 255).astype(np.uint8)


def grains(
    seed: int, shape: tuple[int, ...] = (256, 256), radii: tuple[float, float] = (4, 12), noise: float = 6
) -> tuple[Uint8s, Int64s]:
    """Discs, or balls, of several brightnesses on a noisy ground that slopes by more; and their labels."""
    random, grid = np.random.default_rng(seed), np.ogrid[tuple(map(slice, shape))]
    labels, placed = np.zeros(shape, np.int64), np.zeros((0, len(shape) + 1))
    for _ in range(int(np.prod(shape) / (2 * radii[1]) ** len(shape))):
        radius = random.uniform(*radii)
        centre = random.uniform(radius + 2, np.array(shape) - radius - 3)
        if (np.linalg.norm(placed[:, 1:] - centre, axis=1) > placed[:, 0] + radius + 3).all():
            placed = np.vstack([placed, [radius, *centre]])
            box = tuple(slice(int(at - radius), int(at + radius) + 2) for at in centre)
            squares = sum((axis - at) ** 2 for axis, at in zip(np.ogrid[box], centre, strict=True))
            labels[box][squares <= radius**2] = len(placed)
    contrast = np.append(0, random.uniform(50, 90, len(placed)))
    ground = 20 + 40 * grid[0] / shape[0] + 80 * grid[-1] / shape[-1]
    return np.rint(ground + contrast[labels] + random.normal(0, noise, shape)).clip(0, 255).astype(
        np.uint8
    ), labels


def photograph(name: str) -> Image.Image:
    """china or flower, 640 x 427. The file is read directly: importing scikit-learn takes a second."""
    spec = find_spec("sklearn")
    assert spec is not None and spec.origin is not None
    with Image.open(Path(spec.origin).parent / "datasets" / "images" / f"{name}.jpg") as image:
        return image.convert("RGB")


def scenes() -> dict[str, Image.Image]:
    """Parts of the photographs that do not overlap."""
    china, flower = photograph("china"), photograph("flower")
    return {
        "pagoda-roof": china.crop((40, 20, 340, 220)),
        "pagoda-base": china.crop((40, 222, 340, 427)),
        "lake": china.crop((342, 190, 640, 427)),
        "flower": flower.crop((150, 60, 470, 380)),
    }


def another_view(scene: Image.Image, degrees: float, zoom: float = 0.85) -> Image.Image:
    """The scene turned, resized and dimmed."""
    turned = scene.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="gray")
    resized = turned.resize((round(turned.width * zoom), round(turned.height * zoom)))
    return ImageEnhance.Brightness(resized).enhance(0.85)


def write_textures(folder: Path, seeds: range, names: tuple[str, ...] = TEXTURES) -> Path:
    """Write one sub-folder per texture, with one picture per seed."""
    for name in names:
        (folder / name).mkdir(parents=True, exist_ok=True)
        for seed in seeds:
            Image.fromarray(texture(name, seed)).save(folder / name / f"{name}-{seed}.png")
    return folder
