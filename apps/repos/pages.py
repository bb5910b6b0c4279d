from django.shortcuts import get_object_or_404

from apps.repos.models import Repository


def repository_or_404(slug: str) -> Repository:
    """Routes below a repository name it `slug`, which also selects it in the sidebar."""
    return get_object_or_404(Repository.objects.registered(), slug=slug)
