"""The repository and target that a request is about."""

from dataclasses import dataclass
from urllib.parse import urlencode

from django.http import HttpRequest
from django.urls import reverse

from apps.core.pages import actor
from apps.experiments.config.loading import Config, load_config
from apps.experiments.config.requests import trust_requests
from apps.experiments.config.schema import Target
from apps.repos import trust
from apps.repos.models import Repository
from apps.repos.pages import repository_or_404


@dataclass(frozen=True)
class Place:
    repository: Repository
    config: Config
    name: str

    @property
    def target(self) -> Target:
        return self.config.targets[self.name]

    @property
    def url(self) -> str:
        return reverse("cases:index", args=[self.repository.slug]) + self.query

    @property
    def query(self) -> str:
        return f"?{urlencode({'target': self.name})}"

    @property
    def untrusted(self) -> list[str]:
        return trust.missing(self.repository, trust_requests(self.config.targets.values()))

    def trust_what_was_shown(self, request: HttpRequest) -> None:
        """If the repository asks for more by now, nothing is granted and the work will say so."""
        if (untrusted := self.untrusted) and request.POST.getlist("trusted") == untrusted:
            trust.grant(self.repository, trust_requests(self.config.targets.values()), actor(request))


def place_of(request: HttpRequest, slug: str) -> Place:
    repository = repository_or_404(slug)
    config = load_config(repository.root)
    return Place(repository, config, config.choose(request.GET.get("target", next(iter(config.targets)))))
