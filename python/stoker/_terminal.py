"""Users' text on a terminal."""


def plain(text: object, keep: str = "\n") -> str:
    """Spells out control characters and undecodable bytes, so that a file's name cannot drive the terminal."""
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in str(text))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
