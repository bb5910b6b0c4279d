import os

import pytest


def missing(reason):
    """Skips for want of a program or a download, except in CI, which must provide it."""
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide this: {reason}")
    pytest.skip(reason)
