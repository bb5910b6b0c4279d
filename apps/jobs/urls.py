from django.urls import path

from apps.jobs import views

app_name = "jobs"
urlpatterns = [
    path("", views.index, name="index"),
    path("<int:pk>/", views.detail, name="job"),
    path("<int:pk>/stop/", views.stop, name="stop"),
]
