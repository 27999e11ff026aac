"""Makes findings of refused logins: miners' by the port, and the port's by an upstream."""

from collections.abc import Callable
from functools import partial

from assay_proxy.shares.diagnosis.findings import OpenFindings
from assay_proxy.shares.workers import Workers
from assay_proxy.upstream.record import Upstream
from assay_proxy.upstream.source import RefusedLoginError
from assay_validator import Cause, Finding
from assay_validator.diagnosis.software import software_of

# Anyone who can reach the port can invent names, and each finding is kept in the ledger.
MOST_NAMED = 100


class RefusedLogins:
    def __init__(self, port: str, findings: OpenFindings, workers: Workers) -> None:
        self._port = port
        self._findings = findings
        self._workers = workers

    def by_the_port(self, worker: str, agent: str, reason: str) -> None:
        fix = software_of(agent).set_login
        self._post_for(worker, f"Assay refused the login: {reason}.", fix)

    def by_an_upstream(self, upstream: Upstream, error: RefusedLoginError) -> None:
        message = f'The upstream {upstream.name} refused the login, saying "{error.reason}".'
        if upstream.settings.user:
            fix = f"Correct the user and password that Assay has for {upstream.name}."
            self._post("", message, fix, lambda: upstream.shares["accepted"])
        else:
            self._post_for(error.user, message, software_of("").set_login)

    def _post_for(self, worker: str, message: str, fix: str) -> None:
        named = {
            it.worker for it in self._findings.lingering(self._port) if it.cause is Cause.LOGIN
        }
        if worker in named or len(named) < MOST_NAMED:
            self._post(worker, message, fix, partial(self._workers.accepted_shares, worker))
        else:
            message = f"Logins are refused under more names than the {MOST_NAMED} that are listed."
            self._post("", message, "Check who can reach the port, and its password.", lambda: 0)

    def _post(self, worker: str, message: str, fix: str, accepted: Callable[[], int]) -> None:
        finding = Finding(worker, Cause.LOGIN, None, 0, message, fix)
        self._findings.post_departed(self._port, finding, accepted)
