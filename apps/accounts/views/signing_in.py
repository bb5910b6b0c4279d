from http import HTTPStatus

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_GET

from apps.accounts import audit, links, visitors
from apps.accounts.forms import SignInForm
from apps.core.pages import actor


class SignInView(LoginView):
    form_class = SignInForm
    template_name = "accounts/sign_in.html"

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_valid(form)
        _record_arrival(self.request, "with a password")
        return response

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_invalid(form)
        if isinstance(form, SignInForm) and form.seconds_to_wait:
            response.status_code = HTTPStatus.TOO_MANY_REQUESTS
            response["Retry-After"] = form.seconds_to_wait
        return response


@login_not_required
@require_GET
def link(request: HttpRequest) -> HttpResponse:
    admin = links.redeem(request.GET.get("token", ""))
    if admin:
        login(request, admin)
        _record_arrival(request, "with a link")
    elif not request.user.is_authenticated:
        messages.error(
            request, "That link was used already or has expired. `overgraft link` prints a new one."
        )
        return redirect("accounts:sign-in")
    return redirect(settings.LOGIN_REDIRECT_URL)


def _record_arrival(request: HttpRequest, means: str) -> None:
    visitors.current.set(visitors.signed_in(request))
    audit.record("signed in", actor(request), means)
