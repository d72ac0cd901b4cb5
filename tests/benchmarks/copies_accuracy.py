"""Measures which copies the search verifies, and which unrelated pictures it wrongly verifies.

    python -m tests.benchmarks.copies_accuracy [copies] [families] [large] [--design] [--count N]

Every second picture of each set was kept out of the design. Those are the ones measured, but with --design.
"""

import argparse

import numpy as np
from PIL import Image, ImageOps

import fastimpl
from fastimpl.app.failures import Failure
from fastimpl.app.files.folders import find_images, key_of
from tests.benchmarks.copy_kinds import COPIES, FAMILIES, cropped, saved
from tests.benchmarks.search_accuracy import print_head, print_row
from tests.benchmarks.timing import data_folder

SETS = ("ucid-500/images", "blots", "large-photos")
FAMILY_SIZE = 24


def files_of(folder):
    return find_images([data_folder() / folder])


def spread(paths, count):
    """Neighbours in UCID are often shots of one scene, so these lie far apart."""
    return paths[:: max(1, len(paths) // count)][:count]


def opened(path):
    with Image.open(path) as image:
        return image.convert("RGB")


def index_of(images, **options):
    index = fastimpl.ImageIndex(**options)
    images = list(images)
    index.add(images, names=map(str, range(len(images))) if isinstance(images[0], Image.Image) else None)
    return index


def verified(index, queries, top=100):
    """For each query, the relation of each verified match by its key."""
    for matches in index.search_each(queries, top):
        yield (
            {} if isinstance(matches, Failure) else {one.key: one.relation for one in matches if one.verified}
        )


def tally(flags):
    flags = list(flags)
    return f"{sum(flags)} of {len(flags)}"


def copies_table(half, count, random):
    index = index_of(path for folder in SETS for path in files_of(folder))
    print_head("Copy", *(folder.split("/")[0] for folder in SETS), "Most often called")
    for kind, alter in COPIES.items():
        relations = []
        for folder in SETS:
            paths = spread(files_of(folder)[half::2], count)
            found = verified(index, [alter(opened(path), random) for path in paths])
            relations.append([matches.get(key_of(path)) for path, matches in zip(paths, found, strict=True)])
        pooled = [relation for some in relations for relation in some if relation]
        usual = max(set(pooled), key=pooled.count)
        print_row(kind, *(tally(map(bool, some)) for some in relations), f"{usual} ({pooled.count(usual)})")


def families_table(half, random):
    photographs = list(map(opened, spread(files_of(SETS[0])[half::2], FAMILY_SIZE)))
    families = {name: [mark(one, random) for one in photographs] for name, mark in FAMILIES.items()}
    families["Nothing, but are western blots"] = list(map(opened, files_of("blots")))
    print_head("Unrelated pictures that share", "Queries with a false match")
    for name, pictures in families.items():
        pictures = list(map(saved, pictures))
        found = verified(index_of(pictures), pictures)
        print_row(name, tally(bool(matches.keys() - {str(n)}) for n, matches in enumerate(found)))
    tiles = [
        path
        for folder in sorted((data_folder() / "brodatz").iterdir())[half::2]
        for path in files_of(folder)[:4]
    ]
    found = zip(tiles, verified(index_of(tiles), tiles), strict=True)
    others = [
        {relation for key, relation in matches.items() if key != key_of(tile)} for tile, matches in found
    ]
    print_row("A Brodatz texture: called a copy", tally("copy" in relations for relations in others))
    print_row("A Brodatz texture: called a part", tally("part" in relations for relations in others))


def mosaic(paths, side, cell):
    whole = Image.new("RGB", (side * cell[0], side * cell[1]))
    for n, path in enumerate(paths):
        whole.paste(ImageOps.pad(opened(path), cell), (n % side * cell[0], n // side * cell[1]))
    return saved(whole)


def large_table(half, random):
    photographs, large = files_of(SETS[0]), files_of(SETS[2])
    parts = spread(photographs[half::2], 64)
    collage = mosaic(parts, 8, (320, 240))
    covers = files_of("covers-40/covers")
    photos = [path for path in files_of("covers-40/photos") if int(path.name[:3]) % 2 != half][:32]
    shown = [covers[int(path.name[:3]) - 1] for path in photos]
    mosaics = [mosaic(photos[start : start + 16], 4, (640, 480)) for start in (0, 16)]

    print_head("Sought", "Within", "Verified")
    (found,) = verified(index_of(photographs), [collage], 500)
    print_row(
        "Stored photographs", "A collage of 8 x 8, as the query", tally(key_of(p) in found for p in parts)
    )
    found = list(verified(index_of(covers), mosaics))
    flags = (key_of(cover) in found[n // 16] for n, cover in enumerate(shown))
    print_row("Stored covers", "A mosaic of 4 x 4 photos, as the query", tally(flags))
    index = index_of([collage, *mosaics, *map(opened, large)], longest_side=2560)
    index.add(photographs[1 - half :: 2])
    print_row(
        "A photograph", "That collage, stored at 2560", tally("0" in one for one in verified(index, parts))
    )
    flags = (str(1 + n // 16) in one for n, one in enumerate(verified(index, shown)))
    print_row("A cover", "That mosaic, stored at 2560", tally(flags))
    for share in (0.1, 0.04, 0.01):
        sources = list(range(len(large)))[half::2] * 6
        found = verified(index, [saved(cropped(opened(large[n]), random, share)) for n in sources])
        flags = (str(3 + n) in one for n, one in zip(sources, found, strict=True))
        print_row(f"A {share:.0%} crop", "4 megapixels, stored at 2560", tally(flags))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", help="any of copies, families and large; all by default")
    parser.add_argument("--design", action="store_true", help="measure the half that the design saw")
    parser.add_argument("--count", type=int, default=100, help="the most pictures to alter in each set")
    options = parser.parse_args()
    half, random = 0 if options.design else 1, np.random.default_rng(0)
    wanted = options.tables or ("copies", "families", "large")
    if "copies" in wanted:
        copies_table(half, options.count, random)
    if "families" in wanted:
        families_table(half, random)
    if "large" in wanted:
        large_table(half, random)


if __name__ == "__main__":
    main()
