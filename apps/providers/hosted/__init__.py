"""Models behind Anthropic's API or an OpenAI-compatible one."""
