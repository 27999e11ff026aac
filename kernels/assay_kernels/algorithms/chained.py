"""The algorithms whose hash is a chain of primitives."""

from assay_kernels.algorithms.record import Algorithm, HashFunction

RECORDS = (
    Algorithm(
        "quark",
        HashFunction("quark", description="the Quark chain", microseconds=8),
        "ae69759081f8ffa2913284f985c25eab7af8aaa39670419b03ac68afb3c75ece",
        family="quark",
        aliases=("quarkcoin",),
        lookalikes=(
            HashFunction(
                "quark", 1, "the Quark chain with SHA-3 padding in Keccak", label="quark-sha3"
            ),
        ),
    ),
    Algorithm(
        "animecoin",
        HashFunction("animecoin", description="the Animecoin chain", microseconds=8),
        "17263b57e6e2bb93b78027c88b8cc02d5296c278c7dc9f8a6d3b1d55a7824a21",
        family="quark",
        aliases=("anime",),
        lookalikes=(
            HashFunction(
                "animecoin",
                1,
                "the Animecoin chain with SHA-3 padding in Keccak",
                label="animecoin-sha3",
            ),
        ),
    ),
)
