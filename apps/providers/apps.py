from django.apps import AppConfig
from django.core.signals import request_finished, request_started

from apps.jobs.signals import job_started
from apps.providers import keys


class ProvidersConfig(AppConfig):
    name = "apps.providers"

    def ready(self) -> None:
        job_started.connect(keys.read_stored_keys)
        request_started.connect(keys.request_started)
        request_finished.connect(keys.request_finished)
