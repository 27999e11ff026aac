"""The algorithms whose hash fills a table in memory and then walks it."""

from assay_kernels.algorithms.record import Algorithm, HashFunction

RECORDS = (
    Algorithm(
        "scrypt",
        HashFunction("scrypt", description="scrypt", microseconds=400),
        "bc540a1a801df96e493005c71e010e2d387607fbf0fec416fd3c2645aa1ba9d2",
        multiplier=65536,
        family="scrypt",
    ),
)
