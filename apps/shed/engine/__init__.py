"""A shed run on the experiment engine."""
