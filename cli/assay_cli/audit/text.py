"""An audit's report in words, for someone who has one miner and has never read a block."""

from collections.abc import Iterator

from assay_cli.audit.report import PoolReport, Report
from assay_proxy.assessment import Quality
from assay_validator.audit.wording import percent
from assay_validator.replay.explanation import findings_in_full


def in_words(report: Report) -> Iterator[str]:
    for pool in report.pools:
        yield pool.name
        yield from (f"  {line}" for line in _of_pool(pool))
        yield ""
    if report.best:
        yield from _comparison(report)
        yield ""
    yield "\n".join(findings_in_full(report.findings)).lstrip("\n")


def _of_pool(pool: PoolReport) -> Iterator[str]:
    if pool.error:
        yield f"{'Its connection was lost' if pool.quality else 'It gave no job'}: {pool.error}."
    if pool.job:
        yield from pool.job.lines()
    if pool.is_on_your_chain:
        yield "It is on your node's chain."
    if pool.job and (part := pool.job.part_of_template):
        yield f"Its block would earn {percent(part)} of what your node's own would."
    if sent := pool.shares["sent"]:
        accepted, rejected = pool.shares["accepted"], pool.shares["rejected"]
        yield f"Of {_counted(sent, 'good share')}, it accepted {accepted} and rejected {rejected}."
    if pool.quality:
        yield from _of_quality(pool.quality)
    if pool.untested:
        yield "Not tested:"
        yield from (f"  {it}" for it in pool.untested)


def _of_quality(quality: Quality) -> Iterator[str]:
    if quality.answer_seconds is not None:
        what = "a share" if quality.answer_timed_by == "shares" else "a new miner"
        yield f"It answers {what} in {_milliseconds(quality.answer_seconds)}."
    if quality.block_delay_seconds is not None:
        yield (
            f"Over {_counted(quality.compared_blocks, 'new block')}, it sent fresh work "
            f"{_milliseconds(quality.block_delay_seconds)} after the first to know, on average."
        )
    if quality.old_tip:
        yield f"For {percent(quality.old_tip)} of the time its work was for a block already found."
    if quality.empty:
        yield f"For {percent(quality.empty)} of the time its block held no transactions."
    if quality.same_source:
        yield f"It sends the same transactions as {', '.join(quality.same_source)}: one source."
    low, high = percent(quality.waste_low), percent(quality.waste_high)
    doubt = "" if low == high else f" Allowing for chance, that may be from {low} to {high}."
    yield f"Its measured delays and rejects waste {percent(quality.waste)} of the work.{doubt}"


def _comparison(report: Report) -> Iterator[str]:
    accused = {it.worker for it in report.findings}
    passed = {it.name: it.quality for it in report.pools if it.quality and it.name not in accused}
    ranked = sorted(passed, key=lambda name: passed[name].waste)
    unpaid = [it.name for it in report.pools if it.name in passed and _pays_nothing(it)]
    if ranked[1:]:
        yield from _ranking(ranked, passed)
    else:
        yield f"Only {ranked[0]} passed."
    if unpaid:
        yield f"A block found at {' or at '.join(unpaid)} would not pay your address."
        yield "Use such a pool only if you know that it pays later. For solo pools, give --pays."


def _pays_nothing(pool: PoolReport) -> bool:
    return bool(pool.job and pool.job.own_part == 0)


def _ranking(ranked: list[str], passed: dict[str, Quality]) -> Iterator[str]:
    yield "The pools that passed, the least wasteful first:"
    for name in ranked:
        answer = passed[name].answer_seconds
        speed = "" if answer is None else f", and answers in {_milliseconds(answer)}"
        yield f"  {name} wastes {percent(passed[name].waste)}{speed}"
    if passed[ranked[1]].waste_low <= passed[ranked[0]].waste_high:
        yield "That order is not certain yet. A longer audit sees more blocks, which narrows it."


def _milliseconds(seconds: float) -> str:
    return "under 1 ms" if seconds < 0.001 else f"{1000 * seconds:,.0f} ms"


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
