"""Recognises a request that has the provider search or fetch the web, which no sandbox could stop."""

import json
import re

# The types of Anthropic's and OpenAI's tools, and the keys of Gemini's.
TOOL = re.compile(r"web_?(?:search|fetch)|mcp|google_?search|url_?context|enterprise_?web", re.IGNORECASE)
OPTIONS = ("web_search_options", "mcp_servers")


def asks_for_the_web(body: bytes) -> bool:
    """A tool that the program runs itself has no such type, whatever its name."""
    try:
        request = json.loads(body)
    except (ValueError, RecursionError):
        return False
    if not isinstance(request, dict):
        return False
    if any(request.get(name) not in (None, []) for name in OPTIONS):
        return True
    tools = request.get("tools")
    return isinstance(tools, list) and any(
        TOOL.match(str(word))
        for tool in tools
        if isinstance(tool, dict)
        for word in (tool.get("type"), *tool)
    )
