import gc

from django.apps import AppConfig


class CoreConfig(AppConfig):
    name = "apps.core"

    def ready(self) -> None:
        # Lists and imports make many thousands of short-lived rows, and by default 700 start a collection.
        gc.set_threshold(50_000, 10, 10)
