"""Runs the public page in a process of its own, so that no traffic there can delay a share.

The page's process is given no secret. It asks the daemon one thing at a time: None for a snapshot,
or an address for that account. It ends when the daemon closes the channel.
"""
