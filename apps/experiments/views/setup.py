"""The set-up page, for a repository that has no overgraft.yaml."""

from pathlib import Path
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.core.errors import InputError
from apps.core.text import unix_newlines
from apps.experiments import starter
from apps.experiments.cases.reading import SIZE_LIMIT
from apps.experiments.config.schema import CONFIG_PATH
from apps.experiments.proposers.examples import DEFAULT_TEMPLATE
from apps.repos.pages import repository_or_404

SAMPLE = "input,expected\nMy parcel is late,delivery\nI was charged twice,billing"


class SetupForm(forms.Form):
    file = forms.ChoiceField(label="File to improve")
    goal = forms.CharField(required=False, max_length=1000, help_text="One sentence on what better means.")
    existing = forms.ChoiceField(label="Cases in the repository", required=False)
    pasted = forms.CharField(
        label="Paste cases",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 6, "class": "code", "placeholder": SAMPLE, "spellcheck": "false"}),
        help_text="CSV, spreadsheet cells, JSON lines, JSON or YAML: each an input and an expected answer.",
    )
    upload = forms.FileField(label="Or upload them", required=False)
    template = forms.CharField(
        label="What the model is asked",
        initial=DEFAULT_TEMPLATE,
        widget=forms.Textarea({"rows": 2, "class": "code"}),
        help_text="It follows the file's text. {input} stands for each case's input.",
    )
    model = forms.CharField(
        initial=starter.EMBEDDED_MODEL,
        help_text="This one runs here with no key. For a hosted model, write openai:NAME.",
    )
    base_url = forms.CharField(label="Base URL", required=False, help_text="For an OpenAI-compatible server.")

    def __init__(self, root: Path, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.files_found, cases = starter.improvable_files(root), starter.usable_cases_files(root)
        self._offer("file", [(path, path) for path in self.files_found])
        if cases:
            self._offer("existing", [*((path, path) for path in cases), ("", "None of these")])
            self.fields["existing"].help_text = "Used unless you paste or upload cases below."
        else:
            del self.fields["existing"]

    def _offer(self, name: str, choices: list[tuple[str, str]]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices, field.initial = choices, choices and choices[0][0]

    @property
    def choices(self) -> starter.Choices:
        data = self.cleaned_data
        cases: starter.Upload | str | None = data.get("existing")
        if data["upload"] and data["pasted"].strip():
            raise InputError("Paste the cases or upload them, not both.")
        if data["upload"]:
            if data["upload"].size > SIZE_LIMIT:
                raise InputError(
                    f"the file is larger than the limit of {SIZE_LIMIT:,} bytes.", data["upload"].name
                )
            cases = starter.Upload(data["upload"].read(), data["upload"].name)
        elif data["pasted"].strip():
            cases = starter.Upload(unix_newlines(data["pasted"]).encode())
        if not cases:
            raise InputError("Paste or upload some cases. They are what a change is measured on.")
        template = unix_newlines(data["template"])
        return starter.Choices(data["file"], cases, data["goal"], data["model"], data["base_url"], template)


def setup(request: HttpRequest, slug: str) -> HttpResponse:
    repository = repository_or_404(slug)
    if (repository.root / CONFIG_PATH).exists():
        return redirect("experiments:index", slug)
    form = SetupForm(repository.root, *((request.POST, request.FILES) if request.method == "POST" else ()))
    if form.is_valid():
        try:
            with repository.lock():
                written = starter.write_config(repository.root, form.choices)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"Wrote {' and '.join(written)}. Commit them when you like.")
            return redirect("experiments:index", slug)
    return render(request, "experiments/setup.html", {"repository": repository, "form": form})
