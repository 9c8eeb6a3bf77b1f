"""Python runs this at the start of every child that has the tests' helpers on its path."""

import gc

# Importing torch and a trainer makes a million objects, and at the default rate of collections a third of that time
# goes into walking them.
gc.set_threshold(200_000)
