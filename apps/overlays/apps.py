from django.apps import AppConfig

from apps.core.navigation import Section, register


class OverlaysConfig(AppConfig):
    name = "apps.overlays"

    def ready(self) -> None:
        register(Section(40, "Overlays", "overlays:index"))
