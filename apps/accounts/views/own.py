"""A person's own password and tokens."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts import people, tokens
from apps.accounts.access import self_service
from apps.accounts.forms import TokenForm
from apps.accounts.models import ApiToken
from apps.accounts.once import SecretPage
from apps.core.pages import actor, paged

PER_PAGE = 50


@self_service
def password(request: HttpRequest) -> HttpResponse:
    user = get_object_or_404(User, pk=request.user.pk)
    # The first admin arrives by link and has no old password to give.
    form_class = PasswordChangeForm if user.has_usable_password() else SetPasswordForm
    form = form_class(user, request.POST if request.method == "POST" else None)
    if form.is_valid():
        people.set_password(user, form.cleaned_data["new_password1"], actor(request))
        update_session_auth_hash(request, user)
        messages.success(request, "Your password is set.")
        return redirect("home")
    return render(request, "accounts/password.html", {"form": form})


@self_service
@never_cache
def api_tokens(request: HttpRequest) -> HttpResponse:
    owner, secret = get_object_or_404(User, pk=request.user.pk), ""
    form = TokenForm(owner, request.POST if request.method == "POST" else None)
    if form.is_valid():
        # Shown in this one response. A flash message would put it in the database.
        _, secret = tokens.issue(owner, by=actor(request), **form.cleaned_data)
        form = TokenForm(owner)
    page = paged(request, ApiToken.objects.filter(owner=owner).select_related("owner"), PER_PAGE)
    context = {"form": form, "secret": secret, "page": page, "server": request.build_absolute_uri("/")}
    response = render(request, "accounts/tokens.html", context)
    return SecretPage(response, afterwards=request.path) if secret else response


@self_service
@require_POST
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    revocable = ApiToken.objects.filter(**{} if request.user.is_superuser else {"owner": request.user})
    token = get_object_or_404(revocable, pk=pk)
    tokens.revoke(token, actor(request))
    messages.success(request, f"The token {token.name} is revoked.")
    if token.owner == request.user:
        return redirect("accounts:tokens")
    return redirect("accounts:person", token.owner_id)
