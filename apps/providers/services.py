"""Storing, testing and removing keys. No message quotes what was typed, since any field may hold a key."""

import re

from django.db import transaction
from django.views.decorators.debug import sensitive_variables

from apps.accounts import audit
from apps.core.encryption import encrypt
from apps.core.errors import InputError, WorkError
from apps.providers.clouds import is_web_address
from apps.providers.model import ModelSpec
from apps.providers.models import StoredKey
from apps.providers.registry import check_key

NAME = re.compile(r"[A-Z_][A-Z0-9_]{0,99}")
LONGEST_KEY, LONGEST_ADDRESS = 10_000, 2000


@sensitive_variables()
@transaction.atomic
def store(name: str, value: str, address: str, by: str) -> StoredKey:
    """Replaces any key of that name."""
    name, value, address = name.strip(), value.strip(), address.strip()
    if not NAME.fullmatch(name):
        raise InputError("A key's name is that of its variable, in capitals, such as ANTHROPIC_API_KEY.")
    if not value or len(value) > LONGEST_KEY:
        raise InputError(f"A key has from 1 to {LONGEST_KEY:,} characters.")
    if not (value.isascii() and value.isprintable()) or " " in value:
        raise InputError("That holds characters that no key has. Copy the key again.")
    if address and (len(address) > LONGEST_ADDRESS or not is_web_address(address)):
        raise InputError("The address looks like https://gateway.example.com/v1, with no password in it.")
    if value == name or (address and value in address):
        raise InputError("The name and the address are shown to admins, so leave the key out of them.")
    fields = {"encrypted_value": encrypt(value), "address": address, "stored_by": by}
    key, is_new = StoredKey.objects.update_or_create(name=name, defaults=fields)
    audit.record("key stored" if is_new else "key replaced", by, name)
    return key


@transaction.atomic
def remove(key: StoredKey, by: str) -> None:
    audit.record("key removed", by, key.name)
    key.delete()


@sensitive_variables()
def try_out(key: StoredKey, by: str) -> str:
    """Asks the key's own address for its list of models, which costs nothing. Raises WorkError."""
    if key.problem:
        raise WorkError(key.problem)
    if not key.test_address:
        raise WorkError(f"{key} has no address to be tested at. Enter it again with one.")
    audit.record("key tested", by, f"{key} at {key.test_address}")
    api = "anthropic" if key.name.startswith("ANTHROPIC_") else "openai"
    if not check_key(ModelSpec(f"{api}:any", key.address or None, key.name), key.value):
        raise WorkError(f"{key.test_address} answers, but lists no models, so {key} could not be tested.")
    return f"{key.test_address} accepted {key}."
