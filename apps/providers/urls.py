from django.urls import path

from apps.providers import views

app_name = "keys"
urlpatterns = [
    path("", views.index, name="index"),
    path("<int:pk>/test/", views.try_out, name="test"),
    path("<int:pk>/remove/", views.remove, name="remove"),
]
