from django.urls import URLPattern

app_name = "agentfiles"
urlpatterns: list[URLPattern] = []
