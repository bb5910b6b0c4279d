from typing import Any

from django import forms

from apps.core.errors import InputError
from apps.vetting.imports import MOST_JSON_BYTES, ImportedScan, read_sarif
from apps.vetting.notes.reading import MOST_BYTES, MOST_CHARACTERS, check_name, decode_notes

EXAMPLE = "Sandbox: ran in a container with no network\nRollback: delete the folder\nReviewer: who read it"


class VetForm(forms.Form):
    notes = forms.CharField(
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 10, "class": "code", "placeholder": EXAMPLE}),
        help_text=f"Prose, lists or tables, up to {MOST_CHARACTERS:,} characters. Leave secrets out.",
    )
    upload = forms.FileField(label="Or a file of notes", required=False)
    sarif = forms.FileField(
        label="Another scanner's results", required=False, help_text="SARIF 2.1.0, up to 10 MB."
    )

    def __init__(self, *args: Any, folders: list[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = [("", "None: analyse the notes alone"), *((folder, folder) for folder in folders)]
        self.fields["folder"] = forms.ChoiceField(label="Skill", required=False, choices=choices)
        self.order_fields(["folder"])

    def clean_upload(self) -> str:
        if not (upload := self.cleaned_data["upload"]):
            return ""
        try:
            check_name(upload.name)
            return decode_notes(upload.read(MOST_BYTES + 1), upload.name)
        except InputError as error:
            raise forms.ValidationError(str(error)) from None

    def clean_sarif(self) -> list[ImportedScan]:
        upload = self.cleaned_data["sarif"]
        try:
            return read_sarif(upload.read(MOST_JSON_BYTES + 1), upload.name) if upload else []
        except InputError as error:
            raise forms.ValidationError(str(error)) from None

    def clean(self) -> None:
        typed, uploaded = self.cleaned_data.get("notes", "").strip(), self.cleaned_data.get("upload")
        if typed and uploaded:
            self.add_error("upload", "Give the notes once: typed above, or as a file.")
        elif uploaded:
            self.cleaned_data["notes"] = uploaded
        elif not typed and not self.cleaned_data.get("folder") and not self.errors:
            self.add_error(None, "Pick a skill, or give notes to analyse.")
