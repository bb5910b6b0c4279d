from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_POST

from apps.accounts import links
from apps.accounts.access import admin_only, self_service
from apps.core.errors import InputError


class PersonForm(UserCreationForm):  # type: ignore[type-arg]  # generic in the stubs only
    is_superuser = forms.BooleanField(label="Admin: may add and deactivate people", required=False)

    class Meta:
        model = User
        fields = ("username", "is_superuser")

    field_order = ("username", "password1", "password2", "is_superuser")


@login_not_required
@require_GET
def link(request: HttpRequest) -> HttpResponse:
    admin = links.redeem(request.GET.get("token", ""))
    if admin:
        login(request, admin)
    elif not request.user.is_authenticated:
        messages.error(
            request, "That link was used already or has expired. `overgraft link` prints a new one."
        )
        return redirect("accounts:sign-in")
    return redirect(settings.LOGIN_REDIRECT_URL)


@self_service
def password(request: HttpRequest) -> HttpResponse:
    user = get_object_or_404(User, pk=request.user.pk)
    # The first admin arrives by link and has no old password to give.
    form_class = PasswordChangeForm if user.has_usable_password() else SetPasswordForm
    form = form_class(user, request.POST if request.method == "POST" else None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is set.")
        return redirect("home")
    return render(request, "accounts/password.html", {"form": form})


@admin_only
def people(request: HttpRequest) -> HttpResponse:
    form = PersonForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        messages.success(request, f"{form.save().username} can now sign in.")
        return redirect("accounts:people")
    return render(request, "accounts/people.html", {"form": form, "people": User.objects.order_by("pk")})


@admin_only
@require_POST
def set_active(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk)
    if person == request.user:
        raise InputError("You cannot deactivate yourself.")
    person.is_active = request.POST.get("active") == "yes"
    person.save(update_fields=["is_active"])
    return redirect("accounts:people")


def _require_admin(request: HttpRequest) -> None:
    if not request.user.is_superuser:
        raise PermissionDenied("Only an admin can manage people.")
