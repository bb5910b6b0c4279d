from django.urls import path

from apps.shed.views import overview, runs

app_name = "shed"
urlpatterns = [
    path("", overview.index, name="index"),
    path("start/", overview.start, name="start"),
    path("monthly/", overview.switch_monthly, name="monthly"),
    path("<int:pk>/", runs.detail, name="run"),
    path("<int:pk>/propose/", runs.propose, name="propose"),
    path("proposals/<int:pk>/choose/", runs.choose, name="choose"),
]
