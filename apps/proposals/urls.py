from django.urls import path

from apps.jobs.views import index

app_name = "proposals"
urlpatterns = [path("inbox/", index, name="inbox")]
