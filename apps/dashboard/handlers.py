from apps.dashboard.cases import drafting
from apps.jobs.runner import handles

handles(drafting.DRAFTING)(drafting.draft)
