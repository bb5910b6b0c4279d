"""The evidence, other than a steady score, on which a component may go."""

from collections.abc import Mapping, Sequence

from apps.experiments.rules.exercise import Exercise, Ground, copies_for
from apps.repos.objects import Blob
from apps.shed.rules.components import Component, readable, removal


class Grounds:
    """`files` are the editable ones and the other instructions. `flagged` is what the inventory found."""

    def __init__(
        self, exercise: Exercise, files: Mapping[str, Blob], flagged: Mapping[Component, Ground]
    ) -> None:
        self._exercise, self._files, self._flagged = exercise, files, flagged
        self._texts = _texts(files)

    def of(self, component: Component, going: Sequence[Component]) -> Ground | None:
        """`going` are the other removals. A copy that goes with them is no copy."""
        if component in self._flagged:
            return self._flagged[component]
        changes = removal(self._files, [*going, component])
        unchanged = {path: text for path, text in self._texts.items() if path not in changes}
        remaining = {**unchanged, **_texts(changes)}
        original = self._texts.get(component.path, "")
        copies = copies_for(component.path, original, remaining)
        return self._exercise.ground(
            component.text, original=original, prohibits=component.prohibits, copies=copies
        )


def _texts(files: Mapping[str, Blob | None]) -> dict[str, str]:
    decoded = {path: readable(blob) for path, blob in files.items() if blob}
    return {path: saved.text for path, saved in decoded.items() if saved}
