"""The algorithms whose hash is one function, or two, with a kernel of its own."""

from assay_kernels.algorithms.record import Algorithm, HashFunction
from assay_kernels.layouts import SIA, CoinbaseHash


def blake256(rounds: int) -> HashFunction:
    description = f"BLAKE-256 with {rounds} round{'s' * (rounds > 1)}"
    return HashFunction("blake256", rounds, description, label=f"blake256r{rounds}")


_ANY_BLAKE256 = tuple(blake256(rounds) for rounds in range(1, 17))

RECORDS = (
    Algorithm(
        "sha256d",
        HashFunction("sha256d", description="double SHA-256"),
        "852c98044fb00507122ff63bda7b529566348fc204f72b00dff1afd7b40501e4",
        aliases=("sha256", "bitcoin"),
        family="sha2",
    ),
    Algorithm(
        "blakecoin",
        blake256(8),
        "9fec6acc5a18cff70add910dbe789b0d39a6ca3456aca5ee56f2282d1a8ac664",
        coinbase_hash=CoinbaseHash.SHA256,
        aliases=("blake256r8",),
        lookalikes=_ANY_BLAKE256,
        family="blake",
    ),
    Algorithm(
        "vanilla",
        blake256(8),
        "9fec6acc5a18cff70add910dbe789b0d39a6ca3456aca5ee56f2282d1a8ac664",
        aliases=("blake256r8vnl",),
        lookalikes=_ANY_BLAKE256,
        family="blake",
    ),
    Algorithm(
        "blake",
        blake256(14),
        "0e0825862e20f04262ceac23bd1ed7b954ec1a27eb8a25f9a9dd694f9db5b831",
        aliases=("blake256r14",),
        lookalikes=_ANY_BLAKE256,
        family="blake",
    ),
    Algorithm(
        "whirlpoolx",
        HashFunction("whirlpoolx", description="folded Whirlpool"),
        "e6770a62b184b88ee68f5a8aec959a7fe79e2d2e411aff037d70bdd6aa673c23",
        lookalikes=(
            HashFunction("whirlpoolx", 1, "Whirlpool without the fold", label="whirlpool"),
            HashFunction("whirlpoolx", 2, "Whirlpool-T without the fold", label="whirlpool-t"),
        ),
    ),
    Algorithm(
        "sia",
        HashFunction("blake2b", description="BLAKE2b-256"),
        "066de1009daca2b8390a9dc734bce547ac4e3cc4531645bb8b9cbc0070941d88",
        coinbase_hash=CoinbaseHash.SIA_LEAF,
        layout=SIA,
        digest_order="big",
    ),
    Algorithm(
        "sha256t",
        HashFunction("sha256t", description="triple SHA-256"),
        "aa473d6cefe87076165ea95a7789130c37a5209afcfef78bd1ae929dc8df4d55",
        family="sha2",
    ),
    Algorithm(
        "sha512256d",
        HashFunction("sha512256d", description="double SHA-512/256"),
        "855d4bced4c1fdc485ff6a25ab64d670a5b6aa9c9201b9a6860f78235286c80c",
        family="sha2",
    ),
    Algorithm(
        "blake2s",
        HashFunction("blake2s", description="BLAKE2s-256"),
        "aff3b75f3f581264d7661662b92f5ad37c1d32bd45ff81a4ed8adc9ef30dd989",
        family="blake",
    ),
    Algorithm(
        "keccak",
        HashFunction("keccak", description="Keccak-256"),
        "f0fe5c66fa31e6089ce5553a1bee59a71251a9801e1cbcd133353ce8079e085f",
        coinbase_hash=CoinbaseHash.SHA256,
        multiplier=128,
        family="keccak",
    ),
    Algorithm(
        "sha3d",
        HashFunction("sha3d", description="double SHA3-256"),
        "41d07b3288d1adac5dbf00672534523d02a22b4e82b38c4adaeaba547446bfec",
        coinbase_hash=CoinbaseHash.SHA3D,
        family="keccak",
    ),
    Algorithm(
        "skein",
        HashFunction("skein", description="SHA-256 of Skein-512", microseconds=2),
        "4de841423eddf5bd7faa05470262cfa33a74caa8081254e412091a657a96bbe8",
        family="skein",
    ),
)
