"""Hook events, from the agent's settings to the database."""
