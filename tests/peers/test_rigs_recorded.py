"""What real miners and firmware said to the daemon, said again. They must be told the same.

After a deliberate change of those lines, try it on the programs: see tests/peers/rigs.py.
"""

import socket
from contextlib import ExitStack

import pytest

from tests.peers.rigs import RIGS
from tests.peers.v2_transcripts import play_v2
from tests.support.chain_peers import RECORDED_SHARES
from tests.support.daemon import wait_for
from tests.support.transcripts import TO_POOL, load, play


def play_v1(transcript, port, connections):
    # Whether there is work yet for the first eth_getWork depends on timing. It is pushed anyway.
    polls = {it.message["id"] for it in transcript if it.message.get("method") == "eth_getWork"}
    lines = [it for it in transcript if it.message["id"] not in polls]
    sock = connections.enter_context(socket.create_connection(("127.0.0.1", port)))
    # ethminer gives every submit one id. `play` awaits only the first of their like answers.
    return (list(dict.fromkeys(said)) for said in play(lines, sock, TO_POOL))


@pytest.mark.parametrize("name", RIGS)
def test_a_rigs_shares_are_accepted_and_reach_the_pool(tmp_path, name):
    rig = RIGS[name]
    play_part = play_v2 if rig.speaks_v2 else play_v1
    with (
        rig.start_pool(rig.sizes[0]) as pool,
        # This is the difficulty that it was given, but a slow run cannot change it.
        rig.serve(tmp_path, pool, "--difficulty", pool.difficulty) as daemon,
        ExitStack() as connections,
    ):
        for transcript in load(name):
            expected, heard = play_part(transcript, daemon.port, connections)
            assert heard == expected
        wait_for(lambda: pool.good >= RECORDED_SHARES)
    assert pool.bad == 0
