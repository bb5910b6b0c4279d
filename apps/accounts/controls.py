"""Hides the buttons and links of a page that its reader's role could not use.

Each control's address is looked up in the routes, so no template needs to know about roles. This is a
courtesy: the middleware refuses the request in any case.
"""

import re
from functools import lru_cache
from html import unescape

from django.urls import Resolver404, resolve

from apps.accounts.access import access_to
from apps.accounts.roles import Role

# Templates escape `<` in text and quote every value, so a pattern is enough, and far quicker than a parser.
TAG = re.compile(r'<(/form|form|a|button|input|select|textarea)(?=[\s>])((?:"[^"]*"|[^">])*)>')
ATTRIBUTE = re.compile(r'([\w-]+)(?:="([^"]*)")?')


def withhold(html: str, role: Role, page: str) -> str:
    """Fields are disabled and not hidden, because their values are worth reading."""
    tags = [(found, dict(ATTRIBUTE.findall(found[2]))) for found in TAG.finditer(html)]
    forms = {attributes.get("id"): attributes for found, attributes in tags if found[1] == "form"}
    enclosing: dict[str, str] = {}
    pieces, copied = [], 0
    for found, attributes in tags:
        if found[1] in ("form", "/form"):
            enclosing = attributes
            continue
        form = forms.get(attributes["form"], {}) if "form" in attributes else enclosing
        method, address = _request_of(found[1], attributes, form)
        if address.startswith("#"):
            continue
        if role < _needed(method, re.split("[?#]", unescape(address))[0] or page):
            pieces += [html[copied : found.start()], _withheld(found, attributes)]
            copied = found.end()
    return "".join([*pieces, html[copied:]])


def _request_of(tag: str, attributes: dict[str, str], form: dict[str, str]) -> tuple[str, str]:
    if "hx-post" in attributes:
        return "POST", attributes["hx-post"]
    if tag == "a":
        return "GET", attributes.get("href", "")
    if "hx-post" in form:
        return "POST", form["hx-post"]
    method = attributes.get("formmethod", form.get("method", "get"))
    return method.upper(), attributes.get("formaction", form.get("action", ""))


def _withheld(found: re.Match[str], attributes: dict[str, str]) -> str:
    tag, rest = found.groups()
    if tag == "a" and "button" not in attributes.get("class", "").split():
        return '<a class="withheld">'  # its words may be part of a sentence
    is_button = tag in ("a", "button") or attributes.get("type") == "submit"
    return f"<{tag} {'hidden disabled' if is_button else 'disabled'}{rest}>"


@lru_cache(maxsize=4096)
def _needed(method: str, path: str) -> Role:
    try:
        access = access_to(resolve(path).func)
    except Resolver404:
        return Role.VIEWER
    return access.needed(method) if access else Role.VIEWER
