from django.apps import AppConfig

from apps.core import navigation


class LedgerConfig(AppConfig):
    name = "apps.ledger"

    def ready(self) -> None:
        navigation.register(navigation.Section(20, "Ledger", "ledger:index"))
