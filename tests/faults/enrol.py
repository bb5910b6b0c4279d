"""Registers and trusts repositories: python -m tests.faults.enrol URL PATH... Prints the ways in."""

import json
import sys

from overgraft.bootstrap import start_django


def main(url: str, *paths: str) -> None:
    start_django()
    from apps.accounts import links, tokens
    from apps.accounts.roles import Role
    from apps.repos import registry, trust
    from apps.targets.loading import load_config
    from apps.targets.trust_requests import trust_requests

    for path in paths:
        repository = registry.register_path(path, "owner")
        trust.grant(repository, trust_requests(list(load_config(repository.root).targets.values())), "owner")
    admin = links.redeem(links.issue(url).partition("token=")[2])
    assert admin
    _, token = tokens.issue(admin, "faults", Role.OPERATOR, None, "owner")
    print(json.dumps({"token": token, "link": links.issue(url)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
