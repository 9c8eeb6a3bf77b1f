"""Saved data sets, which are replaced only when whole."""
