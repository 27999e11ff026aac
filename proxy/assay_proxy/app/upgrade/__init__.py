"""SIGUSR2: runs the installed version of Assay in this very process, with the sockets left open.

`trial` proves that it can start. `saving` stops the ports and writes down their state, `handover`
carries that across the `exec`, and `resuming` builds the ports up again from it.
"""
