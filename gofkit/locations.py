"""Where the shipped notebooks are."""

from pathlib import Path


def shipped_notebooks() -> Path:
    """The wheel's copy of `notebooks/`, or the checkout's own in an editable install."""
    package = Path(__file__).parent
    bundled = package / "bundled" / "notebooks"
    return bundled if bundled.is_dir() else package.parent / "notebooks"
