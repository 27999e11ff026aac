"""What a share shows without its job: whether its fields fit the extranonce that was given."""

from collections.abc import Collection, Iterable

from msgspec import structs

from assay_kernels import Algorithm
from assay_stratum import Job, MalformedError, dialect_of
from assay_stratum.dialects.bitcoin import Extranonce
from assay_stratum.errors import PrefixError
from assay_stratum.messages import Message
from assay_validator.diagnosis import symptoms
from assay_validator.diagnosis.symptoms import Symptom
from assay_validator.shares import Reason, Share, Terms

_ANY_JOB = Job.of_header("", b"")

Flaw = tuple[Reason, Symptom]


def flaw_in(
    message: Message, forms: Iterable[Algorithm], extranonces: Collection[Extranonce], agent: str
) -> Flaw | None:
    """None if the submit is sound on any of those chains, with any of those extranonces."""
    flaws = [_flaw(message, form, each, agent) for form in forms for each in extranonces]
    return flaws[0] if flaws and all(flaws) else None


def _flaw(message: Message, form: Algorithm, extranonce: Extranonce, agent: str) -> Flaw | None:
    dialect = dialect_of(form)
    try:
        submit = dialect.read_submit(message.arguments)
        # Only the job could tell whether a header's hash, and the mix that goes with it, are right.
        alone = structs.replace(submit, proof=None) if submit.header_hash else submit
        dialect.row_of(alone, _ANY_JOB, *extranonce)
    except PrefixError:
        share = Share(submit, None, Terms(form, extranonce[0], difficulty=1))
        return Reason.NONCE_PREFIX, symptoms.outside_prefix(share, agent)
    except MalformedError as error:
        return Reason.MALFORMED, symptoms.malformed(str(error), agent)
    return None
