"""Hook and permission settings, which a pattern in `editable` cannot open up."""

from pathspec import GitIgnoreSpec

GUARDS = [
    *("**/.claude/settings*.json", "**/.claude/hooks/", "**/hooks/hooks.json", ".mcp.json"),
    *("**/.codex/config.toml", "**/.codex/hooks*", "**/.codex/rules/"),
    *("**/.github/hooks/", "**/.github/copilot/settings*.json", "**/.github/workflows/"),
    *("**/.cursor/hooks*", "**/.cursor/cli.json", "**/.cursor/mcp.json", "**/.vscode/settings.json"),
    *("**/.gemini/settings.json", "**/.gemini/hooks/", "**/.gemini/policies/"),
    *("opencode.json", "opencode.jsonc", "**/.opencode/plugin*/"),
    *(".githooks/", ".husky/", ".pre-commit-config.yaml", ".gitattributes", ".gitmodules"),
]

_guards = GitIgnoreSpec.from_lines(GUARDS)


def is_guard(path: str) -> bool:
    return _guards.match_file(path.lower())
