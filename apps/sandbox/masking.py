"""Keeps secrets out of text, and out of a stream."""

from collections.abc import Collection, Iterable, Iterator

SHORTEST_SECRET = 8  # masking "1" or "true" would only garble the output


def mask(text: str, secrets: Collection[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "[masked]")
    return text


def masked_stream(chunks: Iterable[bytes], secrets: Collection[str]) -> Iterator[bytes]:
    """Passes each chunk on at once, but for an ending that may be the start of a secret."""
    held = ""
    for chunk in chunks:
        text = mask(held + chunk.decode("latin-1"), secrets)  # Latin-1 keeps every byte as it is
        cut = min((_unfinished_from(text, secret) for secret in secrets), default=len(text))
        held = text[cut:]
        if cut:
            yield text[:cut].encode("latin-1")
    if held:
        yield held.encode("latin-1")


def _unfinished_from(text: str, secret: str) -> int:
    start = text.find(secret[:1], max(0, len(text) - len(secret) + 1))
    while start >= 0 and not secret.startswith(text[start:]):
        start = text.find(secret[:1], start + 1)
    return start if start >= 0 else len(text)
