from django.urls import include, path

from apps.proposals import views

app_name = "proposals"
proposal = [
    path("", views.detail, name="proposal"),
    path("approve/", views.approve, name="approve"),
    path("reject/", views.reject, name="reject"),
    path("undo/", views.undo, name="undo"),
    path("push/", views.push, name="push"),
]
urlpatterns = [
    path("inbox/", views.index, name="inbox"),
    path("r/<slug:slug>/proposals/<int:pk>/", include(proposal)),
]
