import socket

import pytest

from tests.proxy.web.farm import client_of, port


async def status_of(client, path):
    async with client.get(path) as response:
        return response.status


async def test_ready_while_any_port_has_work(farm, client):
    farm.state.ports = [port("up"), port("down", ready=False)]
    assert await status_of(client, "/readyz") == 200
    assert await status_of(client, "/readyz?port=up") == 200
    assert await status_of(client, "/readyz?port=down") == 503
    assert await status_of(client, "/readyz?port=typo") == 503


async def test_without_work_it_is_healthy_but_not_ready(farm, client):
    farm.state.ports = [port(ready=False)]
    assert await status_of(client, "/healthz") == 200
    assert await status_of(client, "/readyz") == 503


async def test_validation_alone_is_ready_until_it_stops(farm, client):
    farm.state.ports = []
    assert await status_of(client, "/readyz") == 200
    farm.state.stopping = True
    assert await status_of(client, "/readyz") == 503


async def test_a_taken_port_raises(farm):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(OSError, match="in use"):
        async with client_of(farm, f"127.0.0.1:{taken.getsockname()[1]}"):
            pass
