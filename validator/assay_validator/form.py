"""The checks that need no hash: a share's form, its ntime and its version bits."""

import struct
from binascii import unhexlify

from assay_kernels.layouts import Layout
from assay_stratum import Job, MalformedError, Submit, dialect_of
from assay_stratum.dialects.no_coinbase import NoCoinbase
from assay_stratum.errors import PrefixError
from assay_stratum.fields import hex_bytes, hex_number
from assay_stratum.job import field_hex
from assay_validator.shares import OpenJob, Reason, Rejection, Terms

UNKNOWN_JOB = Rejection(Reason.STALE, "job not found")


def read_row(submit: Submit, job: OpenJob | None, terms: Terms) -> tuple[bytes, Rejection | None]:
    """There is a row whenever the share can be hashed, since even a bad one may be a block."""
    if job is None:
        return b"", UNKNOWN_JOB
    if job.job.header:
        return _read_without_coinbase(submit, job, terms)
    try:
        row = _row_as_sent(submit, job, terms.extranonce1_hex)
    except MalformedError as error:
        return b"", Rejection(Reason.MALFORMED, str(error))
    if submit.version_bits is None and submit.ntime == job.ntime_hex:
        return row, None
    start, size = job.template.extranonce_size, len(job.ntime_hex) // 2
    ntime = int.from_bytes(row[-2 * size : -size], job.algorithm.layout.field_order)
    version, bits = job.job.version, 0
    if submit.version_bits is not None and job.version_hex:
        bits = int.from_bytes(row[start : start + 4])
        version = version & ~terms.version_mask | bits
        row = row[:start] + version.to_bytes(4) + row[start + 4 :]

    if not 0 <= (rolled := ntime - job.job.ntime) <= job.ntime_roll:
        return row, _bad_ntime(rolled, job)
    if bits & ~terms.version_mask or (version ^ job.job.version) & ~job.rollable:
        mask = terms.version_mask & job.rollable
        detail = f"version_bits {bits:08x} are outside the mask {mask:08x}"
        return row, Rejection(Reason.VERSION_BITS, detail)
    return row, None


def read_whole_version(
    job: OpenJob | None,
    extranonce1: bytes,
    extranonce2: bytes,
    version: int,
    ntime: int,
    nonce: int,
) -> tuple[bytes, Rejection | None]:
    """`read_row` for V2, where a share is numbers and no mask is agreed."""
    if job is None:
        return b"", UNKNOWN_JOB
    if len(extranonce2) != (size := job.template.extranonce_size - len(extranonce1)):
        detail = f"extranonce must be {size} bytes long, not {len(extranonce2)}"
        return b"", Rejection(Reason.MALFORMED, detail)
    row = extranonce1 + extranonce2 + struct.pack(">3I", version, ntime, nonce)
    return row, check_rolling(job, ntime, version)


def check_rolling(job: OpenJob, ntime: int, version: int) -> Rejection | None:
    if not 0 <= (rolled := ntime - job.job.ntime) <= job.ntime_roll:
        return _bad_ntime(rolled, job)
    if (bits := version ^ job.job.version) & ~job.rollable:
        detail = f"version bits {bits:08x} are outside the mask {job.rollable:08x}"
        return Rejection(Reason.VERSION_BITS, detail)
    return None


def _read_without_coinbase(
    submit: Submit, job: OpenJob, terms: Terms
) -> tuple[bytes, Rejection | None]:
    dialect, layout = dialect_of(job.algorithm), job.algorithm.layout
    assert isinstance(dialect, NoCoinbase)
    extranonce1, end = unhexlify(terms.extranonce1_hex), job.template.extranonce_size
    try:
        row = dialect.row_of(submit, job.job, extranonce1, end - len(extranonce1))
    except MalformedError as error:
        reason = Reason.NONCE_PREFIX if isinstance(error, PrefixError) else Reason.MALFORMED
        return b"", Rejection(reason, str(error))
    rolled = int.from_bytes(row[end : end + layout.time_size], layout.field_order) - job.job.ntime
    earliest = -job.ntime_roll if dialect.takes_earlier_time else 0
    if not earliest <= rolled <= job.ntime_roll:
        return row, _bad_ntime(rolled, job, earliest)
    return row, None


def _bad_ntime(rolled: int, job: OpenJob, earliest: int = 0) -> Rejection:
    detail = f"ntime is {rolled:+} s from the job's; {earliest} to {job.ntime_roll} is allowed"
    return Rejection(Reason.NTIME, detail)


def ntime_offset(submit: Submit, job: Job, layout: Layout) -> int:
    """Seconds from the job's ntime to the share's. Raises `MalformedError`."""
    return hex_number("ntime", submit.ntime, layout.field_size, layout.field_order) - job.ntime


def _row_as_sent(submit: Submit, job: OpenJob, extranonce1: str) -> bytes:
    """The row, with the version bits, if there are any, in the place of the version."""
    version = job.version_hex
    if submit.version_bits is not None and version:
        version = submit.version_bits
    ntime, nonce = submit.ntime, submit.nonce
    if len(ntime) == len(nonce) == len(job.ntime_hex) and len(version) == len(job.version_hex):
        try:
            row = unhexlify(f"{extranonce1}{submit.extranonce2}{version}{ntime}{nonce}")
        except ValueError:
            row = b""
        if len(row) == job.row_size:
            return row

    # Field by field, to restore dropped zeros or else to name the fault.
    layout = job.algorithm.layout
    size, order = layout.field_size, layout.field_order
    extranonce2_size = job.template.extranonce_size - len(extranonce1) // 2
    extranonce2 = hex_bytes("extranonce2", submit.extranonce2, extranonce2_size).hex()
    ntime = field_hex(hex_number("ntime", ntime, size, order), layout)
    nonce = field_hex(hex_number("nonce", nonce, size, order), layout)
    version = job.version_hex and f"{hex_number('version_bits', version):08x}"
    return unhexlify(f"{extranonce1}{extranonce2}{version}{ntime}{nonce}")
