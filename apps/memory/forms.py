from django import forms

from apps.corrections.forms import RefinerForm

TRIGGERS = ("turns", "tool_calls", "hours", "at_end", "auto_apply")


def _interval(label: str, help_text: str) -> forms.IntegerField:
    return forms.IntegerField(
        label=label, min_value=0, max_value=100_000, help_text=f"{help_text} Zero turns it off."
    )


class SettingsForm(RefinerForm):
    turns = _interval("User turns between memory reviews", "Counted from hook events.")
    tool_calls = _interval("Tool calls between skill reviews", "Counted from hook events.")
    hours = _interval("Hours between scheduled reviews", "Counted from the last automatic memory review.")
    at_end = forms.BooleanField(label="Review when a conversation ends", required=False)
    auto_apply = forms.BooleanField(
        label="Apply suggested curation at once",
        required=False,
        help_text="It can still be undone. Optional parts and patches to skills always wait for you.",
    )
    field_order = TRIGGERS
