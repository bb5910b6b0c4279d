"""A small project whose history holds tasks. Node's own runner tests it, so nothing is downloaded."""

import json
import shutil

from tests.needs import missing
from tests.repositories import Checkout

HEAD = "const assert = require('node:assert');\nconst { test } = require('node:test');\n"


def feature(name, value=1, *, expected=None):
    """A module, and a test of it that fails without it."""
    check = f"assert.equal(require('../lib/{name}.js').{name}(), {value if expected is None else expected})"
    return {
        f"lib/{name}.js": f"exports.{name} = () => {value};\n",
        f"test/{name}.test.js": f"{HEAD}test('{name} works', () => {check});\ntest('steady', () => {{}});\n",
    }


def shop(root, *features):
    if shutil.which("node") is None:
        missing("Node is not installed")
    package = json.dumps({"name": "shop", "version": "1.0.0", "scripts": {"test": "node --test"}})
    checkout = Checkout.create(
        root, {"package.json": package, "AGENTS.md": "Be brief.\n", **feature("start")}
    )
    for name in features:
        checkout.commit(feature(name), f"Add {name}")
    return checkout
