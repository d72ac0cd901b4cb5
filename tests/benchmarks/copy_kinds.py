"""Ways in which a picture is copied, and things that unrelated pictures share.

Each takes an RGB image and a random generator. The second of each pair of kinds was kept out of the design.
"""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

WORDS = """the of and to in is that for it as was with be by on not this are or from at which but have an they
you were their one all we can her has there been if more when will would who so no tree region level picture
query index value method table figure result order small large first second between through""".split()  # noqa: SIM905


def saved(image, quality=90):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return Image.open(file)


def resized(image, longest_side):
    scale = longest_side / max(image.size)
    return image.resize([round(side * scale) for side in image.size], Image.Resampling.LANCZOS)


def cropped(image, random, share):
    """A part with that share of the area, anywhere."""
    width, height = (round(side * share**0.5) for side in image.size)
    left, top = random.integers([image.width - width + 1, image.height - height + 1]).tolist()
    return image.crop((left, top, left + width, top + height))


def smooth_picture(random, size=(640, 480)):
    """Like a sky, fog or a plain wall: a slope of colour, faint clouds, and perhaps a little grain."""
    down, across = np.indices(size[::-1]) / max(size)
    levels = random.normal(0, 50) * (down - down.mean()) + random.normal(0, 20) * (across - across.mean())
    strength = random.uniform(5, 25)
    for octave in range(random.integers(2, 6)):
        knots = Image.fromarray(random.normal(size=(3 << octave, 4 << octave)).astype(np.float32))
        levels += strength / 2**octave * np.asarray(knots.resize(size, Image.Resampling.BICUBIC))
    levels += random.normal(0, random.choice([0.3, 1, 2]), levels.shape)
    colour = random.uniform(80, 180) + random.normal(0, 20, 3)
    return Image.fromarray(np.uint8(np.clip(levels[..., np.newaxis] + colour, 0, 255)))


def words(random, count):
    return " ".join(random.choice(WORDS, count))


def write(image, place, text, size, colour, **options):
    ImageDraw.Draw(image).text(place, text, colour, ImageFont.load_default(size), **options)


def graded(image, random):
    curves = [255 * (np.arange(256) / 255) ** random.uniform(0.6, 1.5) for _ in range(3)]
    return ImageEnhance.Color(image.point(np.concatenate(curves).astype(int).tolist())).enhance(1.4)


