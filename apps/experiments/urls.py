from django.urls import path

from apps.experiments.views import runs, setup, starting, trials

app_name = "experiments"
urlpatterns = [
    path("", starting.index, name="index"),
    path("setup/", setup.setup, name="setup"),
    path("runs/<int:pk>/", runs.detail, name="run"),
    path("runs/<int:pk>/resume/", runs.resume, name="resume"),
    path("runs/<int:pk>/final/", trials.final, name="final"),
    path("runs/<int:pk>/<int:experiment_pk>/", trials.experiment, name="experiment"),
    path("ledger/<str:ledger_id>/<str:commit>/", trials.from_ledger, name="from-ledger"),
]
