"""Users' text on a terminal."""

from stoker._text import plain as plain
