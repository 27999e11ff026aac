import pytest

from assay_proxy.config.settings import Secret
from tests.proxy.web.farm import client_of

ACTIONS = {
    "/api/v1/workers/disconnect": {"worker": "rig1"},
    "/api/v1/upstreams/switch": {"upstream": "backup:3333"},
    "/api/v1/validate": [],
}


async def statuses(client, headers=None):
    return {
        (await client.post(path, json=body, headers=headers)).status
        for path, body in ACTIONS.items()
    }


async def test_on_loopback_scripts_and_the_page_itself_may_act(client):
    own_page = {
        "Host": "localhost:3380",
        "Origin": "http://localhost:3380",
        "Sec-Fetch-Site": "same-origin",
    }
    for headers in (None, own_page, {"Host": "[::1]:3380"}):
        assert await statuses(client, headers) == {200}


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "127.0.0.1.rebound.example"},
        {"X-Forwarded-For": "192.0.2.1"},
    ],
    ids=str,
)
async def test_no_other_page_may_act(farm, client, headers):
    assert await statuses(client, headers) == {403}
    assert farm.orders == []


async def test_a_rebound_name_reads_nothing_but_the_probes(client):
    rebound = {"Host": "rebound.example"}
    for path, status in {"/api/v1/workers": 403, "/metrics": 403, "/readyz": 200}.items():
        assert (await client.get(path, headers=rebound)).status == status


async def test_no_other_page_may_frame_ours(client):
    assert "frame-ancestors 'none'" in (await client.get("/")).headers["Content-Security-Policy"]


@pytest.mark.parametrize("token", [None, Secret(" ")])
async def test_beyond_loopback_without_a_token_is_read_only(farm, token):
    async with client_of(farm, "0.0.0.0:0", http_token=token) as client:
        assert await statuses(client) == {403}
        assert await statuses(client, {"Authorization": "Bearer "}) == {403}
        assert (await client.get("/metrics", headers={"Host": "assay:3380"})).status == 200


@pytest.mark.parametrize("address", ["127.0.0.1:0", "0.0.0.0:0"])
async def test_a_configured_token_is_required(farm, address):
    async with client_of(farm, address, http_token=Secret("sesame")) as client:
        assert await statuses(client) == {401}
        for wrong in ("Bearer", "Bearer sesam", "Bearer sésame", "Basic sesame", "sesame"):
            assert await statuses(client, {"Authorization": wrong}) == {401}
        assert farm.orders == []
        assert await statuses(client, {"Authorization": "bearer sesame"}) == {200}
        assert (await client.get("/api/v1/workers")).status == 200
