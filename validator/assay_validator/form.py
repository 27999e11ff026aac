"""The checks that need no hash: a share's form, its ntime and its version bits."""

from assay_kernels.layouts import Layout
from assay_stratum import Job, MalformedError, Submit
from assay_stratum.errors import PrefixError
from assay_stratum.fields import hex_number
from assay_validator.shares import OpenJob, Reason, Rejection, Terms

UNKNOWN_JOB = Rejection(Reason.STALE, "job not found")


def read_row(submit: Submit, job: OpenJob | None, terms: Terms) -> tuple[bytes, Rejection | None]:
    """There is a row whenever the share can be hashed, since even a bad one may be a block."""
    if job is None:
        return b"", UNKNOWN_JOB
    extranonce1, granted = terms.extranonce1, terms.version_mask
    size = job.template.extranonce_size - len(extranonce1)
    try:
        row = job.dialect.row_of(submit, job.job, extranonce1, size, granted)
    except MalformedError as error:
        reason = Reason.NONCE_PREFIX if isinstance(error, PrefixError) else Reason.MALFORMED
        return b"", Rejection(reason, str(error))
    if rejection := check_time(job, row):
        return row, rejection
    if submit.version_bits is not None and job.algorithm.layout.version_size:
        bits = int(submit.version_bits, 16)
        if bits & ~granted or _rolled_bits(job, row) & ~job.rollable:
            detail = f"version_bits {bits:08x} are outside the mask {granted & job.rollable:08x}"
            return row, Rejection(Reason.VERSION_BITS, detail)
    return row, None


def check_whole_version(job: OpenJob, row: bytes, granted: int = 0xFFFFFFFF) -> Rejection | None:
    """For a share that has its whole version, as in V2, where no mask is agreed."""
    bits, mask = _rolled_bits(job, row), granted & job.rollable
    if bits & ~mask:
        detail = f"version bits {bits:08x} are outside the mask {mask:08x}"
        return Rejection(Reason.VERSION_BITS, detail)
    return None


def check_time(job: OpenJob, row: bytes) -> Rejection | None:
    if (ntime := int.from_bytes(row[job.time_place], job.field_order)) in job.times:
        return None
    rolled, earliest, latest = (it - job.job.ntime for it in (ntime, job.times[0], job.times[-1]))
    detail = f"ntime is {rolled:+} s from the job's; {earliest} to {latest} is allowed"
    return Rejection(Reason.NTIME, detail)


def ntime_offset(submit: Submit, job: Job, layout: Layout) -> int:
    """Seconds from the job's ntime to the share's. Raises `MalformedError`."""
    return hex_number("ntime", submit.ntime, layout.field_size, layout.field_order) - job.ntime


def _rolled_bits(job: OpenJob, row: bytes) -> int:
    return int.from_bytes(row[job.version_place]) ^ job.job.version
