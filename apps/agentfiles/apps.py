from django.apps import AppConfig

from apps.core.navigation import Section, register


class AgentfilesConfig(AppConfig):
    name = "apps.agentfiles"

    def ready(self) -> None:
        register(Section(30, "Skills", "agentfiles:index"))
