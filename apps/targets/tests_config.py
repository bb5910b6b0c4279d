"""The keys of `tests`: how the project is installed and tested."""

from apps.targets.section import Section
from apps.targets.values import Command, Text


class TestsConfig(Section):
    runner: Text
    install: Command = []
    command: Command = []
