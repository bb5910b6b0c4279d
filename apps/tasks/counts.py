"""How many tasks are mined. The command reads these before Django starts."""

USUAL_COUNT, MOST_TASKS = 30, 500
