from collections.abc import Sequence
from typing import Any

from django import forms

from apps.agentfiles.names import visible
from apps.overlays.targets import classify
from apps.overlays.writing import DEFAULT_TRIGGER, MOST_CHARACTERS, MOST_TITLE_CHARACTERS


class LessonForm(forms.Form):
    text = forms.CharField(
        label="Lesson",
        strip=False,
        widget=forms.Textarea({"rows": 6, "autofocus": True, "maxlength": MOST_CHARACTERS}),
        help_text="Say what the agent should do next time. It is stored in your own words.",
    )
    title = forms.CharField(
        required=False,
        max_length=MOST_TITLE_CHARACTERS,
        help_text="Left empty, it is the lesson's first words.",
    )
    trigger = forms.CharField(
        required=False, max_length=MOST_TITLE_CHARACTERS, initial=DEFAULT_TRIGGER, help_text="What led to it."
    )

    def __init__(self, paths: Sequence[str], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = [(visible(path), _label(path)) for path in paths]
        self.fields = {"overlay": forms.ChoiceField(label="Applies to", choices=choices), **self.fields}


def _label(path: str) -> str:
    scope, name = classify(path)
    if scope == "project":
        return "The whole project"
    return f"{scope.removesuffix('s').title()}: {visible(name.removesuffix('.md'))}"
