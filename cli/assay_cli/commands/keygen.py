"""`assay keygen`: the authority key of a Stratum V2 port."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from assay_cli.options import fail


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where the secret key goes.")],
) -> None:
    """Make an authority key for a Stratum V2 port, and print the public key that miners need."""
    from assay_stratum import key_text
    from assay_stratum.v2 import certificates

    secret = certificates.new_secret()
    try:
        with open(file, "x", opener=partial(os.open, mode=0o600)) as stream:
            print(key_text.secret_text(secret), file=stream, flush=True)
            os.fsync(stream.fileno())
    except FileExistsError:
        fail(f"{file} exists; miners that trust its key would refuse a new one")
    except OSError as error:
        fail(f"cannot write {file}: {error.strerror}")
    print(key_text.public_text(certificates.public_key(secret)))
