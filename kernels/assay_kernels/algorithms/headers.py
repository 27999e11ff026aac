"""The algorithms of chains that send no coinbase, and whose whole header is hashed."""

from assay_kernels.algorithms.record import Algorithm, HashFunction
from assay_kernels.layouts import DECRED, KASPA, ZCASH

SOLUTION_FAULTS = (
    "",
    "wrong length prefix",
    "repeated index",
    "indices out of order",
    "no collision",
)
"""What Equihash's witness stands for. A solution with several faults has the first of them."""

_PERSONALISATIONS = {
    "ZcashPoW": "Zcash",
    "BgoldPoW": "Bitcoin Gold",
    "BitcoinZ": "BitcoinZ",
    "Safecoin": "Safecoin",
    "ZelProof": "Flux",
    "ZERO_PoW": "Zero",
}
"""Each with its coin, in the order in which hashes/equihash/solution.h numbers them."""

_BITCOIN_DIFFICULTY_ONE = 0xFFFF << 208

_EQUIHASH, *_OTHER_COINS_EQUIHASH = (
    HashFunction(
        "equihash",
        variant,
        f"Equihash 200,9 with {coin}'s personalisation",
        microseconds=30,
        label=f"equihash-{personalisation}",
        header_size=ZCASH.size,
        witness_size=1,
        can_scan=False,
    )
    for variant, (personalisation, coin) in enumerate(_PERSONALISATIONS.items())
)

RECORDS = (
    Algorithm(
        "kheavyhash",
        HashFunction("kheavyhash", description="kHeavyHash", microseconds=5),
        "c4279dad014315529ca12a5a46ced13bafec1b93beb2f53b90214b64c0c4865e",
        layout=KASPA,
        multiplier=2**224 / _BITCOIN_DIFFICULTY_ONE,
        aliases=("kaspa",),
    ),
    Algorithm(
        "blake3-decred",
        HashFunction("blake3_decred", description="BLAKE3", header_size=DECRED.size),
        "0147415f175cc3336f70466c43558133769c06815ddcaf30a55d11158efe90b9",
        layout=DECRED,
        multiplier=2**224 / _BITCOIN_DIFFICULTY_ONE,
        lookalikes=(
            HashFunction(
                "blake256_decred",
                description="BLAKE-256 with 14 rounds",
                label="blake256-decred",
                header_size=DECRED.size,
            ),
        ),
    ),
    Algorithm(
        "equihash",
        _EQUIHASH,
        "510a24587cfcacd5f4f862c0fc4fd9ba1ac488212afe28fe915deb06be44c8aa01",
        layout=ZCASH,
        multiplier=2**243 / _BITCOIN_DIFFICULTY_ONE,
        aliases=("zcash",),
        lookalikes=tuple(_OTHER_COINS_EQUIHASH),
    ),
)
