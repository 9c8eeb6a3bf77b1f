"""What all parts share: checks of arguments, output files, progress, ranks and seeds."""
