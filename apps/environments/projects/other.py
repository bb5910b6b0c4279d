"""A project in any other language. Its install command leaves what it needs in $OVERGRAFT_ENVIRONMENT."""

from pathlib import Path

from apps.environments.building import Build, Step
from apps.environments.projects.base import Access, Project
from apps.environments.recipe import Recipe, RunnerName, Words


class OtherProject(Project):
    needs_manifest = False

    def detect(self) -> None:
        return None

    def usual_install(self, runner: RunnerName) -> Words:
        return ()

    def facts(self) -> object:
        return None

    def install(self, build: Build, recipe: Recipe) -> None:
        if recipe.install:
            build.run(Step(recipe.install))

    def attach(self, folder: Path, checkout: Path) -> None:
        """The test command finds the environment by its variable, so the checkout needs nothing."""

    def access(self, folder: Path, checkout: Path) -> Access:
        return Access()
