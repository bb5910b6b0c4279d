from django.urls import path

from apps.ledger import views

app_name = "ledger"
urlpatterns = [
    path("", views.index, name="index"),
    path("export.<slug:kind>", views.download, name="export"),
]