def scanned(image, random):
    sepia = ImageOps.colorize(image.convert("L"), (40, 25, 10), (250, 235, 205))
    page = ImageOps.expand(sepia, max(image.size) // 16, "white")
    page = page.rotate(random.uniform(-3, 3), Image.Resampling.BICUBIC, fillcolor="white")
    return Image.fromarray(np.uint8(np.clip(page + random.normal(0, 4, (*page.size[::-1], 1)), 0, 255)))


def screenshot(image, size, width, top, random):
    """The picture among an app's text and buttons. Only the text's place is the same every time."""
    screen = Image.new("RGB", size, (246, 246, 248))
    draw = ImageDraw.Draw(screen)
    draw.rectangle((0, 0, size[0], 130), (40, 70, 140))
    write(screen, (30, 40), "9:41   Photos   Albums   Shared   Search", 48, "white")
    for n in range(6):
        draw.rounded_rectangle(
            (40 + 170 * n, size[1] - 150, 170 + 170 * n, size[1] - 40), 25, (40 * n, 90, 160)
        )
        write(screen, (60 + 170 * n, size[1] - 125), WORDS[n], 44, "white")
    for y in range(170, size[1] - 220, 64):
        write(screen, (30, y), words(random, size[0] // 130), 40, "black")
    shown = ImageOps.contain(image, (width, width))
    screen.paste(shown, ((size[0] - shown.width) // 2, top))
    return screen


def on_a_phone(image, random):
    return screenshot(image, (1080, 1920), 1080, 400, random)


def in_an_app(image, random):
    return screenshot(ImageOps.fit(image, (1080, 810)), (1080, 1920), 1080, 400, np.random.default_rng(0))


def credited(image, random):
    image, size = image.copy(), max(image.size) // 22
    place, text = (size // 2, image.height - 2 * size), "(c) Example Studio Photography 2021"
    write(image, place, text, size, "white", stroke_width=1 + size // 30, stroke_fill="black")
    return image


def watermarked(image, random):
    side = max(image.size)
    mark = Image.new("L", (2 * side, 2 * side))
    for row, column in np.ndindex(12, 5):
        write(mark, (side * (column + row % 2 / 2) * 0.42, side * row / 6), "stockphoto", side // 15, 110)
    mark = mark.rotate(30, Image.Resampling.BICUBIC).crop((side // 2, side // 2, 2 * side, 2 * side))
    return Image.composite(Image.new("RGB", image.size, "white"), image, mark.crop((0, 0, *image.size)))


def captioned(image, random):
    image, size = image.copy(), image.width // 12
    style = {"anchor": "mm", "stroke_width": 1 + size // 14, "stroke_fill": "black"}
    write(image, (image.width / 2, 0.8 * size), "WHEN YOU FINALLY", size, "white", **style)
    write(image, (image.width / 2, image.height - 0.8 * size), "FIND THE ORIGINAL", size, "white", **style)
    return image


def badged(image, random):
    """A logo, of any size and slant, anywhere."""
    logo = Image.new("RGBA", (200, 120))
    ImageDraw.Draw(logo).rounded_rectangle((0, 0, 199, 119), 20, "navy", "white", 5)
    write(logo, (100, 60), "Daily\nNews 24", 42, "gold", anchor="mm", align="center")
    logo = resized(logo, max(image.size) * random.uniform(0.2, 0.3))
    logo = logo.rotate(random.uniform(-20, 20), Image.Resampling.BICUBIC, expand=True)
    image = image.copy()
    image.paste(logo, tuple(random.integers(np.subtract(image.size, logo.size)).tolist()), logo)
    return image


def plotted(image, random):
    """Other curves or dots on the same axes."""
    from matplotlib.figure import Figure

    figure, file = Figure((6.4, 4.8), 100), io.BytesIO()
    axes = figure.subplots()
    for name in ("control", "treated"):
        walk = np.cumsum(random.normal(0, 0.5, 60))
        axes.plot(np.linspace(0, 100, 60), walk, random.choice(["-", "-", "o"]), label=name)
    axes.set(
        xlim=(0, 100), ylim=(-10, 10), xlabel="Time (minutes)", ylabel="Response", title="Daily readings"
    )
    axes.legend(loc="upper left")
    axes.grid(random.random() < 0.5)
    figure.savefig(file)
    return Image.open(file).convert("RGB")


def typeset(image, random):
    """Another page of the same manual."""
    page = Image.new("RGB", (850, 1100), "white")
    write(page, (80, 40), "The Reference Manual, second edition", 26, "black")
    for y in range(120, 1020, 30):
        write(page, (80, y), words(random, random.integers(9, 14)), 20, "black")
    return page


COPIES = {
    "Identical": lambda image, random: image,
    "JPEG quality 15": lambda image, random: saved(image, 15),
    "160 pixels": lambda image, random: saved(resized(image, 160)),
    "Squashed": lambda image, random: saved(image.resize((image.width, image.height * 2 // 3))),
    "Colour-graded": lambda image, random: saved(graded(image, random)),
    "Half crop": lambda image, random: saved(cropped(image, random, 0.5)),
    "Border": lambda image, random: saved(ImageOps.expand(image, max(image.size) // 8, "black")),
    "Sepia scan": lambda image, random: saved(scanned(image, random)),
    "Phone screenshot": on_a_phone,
    "Watermark": lambda image, random: saved(watermarked(image, random)),
    "Meme caption": lambda image, random: saved(captioned(image, random)),
    "96 pixels": lambda image, random: saved(resized(image, 96)),
    "Mirror image": lambda image, random: saved(ImageOps.mirror(image)),
    "Desktop screenshot": lambda image, random: screenshot(image, (2560, 1440), 512, 500, random),
    "Turned by any angle": lambda image, random: image.rotate(random.uniform(0, 360), Image.BICUBIC, True),
}
FAMILIES = {
    "A credit line": credited,
    "A tiled watermark": watermarked,
    "A meme caption": captioned,
    "An app's frame": in_an_app,
    "Plot axes": plotted,
    "A font": typeset,
    "A logo": badged,
}
