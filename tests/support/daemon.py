"""Runs the real `assay serve` as a process."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from tests.support.programs import ASSAY, free_port


def wait_for(condition, seconds=30):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


class Served(contextlib.AbstractContextManager):
    """`assay serve` with its ports, data folder and log under `folder`, once it is listening.

    `pools` become upstreams of a sha256d port, which later flags override. `config` is TOML; it
    may use {port}. With `stratum=False` the flags and `config` alone describe the ports.
    """

    token = None

    def __init__(self, folder, *flags, pools=(), config=None, stratum=True, env=None, **options):
        folder.mkdir(parents=True, exist_ok=True)
        self.port, self.http_port = free_port(), free_port()
        self.url, self.http = (
            f"stratum+tcp://127.0.0.1:{self.port}",
            f"http://127.0.0.1:{self.http_port}",
        )
        self.data_dir, self.config_file = folder / "data", folder / "assay.toml"
        self._log_file = folder / f"serve-{self.port}.log"
        command = [
            *ASSAY,
            "serve",
            "--http",
            f"127.0.0.1:{self.http_port}",
            "--data-dir",
            self.data_dir,
        ]
        if stratum:
            command += [
                "--listen",
                f"127.0.0.1:{self.port}",
                "--algorithm",
                "sha256d",
                "--user",
                "account",
            ]
        for pool in pools:
            command += ["--upstream", pool.url]
        if config is not None:
            self.write_config(config)
            command += ["--config", self.config_file]
        with self._log_file.open("wb") as log:
            self.process = subprocess.Popen(
                list(map(str, [*command, *flags])),
                stdout=log,
                stderr=log,
                env=os.environ | (env or {}),
                **options,
            )
        try:
            wait_for(lambda: self._is_up(stratum), 60)
        except BaseException:
            self.process.kill()
            raise

    @property
    def log(self):
        return self._log_file.read_text()

    def write_config(self, text):
        self.config_file.write_text(text.replace("{port}", str(self.port)))

    def reload(self, config):
        """Returns once the daemon has taken or refused the new file."""
        outcomes = lambda: self.log.count("reloaded") + self.log.count("reload failed")  # noqa: E731
        before = outcomes()
        self.write_config(config)
        self.process.send_signal(signal.SIGHUP)
        wait_for(lambda: outcomes() > before)

    def upgrade(self):
        """Returns once the new version serves HTTP, or the old one has given the upgrade up."""
        outcomes = lambda: self.log.count("upgraded") + self.log.count("upgrade failed")  # noqa: E731
        before = outcomes()
        self.process.send_signal(signal.SIGUSR2)
        wait_for(lambda: outcomes() > before or self.process.poll() is not None, 90)

    def get(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        opener.addheaders = [("Authorization", f"Bearer {self.token}")] if self.token else []
        with opener.open(self.http + path, timeout=20) as response:
            return response.read().decode()

    def api(self, path):
        return json.loads(self.get(f"/api/v1/{path}"))

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics"))
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()

    def __exit__(self, kind, *_):
        self.stop()
        if kind or "Traceback" in self.log:
            print(self.log)
        assert kind or "Traceback" not in self.log

    def _is_up(self, stratum):
        assert self.process.poll() is None, self.log
        with contextlib.suppress(OSError):
            socket.create_connection(
                ("127.0.0.1", self.port if stratum else self.http_port)
            ).close()
            return bool(self.get("/healthz"))
        return False
