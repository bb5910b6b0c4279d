from django.apps import AppConfig

from apps.core import navigation


class VettingConfig(AppConfig):
    name = "apps.vetting"

    def ready(self) -> None:
        from apps.proposals import inbox
        from apps.vetting.waiting import SOURCE

        navigation.register(navigation.Section(60, "Vetting", "vetting:index"))
        inbox.register(SOURCE)
