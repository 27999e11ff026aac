"""The algorithms whose hash is a chain of primitives."""

from assay_kernels.algorithms.chains import chain, shuffled_chain
from assay_kernels.algorithms.record import Algorithm, Step
from assay_kernels.layouts import CoinbaseHash


def _quark_after(first: str, second: str, keccak: str = "keccak512") -> list[Step]:
    return [
        *(first, second, ("skein512", "groestl512")),
        *("groestl512", "jh512", ("bmw512", "blake512")),
        *(keccak, "skein512", ("jh512", keccak)),
    ]


_QUBIT = ("luffa512", "cubehash512", "shavite512", "simd512", "echo512")
_X11 = ("blake512", "bmw512", "groestl512", "skein512", "jh512", "keccak512", *_QUBIT)
_X13 = (*_X11, "hamsi512", "fugue512")
_X15 = (*_X13, "shabal512", "whirlpool")
_X16 = (*_X15[:3], "jh512", "keccak512", "skein512", *_X15[6:], "sha512")
_AFTER_TIGER = ("keccak512", "luffa512", "sha512")
_LYRA2REV2 = ("blake256", "keccak256", "cubehash256", "lyra2", "skein256", "cubehash256", "bmw256")

RECORDS = (
    Algorithm(
        "quark",
        chain("the Quark chain", _quark_after("blake512", "bmw512")),
        "ae69759081f8ffa2913284f985c25eab7af8aaa39670419b03ac68afb3c75ece",
        family="quark",
        aliases=("quarkcoin",),
        lookalikes=(
            chain(
                "the Quark chain with SHA-3 padding in Keccak",
                _quark_after("blake512", "bmw512", "sha3_512"),
                label="quark-sha3",
            ),
        ),
    ),
    Algorithm(
        "animecoin",
        chain("the Animecoin chain", _quark_after("bmw512", "blake512")),
        "17263b57e6e2bb93b78027c88b8cc02d5296c278c7dc9f8a6d3b1d55a7824a21",
        family="quark",
        aliases=("anime",),
        lookalikes=(
            chain(
                "the Animecoin chain with SHA-3 padding in Keccak",
                _quark_after("bmw512", "blake512", "sha3_512"),
                label="animecoin-sha3",
            ),
        ),
    ),
    Algorithm(
        "x11",
        chain("the X11 chain", _X11),
        "412e767aa9a39ee210ea9ce424de4ff5ee35e61a8c27506bc2365ff7d4e3ecce",
        family="x11",
    ),
    Algorithm(
        "x13",
        chain("the X13 chain", _X13),
        "44e39c878aa74badd072b531b2fdf181051431053f486fc36435b347e3986dac",
        family="x11",
    ),
    Algorithm(
        "x15",
        chain("the X15 chain", _X15),
        "3f6a85ad072244e1a7a045cc98541e96e446b4888a6b9d41c95035701489558d",
        family="x11",
    ),
    Algorithm(
        "x17",
        chain("the X17 chain", (*_X15, "sha512", "haval256_5")),
        "356809810d6297274297fd2027d25dc07724dc9de325d4248595cf388be9d646",
        family="x11",
    ),
    Algorithm(
        "x16r",
        shuffled_chain("the X16R chain", [(name,) for name in _X16]),
        "f8c4a73b0f1c5f0c39db569e9250dff51a8ba1410d7c6e741d739a534fc32177",
        multiplier=256,
        family="x11",
    ),
    Algorithm(
        "x16rv2",
        shuffled_chain(
            "the X16Rv2 chain",
            [("tiger", name) if name in _AFTER_TIGER else (name,) for name in _X16],
        ),
        "f5940c4f24a935758416bc6cb41b9d60f419151a173e878eb5029273f59f7925",
        multiplier=256,
        family="x11",
    ),
    Algorithm(
        "qubit",
        chain("the Qubit chain", _QUBIT),
        "5f445fc9277a5af9e10c6d580bcec9e801a241e75e9734ce2acd3143db177c15",
        family="x11",
    ),
    Algorithm(
        "nist5",
        chain("the NIST5 chain", ("blake512", "groestl512", "jh512", "keccak512", "skein512")),
        "613f61e8346b89ae0429f1d49108b588f3ad050de7f0ad13589bf75840e6e3d3",
        family="x11",
    ),
    Algorithm(
        "groestl",
        chain("double Groestl-512", ("groestl512", "groestl512")),
        "e273974c11312120ced9b3f366ac07f991fc79c87325309de3a28926c48e9165",
        coinbase_hash=CoinbaseHash.SHA256,
        multiplier=256,
        family="groestl",
    ),
    Algorithm(
        "myr-gr",
        chain("Groestl-512 and then SHA-256", ("groestl512", "sha256")),
        "f28596c452bcec2325350f94e909ef885404430394681803ac167499fd717416",
        aliases=("myriad",),
        family="groestl",
    ),
    Algorithm(
        "lyra2rev2",
        chain("the Lyra2REv2 chain", _LYRA2REV2),
        "2246faafca15a01a35c81a3f801fe8338942565bdb75a505517372aa0c7afdd0",
        multiplier=256,
        aliases=("lyra2v2",),
    ),
)
