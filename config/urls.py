from django.urls import include, path

urlpatterns = [
    path("", include("apps.dashboard.urls")),
    path("", include("apps.accounts.urls")),
    path("", include("apps.proposals.urls")),
    path("jobs/", include("apps.jobs.urls")),
    path("r/<slug:slug>/", include("apps.experiments.urls")),
    path("r/<slug:slug>/ledger/", include("apps.ledger.urls")),
]
