"""`overgraft hook`. An agent waits for it on every event, so it loads the standard library only."""
