"""Faults on real processes. tests/faults/ places them at chosen steps, and the benchmark at random."""
