"""From a correction to a regression case."""
