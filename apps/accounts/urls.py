from django.contrib.auth.views import LogoutView
from django.urls import path

from apps.accounts.access import self_service
from apps.accounts.views import audit_log, own, roster, signing_in

app_name = "accounts"
urlpatterns = [
    path("sign-in/", signing_in.SignInView.as_view(), name="sign-in"),
    path("sign-in/link/", signing_in.link, name="link"),
    path("sign-out/", self_service(LogoutView.as_view()), name="sign-out"),
    path("password/", own.password, name="password"),
    path("tokens/", own.api_tokens, name="tokens"),
    path("tokens/<int:pk>/revoke/", own.revoke_token, name="revoke-token"),
    path("people/", roster.index, name="people"),
    path("people/<int:pk>/", roster.detail, name="person"),
    path("people/<int:pk>/role/", roster.set_role, name="set-role"),
    path("people/<int:pk>/active/", roster.set_active, name="set-active"),
    path("audit/", audit_log.index, name="audit"),
]
