"""Diagnosis of live miners, on a budget of its own."""
