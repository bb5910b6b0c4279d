from django.apps import AppConfig

from apps.core.navigation import Section, register


class ShedConfig(AppConfig):
    name = "apps.shed"

    def ready(self) -> None:
        from apps.experiments.kinds import KINDS, RunKind
        from apps.proposals import inbox
        from apps.shed.models import PROPOSAL_SOURCE
        from apps.shed.views.runs import as_ticked, evidence

        KINDS["shed"] = RunKind("Shed", "apps.shed.engine.program.shed", "shed:run", resumable=True)
        register(Section(87, "Shed", "shed:index"))
        inbox.panels[PROPOSAL_SOURCE] = evidence
        inbox.choosers[PROPOSAL_SOURCE] = as_ticked
