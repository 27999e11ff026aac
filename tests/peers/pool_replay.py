"""A pool that knows only a recording of a real one."""

import contextlib
import json
import re
import socket
import threading

from tests.support.transcripts import TO_MINER, TO_POOL
from tests.support.wire import line


class ReplayedPool(contextlib.AbstractContextManager):
    """It answers a request as the real pool did, and then says what that pool said next.

    So the order of requests, their ids and their timing do not matter, but each must be word for
    word one that the real pool heard on that connection. Any other gets no answer, and nor does
    one that comes again, since the number of polls depends on speed.
    """

    def __init__(self, transcripts):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, args=(transcripts,), daemon=True).start()

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self, transcripts):
        with contextlib.suppress(OSError):
            for transcript in transcripts:
                script = _Script(transcript)
                sock, _ = self._listener.accept()
                threading.Thread(target=script.play, args=(sock,), daemon=True).start()


class _Script:
    def __init__(self, transcript):
        self._hangs_up = transcript.first_to_end == TO_MINER
        self._jobs = {params[0]: params[1:] for params in transcript.params("mining.notify")}
        self._responses = {}
        """The reply to each request, and the notifications that came before the next reply."""
        requests = {}
        latest = []
        for it in transcript:
            message = it.message
            if it.direction == TO_POOL:
                requests[message["id"]] = self._meaning(message)
            elif not it.is_reply or message["id"] not in requests:
                latest.append(message)
            elif (request := requests[message["id"]]) not in self._responses:
                latest = self._responses[request] = [message]

    def play(self, sock):
        with contextlib.suppress(OSError), sock, sock.makefile("rb") as lines:
            for request in map(json.loads, lines):
                if not (response := self._responses.pop(self._meaning(request), None)):
                    print("the recording has no answer to", request)
                    continue
                response[0]["id"] = request["id"]
                sock.sendall(b"".join(line(**it) for it in response))
                if self._hangs_up and not self._responses:
                    return

    def _meaning(self, request):
        """Without Assay's version. A job stands for its id, since a pool may give it several."""
        params = [self._jobs.get(it, it) if isinstance(it, str) else it for it in request["params"]]
        text = json.dumps(request | {"id": None, "params": params}, sort_keys=True)
        return re.sub(r'"assay/[^"]*"', '"assay"', text)
