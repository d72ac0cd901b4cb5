"""The package that the application runs on."""

from importlib import import_module
from types import ModuleType

from refimpl._common.checks import checked_choice

_PACKAGES = {"fast": "fastimpl", "reference": "refimpl"}


def package_of(backend: str) -> ModuleType:
    """`fastimpl` for "fast" and `refimpl` for "reference". They export the same functions."""
    return import_module(_PACKAGES[checked_choice(backend, "backend", _PACKAGES)])
