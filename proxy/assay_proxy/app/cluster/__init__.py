"""`--workers N`: a supervisor, and its members, which are daemons that share their ports.

The code says member for such a process, since a worker is a name that miners log in with.
"""
