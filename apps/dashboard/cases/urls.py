from django.urls import path

from apps.dashboard.cases import drafts, editing, listing, no_skill

app_name = "cases"
urlpatterns = [
    path("", listing.index, name="index"),
    path("add/", editing.add, name="add"),
    path("edit/", editing.edit, name="edit"),
    path("remove/", editing.remove, name="remove"),
    path("compare/", no_skill.against_no_skill, name="compare"),
    path("draft/", drafts.start, name="draft"),
    path("drafts/", drafts.decide, name="decide"),
    path("drafts/progress/", drafts.progress, name="progress"),
]
