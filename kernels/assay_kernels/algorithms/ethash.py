"""The algorithms whose hash reads a dataset of gigabytes, which changes with each epoch."""

from assay_kernels.algorithms.record import Algorithm, HashFunction
from assay_kernels.epochs import EpochRule
from assay_kernels.layouts import DIGEST_SIZE
from assay_kernels.layouts import ETHASH as LAYOUT


def _function(kernel: str, description: str, microseconds: int) -> HashFunction:
    return HashFunction(
        kernel,
        description=description,
        microseconds=microseconds,
        header_size=LAYOUT.size,
        witness_size=DIGEST_SIZE,
        has_epochs=True,
    )


def _record(
    name: str, function: HashFunction, known_answer: str, epochs: EpochRule, multiplier: float = 1
) -> Algorithm:
    return Algorithm(
        name,
        function,
        known_answer,
        layout=LAYOUT,
        digest_order="big",
        multiplier=multiplier,
        family="ethash",
        epochs=epochs,
    )


ETHASH = _function("ethash", "Ethash", 2100)
KAWPOW = _function("kawpow", "KawPow", 4300)
_ETHASH_ANSWER = (
    "8366b96cf105937ac58ada28e7f0a98609d91598d8b0508c695cde32affc3162"
    "cf75d14b9cb464002a94a4f8c59b508fd577819850540b39ab99d0f43447fe69"
)
_KAWPOW_ANSWER = (
    "c2a6fbe77b6738306d3758479eb3d8a17b10ff1a7e777123222c8661c4212b90"
    "7298517d6d27eda31660e5d31c7b14f7cc9a8a472ef2befc8bcc2d4ff642fc00"
)

RECORDS = (
    _record("ethash", ETHASH, _ETHASH_ANSWER, EpochRule(30_000)),
    _record("etchash", ETHASH, _ETHASH_ANSWER, EpochRule(30_000, 11_700_000 // 30_000)),
    _record("kawpow", KAWPOW, _KAWPOW_ANSWER, EpochRule(7500), (0xFF << 216) / (0xFFFF << 208)),
)
