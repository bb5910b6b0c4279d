from django.urls import URLPattern, include, path

from apps.accounts.access import by_token
from apps.api.root import api, not_found
from apps.api.webhooks import views

_routes, _app, _namespace = api.urls
_routes = [path("", not_found), *_routes, path("<path:rest>", not_found)]
for _route in _routes:
    assert isinstance(_route, URLPattern)
    by_token(_route.callback)

_webhooks = [
    path("", views.index, name="index"),
    path("<int:pk>/test/", views.ping, name="ping"),
    path("<int:pk>/remove/", views.remove, name="remove"),
]
urlpatterns = [
    path("api/v1/", include((_routes, _app), _namespace)),
    path("webhooks/", include((_webhooks, "webhooks"))),
]
