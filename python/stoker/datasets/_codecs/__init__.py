"""Pictures and sound, to and from the files that a column stores."""
