from django.urls import path

from apps.experiments.views import measuring, runs, setup, starting, trials

app_name = "experiments"
urlpatterns = [
    path("", starting.index, name="index"),
    path("setup/", setup.setup, name="setup"),
    path("measure/", measuring.measure, name="measure"),
    path("likely-cost/", starting.likely_cost, name="likely-cost"),
    path("runs/<int:pk>/", runs.detail, name="run"),
    path("runs/<int:pk>/resume/", runs.resume, name="resume"),
    path("runs/<int:pk>/report/", runs.report, name="report"),
    path("runs/<int:pk>/tree/", trials.tree, name="tree"),
    path("runs/<int:pk>/heat-map/", trials.heat_map, name="heat-map"),
    path("runs/<int:pk>/compare/", trials.pair, name="pair"),
    path("runs/<int:pk>/final/", trials.final, name="final"),
    path("runs/<int:pk>/<int:experiment_pk>/", trials.experiment, name="experiment"),
    path("ledger/<str:ledger_id>/<str:commit>/", trials.from_ledger, name="from-ledger"),
]
