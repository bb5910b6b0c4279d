from urllib.parse import urlsplit

from django import forms

from apps.core.text import one_line
from apps.providers.registry import check_name


class FilterForm(forms.Form):
    text = forms.CharField(required=False, max_length=200)
    topic = forms.CharField(required=False)
    since = forms.DateField(required=False, error_messages={"invalid": "Write the date as YYYY-MM-DD."})
    dismissed = forms.BooleanField(required=False)


class EntryForm(forms.Form):
    topic = forms.CharField(
        max_length=200,
        help_text="Choose a topic that exists, or name a new one.",
        widget=forms.TextInput(attrs={"list": "topics", "autocomplete": "off"}),
    )
    summary = forms.CharField(max_length=500)

    def clean_summary(self) -> str:
        return one_line(self.cleaned_data["summary"])


class RefinerForm(forms.Form):
    name = forms.CharField(
        label="Model",
        max_length=300,
        required=False,
        help_text="anthropic:NAME, openai:NAME or local:ORG/NAME. Leave it empty to use no model.",
    )
    base_url = forms.CharField(
        label="Endpoint",
        max_length=500,
        required=False,
        help_text="For hosted models. The default is the provider's own.",
    )
    api_key_env = forms.RegexField(
        r"^[A-Za-z_][A-Za-z0-9_]*\Z",
        label="Key variable",
        max_length=100,
        required=False,
        strip=True,
        help_text="The server's variable that holds the key. The default is the provider's usual one.",
        error_messages={"invalid": "Give the variable's name, not the key itself."},
    )

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        try:
            if name:
                check_name(name)
        except ValueError as error:
            raise forms.ValidationError(f"This model cannot be used: {error}") from None
        return name

    def clean_base_url(self) -> str:
        url: str = self.cleaned_data["base_url"]
        try:
            parts = urlsplit(url)
        except ValueError as error:
            raise forms.ValidationError(f"This is not a URL: {error}.") from None
        if url and (parts.scheme not in ("http", "https") or not parts.hostname):
            raise forms.ValidationError("Give a URL that starts with http:// or https://.")
        if "@" in parts.netloc:
            raise forms.ValidationError("Leave the password out of the URL, and name a key variable.")
        return url
