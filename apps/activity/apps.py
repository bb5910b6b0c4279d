from django.apps import AppConfig

from apps.core.navigation import Section, register


class ActivityConfig(AppConfig):
    name = "apps.activity"

    def ready(self) -> None:
        register(Section(70, "Activity", "activity:live"))
