"""SRI's pool, translator and CPU miner, on loopback. Their tests skip unless they are on PATH."""

import struct
import time
from contextlib import contextmanager

from tests.support.peers import running
from tests.support.programs import free_port
from tests.support.v2 import PUBLIC_TEXT, SECRET_TEXT, V2Server

_NEW_TEMPLATE, _SET_NEW_PREV_HASH = 0x71, 0x72


def _frame(kind, payload):
    return bytes([0, 0, kind]) + len(payload).to_bytes(3, "little") + payload


class Templates(V2Server):
    """Stands in for a node: one template, on a block that no share will follow."""

    def serve(self, peer):
        peer.read_frame()
        commitment = bytes(8) + b"\x26" + bytes.fromhex("6a24aa21a9ed") + bytes(range(32))
        template = (
            struct.pack("<Q?II", 1, True, 0x20000000, 2)
            + b"\x04\x03\xa0\xbb\x0d"
            + struct.pack("<IQIH", 0xFFFFFFFE, 312_500_000, 1, len(commitment))
            + commitment
            + struct.pack("<IB", 899_999, 12)
            + b"".join(bytes([number]) * 32 for number in range(12))
        )
        target = (0x034219 << 8 * (0x17 - 3)).to_bytes(32, "little")
        tip = struct.pack("<Q32sII", 1, bytes(range(32)), int(time.time()), 0x17034219) + target
        frames = _frame(_NEW_TEMPLATE, template) + _frame(_SET_NEW_PREV_HASH, tip)
        peer.sock.sendall(peer.writer.seal(frames))
        while True:
            peer.read_frame()


@contextmanager
def sri_pool(folder, shares_per_minute=600):
    port = free_port()
    with Templates() as templates:
        (folder / "pool.toml").write_text(f"""
            authority_public_key = "{PUBLIC_TEXT}"
            authority_secret_key = "{SECRET_TEXT}"
            cert_validity_sec = 3600
            listen_address = "127.0.0.1:{port}"
            coinbase_reward_script = "addr(bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4)"
            server_id = 1
            pool_signature = "test"
            shares_per_minute = {shares_per_minute:.1f}
            share_batch_size = 10
            [template_provider_type.Sv2Tp]
            address = "127.0.0.1:{templates.port}"
        """)
        with running(folder, "pool_sv2", "-c", folder / "pool.toml", port=port) as process:
            yield process


def sri_translator(
    folder,
    upstream_port,
    *,
    aggregate,
    hashrate=1e7,
    shares_per_minute=600,
    vardiff=False,
    env=None,
):
    port = free_port()
    (folder / "translator.toml").write_text(f"""
        downstream_address = "127.0.0.1"
        downstream_port = {port}
        max_supported_version = 2
        min_supported_version = 2
        downstream_extranonce2_size = 4
        verify_payout = false
        aggregate_channels = {str(aggregate).lower()}
        [downstream_difficulty_config]
        min_individual_miner_hashrate = {hashrate:.9f}
        shares_per_minute = {shares_per_minute:.1f}
        enable_vardiff = {str(vardiff).lower()}
        job_keepalive_interval_secs = 60
        [[upstreams]]
        address = "127.0.0.1"
        port = {upstream_port}
        authority_pubkey = "{PUBLIC_TEXT}"
        user_identity = "translated"
    """)
    return running(folder, "translator_sv2", "-c", folder / "translator.toml", port=port, env=env)


def sri_miner(folder, port):
    flags = ("--address-pool", f"127.0.0.1:{port}", "--pubkey-pool", PUBLIC_TEXT, "--cores", 1)
    return running(folder, "mining_device", *flags, "--id-user", "device.1")
