from django.urls import path

from apps.experiments.views import measuring, review, runs, setup, starting, trials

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
    path("runs/<int:pk>/trials/", review.run_trials, name="trials"),
    path("runs/<int:pk>/<int:experiment_pk>/", trials.experiment, name="experiment"),
    path("ledger/<str:ledger_id>/<str:commit>/", trials.from_ledger, name="from-ledger"),
    path("trials/", review.case_trials, name="case-trials"),
    path("trials/<int:pk>/", review.trial, name="trial"),
    path("trials/<int:pk>/beside/<int:other_pk>/", review.side_by_side, name="side-by-side"),
    path("trials/<int:pk>/comment/", review.comment, name="comment"),
    path("trials/<int:pk>/download/", review.download, {"kind": "trial"}, name="trial-download"),
    path("trials/<int:pk>/steps/<int:number>/", review.step, {"kind": "trial"}),
    path("trials/<int:pk>/files/<int:number>/", review.file, {"kind": "trial"}),
    path("comments/<int:pk>/withdraw/", review.withdraw, name="withdraw-comment"),
    path("crashes/<int:pk>/", review.crash, name="crash"),
    path("crashes/<int:pk>/download/", review.download, {"kind": "crash"}, name="crash-download"),
    path("crashes/<int:pk>/steps/<int:number>/", review.step, {"kind": "crash"}),
    path("crashes/<int:pk>/files/<int:number>/", review.file, {"kind": "crash"}),
]
