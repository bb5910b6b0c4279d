from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from apps.accounts import views
from apps.accounts.access import self_service

app_name = "accounts"
urlpatterns = [
    path("sign-in/", LoginView.as_view(template_name="accounts/sign_in.html"), name="sign-in"),
    path("sign-in/link/", views.link, name="link"),
    path("sign-out/", self_service(LogoutView.as_view()), name="sign-out"),
    path("password/", views.password, name="password"),
    path("people/", views.people, name="people"),
    path("people/<int:pk>/active/", views.set_active, name="set-active"),
]
