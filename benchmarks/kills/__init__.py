"""The faults of tests/faults/, placed at random."""
