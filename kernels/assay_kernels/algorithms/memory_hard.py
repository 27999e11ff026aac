"""The algorithms whose hash fills a table in memory and then walks it."""

from assay_kernels.algorithms.record import Algorithm, HashFunction


def _yespower(
    name: str, variant: int, description: str, microseconds: int, known_answer: str
) -> Algorithm:
    """hashes/yespower.c has the parameters of each `variant`."""
    function = HashFunction(
        "yespower", variant, description, microseconds=microseconds, cpu_only=True
    )
    return Algorithm(name, function, known_answer, multiplier=65536, family="yespower")


RECORDS = (
    Algorithm(
        "scrypt",
        HashFunction("scrypt", description="scrypt", microseconds=400),
        "bc540a1a801df96e493005c71e010e2d387607fbf0fec416fd3c2645aa1ba9d2",
        multiplier=65536,
        family="scrypt",
    ),
    Algorithm(
        "neoscrypt",
        HashFunction("neoscrypt", description="NeoScrypt", microseconds=500),
        "7258961afb33fd12d00cacb8d63f4f4f52bb6917043865dd24a08f578853122d",
        multiplier=65536,
        family="scrypt",
    ),
    _yespower(
        "yescrypt",
        0,
        "yescrypt with N = 2048 and r = 8",
        1300,
        "ae955413ae874374e49bcce4d5476fde4903b10a1402377f8ed70adf5968d9f7",
    ),
    _yespower(
        "yespower",
        1,
        "yespower with N = 2048 and r = 32",
        4500,
        "925903a9c3c9e24f710d5b46e2a5efb72b0524d00aaa75af03bae616a1e5e389",
    ),
    _yespower(
        "yespowerr16",
        2,
        "yespower with N = 4096 and r = 16",
        4500,
        "814dc9c0afb1db4d527125bcc7f6352724b78d11c2ed2a0bb1bddf8d18cef083",
    ),
    _yespower(
        "yespowersugar",
        3,
        "yespower with Sugarchain's personalisation",
        4500,
        "ff438e2a4675a4d3f44d499aa953077aab87b91e4fb34dca0b1ded2f348f6be1",
    ),
    _yespower(
        "yespowertide",
        4,
        "yespower with N = 2048 and r = 8",
        1100,
        "66cdd2fa32fd05c3c2bc8fc44744956c1ab17a929615a4062b7d4cbcf6afca6c",
    ),
)
