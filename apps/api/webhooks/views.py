from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts.access import admin_only
from apps.accounts.once import SecretPage
from apps.api.models import Delivery, Webhook
from apps.api.webhooks import services
from apps.core.errors import InputError
from apps.core.pages import actor, paged

PER_PAGE = 20


class WebhookForm(forms.Form):
    url = forms.CharField(
        label="Address", max_length=2000, widget=forms.URLInput({"placeholder": "https://example.com/hook"})
    )


@admin_only
@never_cache
def index(request: HttpRequest) -> HttpResponse:
    form, secret = WebhookForm(request.POST if request.method == "POST" else None), ""
    if form.is_valid():
        try:
            secret = services.add(form.cleaned_data["url"], actor(request)).secret
            form = WebhookForm()
        except InputError as error:
            form.add_error("url", str(error))
    page = paged(request, Delivery.objects.select_related("repository"), PER_PAGE)
    context = {"form": form, "secret": secret, "webhooks": Webhook.objects.all(), "page": page}
    response = render(request, "api/webhooks.html", context)
    return SecretPage(response, afterwards=request.path) if secret else response


@admin_only
@require_POST
def ping(request: HttpRequest, pk: int) -> HttpResponse:
    messages.success(request, services.ping(get_object_or_404(Webhook, pk=pk)))
    return redirect("webhooks:index")


@admin_only
@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    services.remove(get_object_or_404(Webhook, pk=pk), actor(request))
    return redirect("webhooks:index")
