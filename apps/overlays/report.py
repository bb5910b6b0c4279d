"""The listing as Markdown or JSON. Markdown may be rendered, so text from files goes in code spans."""

import re
from typing import Any

from apps.agentfiles.names import visible
from apps.core.text import counted
from apps.overlays.listing import STALE_DAYS, Listing, Overlay
from apps.overlays.targets import SCOPES

LABELS = dict(zip(SCOPES, ("Project", "agents/", "skills/", "Other"), strict=True))
ADD = 'run `/ievo:evo "<lesson text>"` or `overgraft lesson add`'
NOTHING = (
    "No iEvo overlays found in this project.",
    "",
    "`.ievo/evolution/` is empty (or doesn't exist).",
    "",
    f"To capture your first lesson, {ADD}. Either creates the folder and the overlay.",
)
FOOTER = (
    "",
    "---",
    "",
    f"To add an overlay → {ADD}.",
    "To remove an overlay → delete its file under `.ievo/evolution/`.",
    "To inspect an overlay → `cat .ievo/evolution/<scope>/<name>.md`, or `.ievo/evolution/project.md`.",
)
# Control codes, direction marks, tag letters and bytes that are not UTF-8. Joiners stay: emoji need them.
_HIDDEN = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff"
    "\U000e0000-\U000e007f]"
)


def code_span(value: str) -> str:
    value = _HIDDEN.sub(lambda match: visible(match[0]), re.sub(r"[\r\n]+", " ", value))
    fence = "`" * (max(map(len, re.findall("`+", value)), default=0) + 1)
    padding = " " if value.startswith("`") or value.endswith("`") else ""
    return f"{fence}{padding}{value}{padding}{fence}"


def as_markdown(listing: Listing) -> str:
    skipped = [line for cause in listing.skipped for line in ("", f"⚠ Not listed: {code_span(cause)}")]
    if not listing.overlays:
        return "\n".join([*NOTHING, *skipped])
    lines = [f"## iEvo Overlay Status ({counted(len(listing.overlays), 'overlay')} active)"]
    for scope, label in LABELS.items():
        rows = [_row(overlay) for overlay in listing.overlays if overlay.scope == scope]
        if scope != "other":
            lines += ["", f"### {label} ({counted(len(rows), 'overlay')})", *(rows or ["(none)"])]
        elif rows:
            lines += ["", f"### {label} ({counted(len(rows), 'file')} — unexpected paths)", *rows]
            lines += ["", "_iEvo reads none of these. Move each into a scope, or remove it._"]
    if listing.stale:
        advice = "check that each still applies, and delete what is superseded"
        lines += ["", f"⚠ {listing.stale} overlay(s) untouched in {STALE_DAYS}+ days — {advice}."]
    return "\n".join([*lines, *skipped, *FOOTER])


def as_json(listing: Listing) -> dict[str, Any]:
    overlays = [
        {
            "scope": overlay.scope,
            "name": overlay.name,
            "summary": overlay.summary,
            "modified": overlay.modified and overlay.modified.isoformat(),
            "stale": overlay.stale,
            "path": overlay.path,
            "lessons": [
                {"line": each.line, "date": each.moment and each.moment.isoformat(), "title": each.title}
                for each in overlay.lessons
            ],
            "problem": overlay.problem or None,
            "unloaded": overlay.unloaded or None,
        }
        for overlay in listing.overlays
    ]
    return {"total": len(overlays), "overlays": overlays, "skipped": list(listing.skipped)}


def _row(overlay: Overlay) -> str:
    summary = code_span(f'"{overlay.summary}"')
    row = f"- {code_span(overlay.name)} — {summary} (last modified: {overlay.modified or 'unknown'})"
    if overlay.scope == "other":
        row += " *(unexpected location)*"
    notes = []
    if re.search(r"[\t\r\n]", overlay.name):  # shown as blanks, so it could pass for another file
        notes.append(f"Its name holds a tab or a line break: {code_span(visible(overlay.name))}")
    if overlay.unloaded and overlay.scope != "other":
        notes.append(f"No agent loads it: {code_span(overlay.unloaded)}")
    if overlay.problem:
        notes.append(code_span(overlay.problem))
    return "\n  ⚠ ".join([row, *notes])
