from django.db import models

from apps.core.encryption import WrongKeyError, decrypt
from apps.providers.clouds import MAKER_URLS
from apps.providers.keys import key_in_environment

MAKERS_KEYS = {"ANTHROPIC_API_KEY": MAKER_URLS["anthropic"], "OPENAI_API_KEY": MAKER_URLS["openai"]}


class StoredKey(models.Model):
    """A key that an admin entered. It stands in for the environment variable of the same name."""

    name = models.CharField(max_length=100, unique=True)
    encrypted_value = models.TextField()  # not hashed, since it has to be sent whole
    # It is set only together with the value, so that nobody can have a key tested at an address of their own.
    address = models.TextField(blank=True)
    stored_by = models.CharField(max_length=150)
    stored_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name

    @property
    def value(self) -> str:
        return decrypt(self.encrypted_value)

    @property
    def test_address(self) -> str:
        """Empty when there is nowhere to test it."""
        return self.address or MAKERS_KEYS.get(self.name, "")

    @property
    def is_overridden(self) -> bool:
        return bool(key_in_environment(self.name))

    @property
    def problem(self) -> str:
        """Why it cannot be used; empty when it can."""
        try:
            decrypt(self.encrypted_value)
        except WrongKeyError as error:
            return f"This key cannot be read. {error} Or enter it again."
        return ""
