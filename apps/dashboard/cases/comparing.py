from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from apps.core.pages import actor
from apps.dashboard.cases import no_skill
from apps.repos.pages import repository_or_404
from apps.targets.pages import place_of


@require_POST
def against_no_skill(request: HttpRequest, slug: str) -> HttpResponse:
    place = place_of(request, repository_or_404(slug))
    place.trust_what_was_shown(request)
    return redirect(no_skill.start(place.repository, place.config, place.name, by=actor(request)))
