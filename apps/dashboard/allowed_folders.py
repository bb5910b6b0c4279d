"""The page on which admins choose where repositories may be."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from apps.accounts import folders
from apps.accounts.access import admin_only
from apps.accounts.forms import FolderForm
from apps.core.errors import InputError
from apps.core.pages import actor
from apps.repos.models import Repository


@admin_only
def index(request: HttpRequest) -> HttpResponse:
    form = FolderForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            folders.allow(form.cleaned_data["path"], actor(request))
        except InputError as error:
            form.add_error("path", str(error))
        else:
            return redirect("folders")
    allowed = folders.listed()
    registered = Repository.objects.registered()
    outside = [each for each in registered if allowed and not folders.covers(allowed, each.path)]
    return render(request, "accounts/folders.html", {"form": form, "allowed": allowed, "outside": outside})


@admin_only
@require_POST
def remove(request: HttpRequest) -> HttpResponse:
    folders.disallow(request.POST.get("path", ""), actor(request))
    return redirect("folders")
