"""Reading rows in the format that a data set has."""
