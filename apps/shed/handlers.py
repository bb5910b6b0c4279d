from apps.jobs import schedule
from apps.jobs.runner import handles
from apps.shed import monthly

schedule.every(600, monthly.submit_due)
handles(monthly.KIND)(monthly.start_all)
