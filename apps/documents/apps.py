from django.apps import AppConfig

from apps.core.navigation import Section, register


class DocumentsConfig(AppConfig):
    name = "apps.documents"

    def ready(self) -> None:
        register(Section(50, "Documents", "documents:index"))
