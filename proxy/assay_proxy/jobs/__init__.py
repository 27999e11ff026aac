"""The jobs that miners are given, and the division of their search space."""
