import os
from pathlib import Path

import pytest


def missing(reason):
    """Skips for want of a program or a download, except in CI, which must provide it."""
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide this: {reason}")
    pytest.skip(reason)


def shared(relative):
    """Other people's data, kept in a folder beside the checkout and never in it."""
    path = Path(__file__).parents[2] / "shared" / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is not beside this checkout")
    return path
