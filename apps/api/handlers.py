from apps.api.webhooks import deliveries
from apps.jobs import schedule
from apps.jobs.runner import handles

schedule.every(2, deliveries.announce_ended_runs)
schedule.every(2, deliveries.queue_due)
handles(deliveries.KIND)(deliveries.attempt)
