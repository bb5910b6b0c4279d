from django.urls import path

from apps.memory import views

app_name = "memory"
urlpatterns = [
    path("", views.review, name="index"),
    path("start/", views.start, name="start"),
    path("progress/", views.progress, name="progress"),
    path("stores/", views.stores, name="stores"),
    path("reviews/", views.history, name="history"),
    path("reviews/<int:pk>/", views.review, name="review"),
    path("proposals/<int:pk>/", views.decide, name="decide"),
    path("patches/", views.patches, name="patches"),
    path("rejections/", views.rejections, name="rejections"),
    path("settings/", views.settings, name="settings"),
]
