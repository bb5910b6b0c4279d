from django.apps import AppConfig

from apps.core.navigation import Section, register


class DashboardConfig(AppConfig):
    name = "apps.dashboard"

    def ready(self) -> None:
        register(Section(0, "Overview", "repository"))
        register(Section(90, "Health", "repository-health"))
        register(Section(100, "Settings", "repository-settings"))
