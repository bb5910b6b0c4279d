"""The notes analyser: deterministic, read-only, and built on the standard library alone."""
