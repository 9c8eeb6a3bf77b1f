"""Where files lie: on this machine or at an address, under a name or a pattern; and the cache of their indexes."""
