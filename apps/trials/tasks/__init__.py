"""Checks, grades and verifies the tasks that are mined from a repository's history."""
