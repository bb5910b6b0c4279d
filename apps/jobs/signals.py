from django.dispatch import Signal

# Sent in the job's own thread, just before its handler is called.
job_started = Signal()
