"""The HTTP token that the daemon makes for itself, where it needs one and has been given none."""

import secrets
from pathlib import Path

from assay_kernels.files import write_atomically
from assay_proxy.config.settings import Secret


def path_in(data_dir: Path) -> Path:
    return data_dir / "http-token"


def stored(data_dir: Path) -> Secret | None:
    """Raises `OSError` if it is there, and cannot be read."""
    try:
        text = path_in(data_dir).read_text("utf-8-sig", "replace").strip()
    except FileNotFoundError:
        return None
    return Secret(text) if text else None


def new() -> Secret:
    return Secret(secrets.token_hex(32))


def stored_or_new(data_dir: Path) -> Secret:
    """Raises `OSError`."""
    if (token := stored(data_dir)) is None:
        token = new()
        write_atomically(path_in(data_dir), f"{token.reveal}\n".encode(), mode=0o600)
    return token
