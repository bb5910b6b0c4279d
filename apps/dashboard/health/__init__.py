"""The health of a repository: its system, memory, skill and exploration metrics."""
