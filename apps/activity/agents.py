"""The agent programs whose activity is read."""

CLAUDE, CODEX, COPILOT = "claude", "codex", "copilot"
AGENTS = {CLAUDE: "Claude Code", CODEX: "Codex", COPILOT: "Copilot CLI"}
