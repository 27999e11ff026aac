"""Verdicts on shares."""
