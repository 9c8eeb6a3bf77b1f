"""What makes one data set from another."""
