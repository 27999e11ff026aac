"""Records a channel's decrypted messages as the V1 messages that mean the same.

`assay explain` then reads every transcript alike, and has even a standard channel's coinbase.
"""

from assay_proxy.downstream.recording import HIDDEN, TranscriptWriter
from assay_proxy.jobs.job import IssuedJob
from assay_stratum import messages as v1
from assay_stratum import server_events as wire
from assay_stratum.errors import Code
from assay_stratum.server import ServerCodec
from assay_stratum.v2 import frames, messages
from assay_stratum.v2.server import SUBMIT

# The opening's requests have the ids below this, and a share's is its sequence number above it.
FIRST_SHARE_ID = 10


class ChannelRecorder:
    def __init__(self, transcript: TranscriptWriter, lines: ServerCodec) -> None:
        self._transcript = transcript
        self._lines = lines
        self._mask = 0

    def heard(self, request: wire.Request) -> None:
        match request:
            case wire.Configure(int(number), extensions, mask):
                options = {"version-rolling.mask": f"{mask:08x}"}
                self._heard(number, "mining.configure", [extensions, options])
            case wire.Subscribe(int(number), agent):
                self._heard(number, "mining.subscribe", [agent])
            case wire.Authorize(int(number), worker):
                self._heard(number, "mining.authorize", [worker, HIDDEN])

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
                response = self._lines.notify(job)
            case wire.ConfigureReply(_, mask) | wire.SetVersionMask(mask):
                self._mask = mask
        self._transcript.said(self._lines.write(response))

    def said_frames(self, data: bytes) -> None:
        """Only the answers to shares are taken from these."""
        for frame in frames.split(data):
            match messages.decode(*frame):
                case messages.SubmitSuccess(_, number):
                    self.said(wire.Reply(FIRST_SHARE_ID + number))
                case messages.SubmitError(_, number, text):
                    self.said(wire.Refusal(FIRST_SHARE_ID + number, Code.OTHER, text))

    def _heard(self, number: int, method: str, params: object) -> None:
        self._transcript.heard(v1.request(number, method, params))
