"""The miners' side: sockets, who may connect, and recordings."""
