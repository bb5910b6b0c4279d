import re
from dataclasses import dataclass

from django.urls import URLResolver, get_resolver

from apps.accounts.access import Access, access_to


@dataclass(frozen=True)
class Route:
    name: str
    pattern: str
    access: Access | None

    def url(self, slug="project", text="1"):
        url = re.sub(r"<(?:slug:)?slug>", slug, self.pattern)
        return re.sub(r"<[^>]+>", "1", re.sub(r"<(?:str|path):\w+>", lambda _: text, url))


def every_route(patterns=None, prefix="/", namespace=""):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        pattern = prefix + str(entry.pattern)
        if isinstance(entry, URLResolver):
            inner = f"{namespace}{entry.namespace}:" if entry.namespace else namespace
            yield from every_route(entry.url_patterns, pattern, inner)
        else:
            yield Route(f"{namespace}{entry.name}", pattern, access_to(entry.callback))
