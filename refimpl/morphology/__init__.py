"""Component trees, filters, regions and pattern spectra (Bosilj et al. 2016)."""

__all__: list[str] = []
