"""The example image that `ia.quokka` gives, with its labels."""
