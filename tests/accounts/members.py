from django.test import Client

from apps.accounts import people, tokens
from apps.accounts.roles import Role

PASSWORD = "a long enough phrase"


def member(role, name=None):
    return people.add(name or role, Role.named(role), PASSWORD, "tester")


def browser_of(person):
    client = Client()
    client.force_login(person)
    return client


def program_of(person, role, name="ci"):
    """A client with a token and no cookie, held to the CSRF check as a real one is."""
    _, secret = tokens.issue(person, name, Role.named(role), None, "tester")
    return Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {secret}"})
