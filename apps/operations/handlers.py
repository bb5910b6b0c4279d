import socket

from django.utils import timezone

from apps.jobs import schedule
from apps.operations.models import Scheduler


def record_pulse() -> None:
    Scheduler.objects.update_or_create(host=socket.gethostname(), defaults={"seen_at": timezone.now()})


schedule.every(10, record_pulse)
