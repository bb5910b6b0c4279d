from django.urls import path

from apps.agentfiles import views

app_name = "agentfiles"
urlpatterns = [
    path("", views.index, name="index"),
    path("file/", views.detail, name="file"),
]
