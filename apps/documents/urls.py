from django.urls import path

from apps.documents.views import document, listing, settings

app_name = "documents"
urlpatterns = [
    path("", listing.index, name="index"),
    path("indexing/", listing.indexing, name="indexing"),
    path("edit/", listing.edit_many, name="edit-many"),
    path("backfill/", listing.backfill, name="backfill"),
    path("file/", document.detail, name="document"),
    path("new/", document.new, name="new"),
    path("settings/", settings.edit, name="settings"),
]
