import asyncio

from assay_proxy.upstream import pacing


async def test_openings_are_bounded_and_go_singly_while_they_fail(monkeypatch):
    monkeypatch.setattr(pacing, "MOST_OPENING", 4)
    monkeypatch.setattr(pacing, "PROBE_SECONDS", 0)
    limit = pacing.OpeningLimit()
    turns = [asyncio.create_task(limit.enter()) for _ in range(20)]

    async def entered():
        for _ in range(5):
            await asyncio.sleep(0)
        return sum(turn.done() and not turn.cancelled() for turn in turns)

    assert await entered() == 4
    turns[4].cancel()
    for _ in range(4):
        limit.leave(reached=False)
    assert await entered() == 5
    limit.leave(reached=True)
    assert await entered() == 9
    for turn in turns:
        turn.cancel()
