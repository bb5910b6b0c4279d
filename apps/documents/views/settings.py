from dataclasses import asdict

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.accounts import audit
from apps.accounts.access import admin_to_change
from apps.core.errors import InputError
from apps.core.pages import actor
from apps.documents.config import SETTINGS_FILE, load_settings, save_settings, settings_version
from apps.documents.forms import SettingsForm
from apps.repos.pages import repository_or_404


@admin_to_change
def edit(request: HttpRequest, slug: str) -> HttpResponse:
    repository = repository_or_404(slug)
    initial = {"version": settings_version(repository.root), **asdict(load_settings(repository.root))}
    form = SettingsForm(request.POST or None, initial=initial)
    if form.is_valid():
        try:
            with repository.lock():
                save_settings(repository.root, form.settings(), form.cleaned_data["version"])
        except InputError as error:
            form.add_error(None, str(error))
        else:
            audit.record(
                "settings changed", actor(request), f"Documents, in {SETTINGS_FILE}", repository=slug
            )
            messages.success(request, "Saved.")
            return redirect("documents:settings", slug)
    context = {"repository": repository, "form": form, "file": SETTINGS_FILE}
    return render(request, "documents/settings.html", context)
