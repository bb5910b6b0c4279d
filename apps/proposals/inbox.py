def count() -> int:
    return 0
