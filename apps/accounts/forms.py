import math
from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, UserCreationForm
from django.contrib.auth.models import User

from apps.accounts import throttle, tokens, visitors
from apps.accounts.roles import Role
from apps.core.text import counted

ROLE_LABELS = {
    Role.VIEWER: "Viewer: reads",
    Role.OPERATOR: "Operator: also starts runs, edits and approves",
    Role.ADMIN: "Admin: also trusts commands, and manages the server",
}


def role_field(roles: list[Role]) -> forms.TypedChoiceField:
    return forms.TypedChoiceField(
        choices=[(str(role), ROLE_LABELS[role]) for role in roles], coerce=Role.named
    )


class SignInForm(AuthenticationForm):
    seconds_to_wait = 0

    def clean(self) -> dict[str, Any]:
        name = self.cleaned_data.get("username")
        if not (self.request and name and self.cleaned_data.get("password")):
            return self.cleaned_data
        address = visitors.address_of(self.request)
        if wait := throttle.admit(name, address):
            self.seconds_to_wait = math.ceil(wait.total_seconds())
            minutes = counted(math.ceil(self.seconds_to_wait / 60), "minute")
            raise forms.ValidationError(f"Too many wrong passwords. Try again in {minutes}.")
        cleaned = super().clean()
        throttle.forgive(name, address)
        return cleaned


class PersonForm(UserCreationForm):  # type: ignore[type-arg]  # generic in the stubs only
    role = role_field(list(Role))

    field_order = ("username", "role", "password1", "password2")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].widget.attrs["autofocus"] = False  # it would scroll past the list


class RoleForm(forms.Form):
    role = role_field(list(Role))


class TokenForm(forms.Form):
    name = forms.CharField(
        max_length=tokens.LONGEST_NAME, help_text="What will use it. The audit log shows this name."
    )
    days = forms.IntegerField(
        label="Days until it expires",
        required=False,
        initial=90,
        min_value=1,
        max_value=tokens.MOST_DAYS,
        widget=forms.NumberInput({"placeholder": "never"}),
    )

    def __init__(self, owner: User, *args: Any) -> None:
        super().__init__(*args)
        self.fields["role"] = role_field(tokens.roles_for(owner))
        self.order_fields(["name", "role"])


class FolderForm(forms.Form):
    path = forms.RegexField(
        r"^[/~]",
        label="Folder on this server",
        strip=True,
        error_messages={"invalid": "Give the full path, starting with / or ~."},
        widget=forms.TextInput({"placeholder": "/srv/repositories"}),
    )
