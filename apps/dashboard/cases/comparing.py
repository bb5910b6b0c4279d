from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from apps.core.pages import actor
from apps.dashboard.cases import no_skill
from apps.repos.pages import repository_or_404
from apps.targets.pages import selected_target


@require_POST
def against_no_skill(request: HttpRequest, slug: str) -> HttpResponse:
    selected = selected_target(request, repository_or_404(slug))
    selected.trust_what_was_shown(request)
    return redirect(no_skill.start(selected.repository, selected.config, selected.name, by=actor(request)))
