"""Optional dependencies."""

from importlib.util import find_spec

_MODULE_OF_EXTRA = {"plot": "matplotlib", "cluster": "distributed"}


def require_extra(extra: str) -> None:
    if find_spec(_MODULE_OF_EXTRA[extra]) is None:
        raise ImportError(
            f'this needs the extra "{extra}": run `pip install ".[{extra}]"` in the morphotex source folder'
        )
