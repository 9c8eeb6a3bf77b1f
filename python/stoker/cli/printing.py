"""Users' text on a terminal."""

from stoker._support.text import plain as plain
