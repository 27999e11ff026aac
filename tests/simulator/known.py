"""Faults that the simulator finds and Assay still has. Delete a line when its fault is mended."""

from collections import namedtuple

Known = namedtuple("Known", "fault kinds features")
"""A breach of one of these kinds is put down to the fault if the seed has all the features."""

# What a rig suffers when its route's connection keeps breaking.
_OUTAGE = ("refused share", "lost share", "dropped rig", "idle rig", "refused login", "no recovery")

KNOWN = (
    Known("one name breaks a shared connection", _OUTAGE, ["misnamed rig", "worker names"]),
    Known("one name breaks a shared connection", _OUTAGE, ["misnamed rig", "wallets"]),
    Known("slow names hold up other pools", _OUTAGE, ["slow names"]),
    Known("bad shares hold up a slow hash", ["slow answer"], ["bad shares", "slow"]),
    Known("connected names are not limited", ["too many names"], []),
    Known("a backup narrows everyone's mask", ["narrowed mask"], ["narrow backup"]),
    Known("accounts share a connection", ["wrong account"], ["wallets"]),
    Known("a route inherits the farm's password", ["leaked secret"], ["user in upstream"]),
    Known("a reload checks only the first login", ["wrong pool"], ["parted logins"]),
    Known("a hidden route is allowed", ["wrong pool", *_OUTAGE], ["hidden route"]),
    Known("a dropped customer mines for the farm", ["wrong pool"], ["dropped customer"]),
    Known("a mistyped login mines for the farm", ["wrong pool"], ["stranger"]),
    Known("a mistyped chain pays the operator", ["wrong payee"], ["mistyped chain"]),
    Known(
        "a split takes every rig", ["split took too much", "no recovery"], ["fee without rolling"]
    ),
    Known("a split feeds a pool that does not pay", ["unpaid split"], []),
    Known("rigs that cannot follow pay no fee", ["split took too little"], ["kaspa"]),
    Known("rigs that cannot follow pay no fee", ["split took too little"], ["decred"]),
    Known("rigs that cannot follow pay no fee", ["split took too little"], ["ethash"]),
    Known("a backup node is not given a block", ["lost block"], ["backups"]),
    Known("an upgrade drops a node's jobs", ["lost block", "lost merged block"], ["upgrades"]),
    Known("a merged node's restart closes a height", ["lost merged block"], ["outages"]),
    Known(
        "an upgrade drops the ledger's backlog",
        ["lost credit", "underpaid", "unlisted block", "wrong reward", "debt to no address"],
        ["upgrades", "full disk"],
    ),
    Known("solo miners are owed shared blocks", ["debt to a solo miner"], ["second port"]),
    Known("a login that is no address is owed coins", ["debt to no address"], ["no address"]),
)


def known_fault(breach, features):
    fitting = (it for it in KNOWN if breach.kind in it.kinds and features >= set(it.features))
    return next((it.fault for it in fitting), None)
