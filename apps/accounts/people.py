"""Adding and changing accounts, for the pages and the commands alike."""

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import transaction

from apps.accounts import audit, throttle, tokens
from apps.accounts.models import ApiToken
from apps.accounts.roles import Role, assign, role_of
from apps.core.errors import InputError
from apps.core.text import storable


def find(name: str) -> User:
    person = User.objects.filter(username=User.normalize_username(storable(name))).first()
    if person is None:
        raise InputError(f"Nobody is called {name}. `overgraft user list` shows who there is.")
    return person


@transaction.atomic
def add(name: str, role: Role, password: str, by: str) -> User:
    person = User(username=User.normalize_username(storable(name)))
    if User.objects.filter(username__iexact=person.username).exists():
        raise InputError(f"There is already an account called {name}.")
    try:
        person.clean_fields(exclude=["password"])
    except ValidationError:
        raise InputError("A name has 1 to 150 letters, digits and the signs @ . + - _") from None
    assign(person, role)
    _give_password(person, password)
    person.save()
    audit.record("person added", by, f"{person.username}, as {role}")
    return person


@transaction.atomic
def set_role(person: User, role: Role, by: str) -> None:
    if (before := role_of(person)) == role:
        return
    _keep_an_admin_besides(person)
    assign(person, role)
    person.save(update_fields=["is_superuser", "is_staff"])
    audit.record("role changed", by, f"{person.username}, from {before} to {role}")


@transaction.atomic
def set_active(person: User, active: bool, by: str) -> None:
    """Either change ends the person's sessions and tokens, so that no old way in comes back with them."""
    if person.is_active == active:
        return
    _keep_an_admin_besides(person)
    person.is_active = active
    person.save(update_fields=["is_active"])
    audit.record("person activated" if active else "person deactivated", by, person.username)
    _sign_out_everywhere(person)
    for token in ApiToken.objects.filter(owner=person):
        tokens.revoke(token, by)


@transaction.atomic
def set_password(person: User, password: str, by: str) -> None:
    """Django then ends the person's sessions."""
    _give_password(person, password)
    person.save(update_fields=["password"])
    throttle.forgive(person.username)
    audit.record("password set", by, person.username)


def _sign_out_everywhere(person: User) -> None:
    # A session names its owner only inside its signed data.
    for session in Session.objects.all():
        if session.get_decoded().get(SESSION_KEY) == str(person.pk):
            session.delete()


def _give_password(person: User, password: str) -> None:
    if storable(password) != password:
        raise InputError("The password holds a character that cannot be typed on the sign-in page.")
    try:
        validate_password(password, person)
    except ValidationError as error:
        raise InputError(" ".join(error.messages)) from None
    person.set_password(password)


def _keep_an_admin_besides(person: User) -> None:
    # Locked, so that two admins cannot demote each other at the same moment.
    admins = User.objects.select_for_update().filter(is_superuser=True, is_active=True).order_by("pk")
    if list(admins) == [person]:
        raise InputError(f"{person.username} is the only admin. Make someone else an admin first.")
