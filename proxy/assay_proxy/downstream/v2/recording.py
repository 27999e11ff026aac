"""Records a channel's decrypted messages as the V1 messages that mean the same.

`assay explain` then reads every transcript alike, and has even a standard channel's coinbase.
"""

from assay_proxy.downstream.recording import TranscriptWriter
from assay_proxy.jobs.job import IssuedJob
from assay_stratum import messages as v1
from assay_stratum import server_events as wire
from assay_stratum.errors import Code
from assay_stratum.server import HIDDEN, ServerCodec
from assay_stratum.v2 import frames, messages
from assay_stratum.v2.server import SUBMIT

# An opening is written as three requests. A share's id is its sequence number above those.
CONFIGURE_ID, SUBSCRIBE_ID, AUTHORIZE_ID, FIRST_SHARE_ID = 1, 2, 3, 10
_EXTENSIONS = ["version-rolling"]


class ChannelRecorder:
    def __init__(self, transcript: TranscriptWriter, lines: ServerCodec) -> None:
        self._transcript = transcript
        self._lines = lines
        self._mask = 0

    def heard_opening(self, join: wire.Join) -> None:
        options = {"version-rolling.mask": f"{join.version_mask:08x}"}
        self._heard(CONFIGURE_ID, "mining.configure", [_EXTENSIONS, options])
        self._heard(SUBSCRIBE_ID, "mining.subscribe", [join.agent])
        self._heard(AUTHORIZE_ID, "mining.authorize", [join.login.worker, HIDDEN])

    def heard_share(self, worker: str, payload: bytes, job: IssuedJob | None) -> None:
        _, sequence_number, job_id, nonce, ntime, version = SUBMIT.unpack_from(payload)
        params = [
            worker,
            f"{job_id:x}",
            payload[SUBMIT.size + 1 :].hex(),
            f"{ntime:08x}",
            f"{nonce:08x}",
        ]
        if job and version != job.job.version:
            if job.rollable != self._mask:
                self.said(wire.SetVersionMask(job.rollable))
            params.append(
                f"{version & job.rollable | (version ^ job.job.version) & ~job.rollable:08x}"
            )
        self._heard(FIRST_SHARE_ID + sequence_number, "mining.submit", params)

    def said(self, response: wire.Response) -> None:
        match response:
            case wire.NewJob(job):
                self._said(self._lines.notify(job, self._lines.usual_firmware.dialect, 0))
            case wire.Joined(_, extranonce1, size, mask):
                self._mask = mask
                self._said(
                    wire.ConfigureReply(wire.Configure(CONFIGURE_ID, _EXTENSIONS), mask, False)
                )
                self._said(wire.SubscribeReply(SUBSCRIBE_ID, extranonce1, size))
                self._said(wire.Reply(AUTHORIZE_ID))
            case wire.Refusal(_, code, text):
                self._said(wire.Refusal(AUTHORIZE_ID, code, text))
            case wire.SetVersionMask(mask):
                self._mask = mask
                self._said(response)
            case _:
                self._said(response)

    def said_frames(self, data: bytes) -> None:
        """Only the answers to shares are taken from these."""
        for frame in frames.split(data):
            match messages.decode(*frame):
                case messages.SubmitSuccess(_, number):
                    self._said(wire.Reply(FIRST_SHARE_ID + number))
                case messages.SubmitError(_, number, text):
                    self._said(wire.Refusal(FIRST_SHARE_ID + number, Code.OTHER, text))

    def _said(self, response: wire.Response) -> None:
        self._transcript.said(self._lines.write(response, self._lines.usual_firmware.dialect))

    def _heard(self, number: int, method: str, params: object) -> None:
        self._transcript.heard(v1.request(number, method, params))
