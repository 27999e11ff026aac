"""SIGUSR2: runs the installed version of Assay in this very process, with the sockets left open.

`trial` proves that it can start. `freezing` brings the ports to rest, and `saving` writes them down
in the types of `state`. `handover` carries that across the `exec`, and `resuming` builds the ports
up again from it.
"""
