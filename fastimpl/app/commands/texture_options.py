"""The options that choose features and a classifier, which several commands share."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from typing import Annotated, Any, TypeVar

import typer

from fastimpl.app.commands.options import ChannelOption, PlaneOption

Number = TypeVar("Number", int, float)

FeatureName = StrEnum("FeatureName", ["auto", "bif", "obif"])
ClassifierName = StrEnum("ClassifierName", ["ridge", "nnc", "nmc", "src", "crc", "lrc", "innc"])
Scaling = StrEnum("Scaling", ["full", "shrink"])
Pooling = StrEnum("Pooling", ["none", "pyramid", "regions"])


def numbers_in(text: str, kind: Callable[[str], Number], option: str) -> tuple[Number, ...]:
    try:
        return tuple(map(kind, text.split(",")))
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a list such as 1,2,4", param_hint=option) from None


def _option(kind: Any, text: str, *names: str, metavar: str | None = None) -> Any:
    return Annotated[kind | None, typer.Option(*names, help=text, metavar=metavar)]


_OPTIONS = {
    "features": _option(FeatureName, "Our default, or the paper's BIF or oBIF columns.  [default: auto]"),
    "scales": _option(str, "Sigmas of a column, in pixels.  [default: 1,2,4,8; obif 1,4]", metavar="LIST"),
    "orientations": _option(int, "The n of obif.  [default: 4]"),
    "scaling": _option(
        Scaling, "Coarse scales by larger filters, or by shrinking the image.  [default: full]"
    ),
    "leak": _option(float, "Brightness in the Laplacian; the paper's filters have 0.008.  [default: 0]"),
    "pooling": _option(Pooling, "A spatial pyramid or a bag of regions, for bif and obif.  [default: none]"),
    "levels": _option(str, "Cells along a side.  [default: pyramid 1,2,4; regions 1,2,3]", metavar="LIST"),
    "classifier": _option(ClassifierName, "[default: ridge for auto; lrc for regions; else src]"),
    "regularisation": _option(float, "Lambda of src, crc, lrc or innc.  [default: the paper's]"),
    "lda": _option(bool, "Project by LDA before classifying.", "--lda/--no-lda"),
    "wta_hashes": _option(int, "Classify this many WTA codes in place of the vectors."),
    "wta_window": _option(int, "Values that each WTA code compares.  [default: 4]"),
    "channel": ChannelOption,
    "plane": PlaneOption,
}


def with_texture_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show the options in place of the command's parameter `options`, which gets them as a dict.

    A command may declare one of them itself, and then gets that one as usual.
    """
    own = [one for one in inspect.signature(command).parameters.values() if one.name != "options"]
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _OPTIONS.items()
        if name not in command.__annotations__
    ]

    @wraps(command)
    def expanded(**arguments: Any) -> None:
        options = {one.name: arguments.pop(one.name) for one in shared}
        for name, kind in (("scales", float), ("levels", int)):
            if options[name] is not None:
                options[name] = numbers_in(options[name], kind, f"--{name}")
        values = {
            name: value.value if isinstance(value, StrEnum) else value for name, value in options.items()
        }
        command(**arguments, options=values)

    expanded.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    expanded.__annotations__ = {one.name: one.annotation for one in (*own, *shared)}
    return expanded
