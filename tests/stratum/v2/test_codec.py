"""Messages, frames and certificates."""

import random
from typing import get_type_hints

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_stratum import greetings, key_text
from assay_stratum.errors import CertificateError, MalformedError
from assay_stratum.v2 import certificates, fields, noise
from assay_stratum.v2 import messages as m
from assay_stratum.v2.certificates import Identity, KeyPair, public_key
from assay_stratum.v2.frames import LARGEST_PIECE, FrameReader, FrameWriter
from tests.support.v2 import PUBLIC_TEXT, SECRET

KEY = bytes(range(32))
DAY = 86_400


def unsigned(bits):
    return st.integers(0, 2**bits - 1)


_hash = st.binary(min_size=32, max_size=32)
_VALUES = {
    fields.U8: unsigned(8),
    fields.U16: unsigned(16),
    fields.U32: unsigned(32),
    fields.AddedU32: unsigned(32),
    fields.U64: unsigned(64),
    fields.F32: st.floats(width=32, allow_nan=False),
    fields.Bool: st.booleans(),
    fields.Target: unsigned(256),
    fields.Hash: _hash,
    fields.Text: st.text(max_size=60),
    fields.Bytes32: st.binary(max_size=32),
    fields.Bytes64K: st.binary(max_size=400),
    fields.Hashes: st.lists(_hash, max_size=14).map(tuple),
    fields.Ids: st.lists(unsigned(32)).map(tuple),
    fields.OptionalU32: st.none() | unsigned(32),
}
messages = st.one_of(
    st.builds(kind, *(_VALUES[hints[name]] for name in kind.__struct_fields__))
    for kind in m.TYPES.values()
    if (hints := get_type_hints(kind, include_extras=True))
)


@given(messages, st.binary(max_size=9))
def test_a_message_is_read_back_whatever_follows_its_fields(message, extra):
    frame = m.encode(message)
    assert int.from_bytes(frame[3:6], "little") == len(frame) - 6
    assert m.decode(frame[:6], frame[6:] + extra) == message


@given(messages, st.data())
def test_a_message_that_is_cut_short_is_refused(message, data):
    frame = m.encode(message)
    optional = 4 * isinstance(message, m.OpenExtendedChannelSuccess)
    cut = data.draw(st.integers(6, len(frame) - 1 - optional))
    with pytest.raises(MalformedError, match=f"of {type(message).__name__} is cut short"):
        m.decode(frame[:6], frame[6:cut])


def test_an_older_pool_names_no_group():
    frame = m.encode(m.OpenExtendedChannelSuccess(1, 2, 3, 4, b"ab", 5))
    assert m.decode(frame[:6], frame[6:-4]) == m.OpenExtendedChannelSuccess(1, 2, 3, 4, b"ab", 0)


def test_long_text_is_cut_between_characters():
    frame = m.encode(m.CloseChannel(1, "é" * 200))
    assert m.decode(frame[:6], frame[6:]).reason_code == "é" * 127


sizes = st.integers(0, 300) | st.sampled_from(
    [LARGEST_PIECE + by for by in (-16, -15, 0, 1, LARGEST_PIECE)]
)


@given(st.lists(sizes, min_size=1, max_size=5), st.randoms(use_true_random=False), st.booleans())
def test_frames_arrive_whole_however_the_bytes_are_divided(lengths, random, is_together):
    frames = [m.frame(m.NewJob, bytes([size % 251]) * size) for size in lengths]
    writer, reader, found = FrameWriter(KEY), FrameReader(KEY, 2 * LARGEST_PIECE), []
    data = writer.seal(b"".join(frames)) if is_together else b"".join(map(writer.seal, frames))
    assert len(data) == sum(22 + size + 16 * -(-size // 65_519) for size in lengths)
    cuts = sorted(random.randrange(len(data)) for _ in range(random.randrange(8)))
    for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True):
        found += [header + payload for header, payload in reader.feed(data[start:end])]
    assert found == frames


@given(messages, st.data())
def test_no_bit_can_be_changed_unnoticed(message, data):
    sealed = bytearray(FrameWriter(KEY).seal(m.encode(message)))
    sealed[data.draw(st.integers(0, len(sealed) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    with pytest.raises(MalformedError, match="fails to authenticate"):
        list(FrameReader(KEY, 9999).feed(bytes(sealed)))


def test_a_frame_cannot_be_replayed():
    sealed = FrameWriter(KEY).seal(m.encode(m.SetTarget(1, 2)))
    with pytest.raises(MalformedError, match="fails to authenticate"):
        list(FrameReader(KEY, 9999).feed(sealed * 2))


def test_keys_are_written_as_sri_writes_them():
    assert key_text.public_text(public_key(SECRET)) == PUBLIC_TEXT
    assert key_text.read_secret(PUBLIC_TEXT) is None


def test_a_certificate_is_backdated_and_renewed():
    identity, ephemeral, start = Identity(SECRET), KeyPair(), 1_800_000_000

    def connect(server_time, client_time):
        answer, keys = noise.respond(ephemeral.encoded, identity, server_time, KeyPair())
        assert greetings.is_v2_answer(answer)
        assert noise.conclude(answer, ephemeral, identity.authority, client_time) == keys[::-1]

    connect(start, start - DAY)
    connect(start + 400 * DAY, start + 401 * DAY)
    for skew, word in ((-3 * DAY, "behind"), (3 * DAY, "past")):
        with pytest.raises(CertificateError, match=f"clock is {word}"):
            connect(start, start + skew)


@pytest.mark.parametrize("authority", [public_key(KEY), bytes(32)], ids=["another", "no point"])
def test_a_certificate_holds_only_for_its_authority_and_its_key(authority):
    identity = Identity(SECRET)
    for key, signer in ((identity.static, authority), (KeyPair(), identity.authority)):
        with pytest.raises(CertificateError, match="not signed"):
            certificates.verify(identity.certificate(0), key.encoded, signer, 0)


@pytest.mark.parametrize("seed", range(10))
def test_reads_of_the_usual_size_need_not_be_the_usual_frame(seed):
    chance, key = random.Random(seed), bytes(32)
    writer, reader = FrameWriter(key), FrameReader(key, 100)
    payloads = [chance.randbytes(chance.choice((0, 7, 29, 29, 29, 80))) for _ in range(200)]
    frames = [(bytes([0, 0, chance.randrange(2), len(it), 0, 0]), it) for it in payloads]
    stream = b"".join(writer.seal(header + payload) for header, payload in frames)
    read, usual = [], 22 + 29 + 16
    while stream:
        whole = 22 + (size := len(frames[len(read)][1])) + 16 * bool(size)
        cut = chance.choice((usual, whole, whole, 5))
        read += reader.feed(stream[:cut])
        stream = stream[cut:]
    assert read == frames
