"""What becomes of a share: its verdict, and all that acts on verdicts."""
