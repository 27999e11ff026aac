"""Which rigs and pools are in trouble. It looks at a daemon from outside, every few seconds."""
