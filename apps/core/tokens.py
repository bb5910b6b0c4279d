import hashlib


def token_digest(token: str) -> str:
    """What the database keeps in a token's place. Tokens are long and random, so they need no salt."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
