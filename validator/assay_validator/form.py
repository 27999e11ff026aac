"""The checks that need no hash: a share's form, its ntime and its version bits."""

from assay_stratum import MalformedError
from assay_stratum.fields import hex_bytes, hex_number
from assay_validator.shares import OpenJob, Reason, Share, Verdict


def read_share(share: Share, job: OpenJob) -> Verdict:
    """The verdict so far. It has a row whenever the share can be hashed, as it may be a block."""
    submit, terms, layout = share.submit, share.terms, job.algorithm.layout
    size, order = layout.field_size, layout.field_order
    extranonce1 = bytes.fromhex(terms.extranonce1_hex)
    version, bits = job.job.version, 0
    try:
        extranonce2_size = job.template.extranonce_size - len(extranonce1)
        extranonce2 = hex_bytes("extranonce2", submit.extranonce2, extranonce2_size)
        ntime = hex_number("ntime", submit.ntime, size, order)
        nonce = hex_number("nonce", submit.nonce, size, order)
        if submit.version_bits is not None and layout.version_size:
            bits = hex_number("version_bits", submit.version_bits)
            version = version & ~terms.version_mask | bits
    except MalformedError as error:
        return Verdict(share, reason=Reason.MALFORMED, detail=str(error))

    numbers = version.to_bytes(layout.version_size, order) + ntime.to_bytes(size, order)
    row = extranonce1 + extranonce2 + numbers + nonce.to_bytes(size, order)
    if job.stale:
        return Verdict(share, row, Reason.STALE, "stale job")
    if not 0 <= (rolled := ntime - job.job.ntime) <= job.ntime_roll:
        detail = f"ntime is {rolled:+} s from the job's; 0 to {job.ntime_roll} is allowed"
        return Verdict(share, row, Reason.NTIME, detail)
    if bits & ~terms.version_mask or (version ^ job.job.version) & ~job.rollable:
        mask = terms.version_mask & job.rollable
        detail = f"version_bits {bits:08x} are outside the mask {mask:08x}"
        return Verdict(share, row, Reason.VERSION_BITS, detail)
    return Verdict(share, row)
