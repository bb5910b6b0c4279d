from django.apps import AppConfig

from apps.core.navigation import Section, register


class CorrectionsConfig(AppConfig):
    name = "apps.corrections"

    def ready(self) -> None:
        from apps.corrections.views import doubts
        from apps.proposals import inbox

        register(Section(80, "Corrections", "corrections:topics"))
        inbox.register(inbox.Source(lambda: doubts.waiting().count(), doubts.inbox_items))
