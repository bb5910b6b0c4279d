from django.urls import path

from apps.overlays import views

app_name = "overlays"
urlpatterns = [
    path("", views.index, name="index"),
    path("overlay/", views.detail, name="overlay"),
    path("add/", views.add, name="add"),
    path("remove/", views.remove, name="remove"),
    path("connect/", views.connect, name="connect"),
]
