import pytest

from assay_stratum.address import PoolAddress


@pytest.mark.parametrize(
    ("url", "plain"),
    [
        ("pool.example:3333", "stratum+tcp://pool.example:3333"),
        (" STRATUM+TCP://Pool.Example:3333/\r\n", "stratum+tcp://pool.example:3333"),
        ("stratum+tcp://pool.example:3333/#xnsub", "stratum+tcp://pool.example:3333"),
        ("stratum+tls://[::1]:443", "stratum+ssl://[::1]:443"),
    ],
)
def test_urls_as_people_type_them(url, plain):
    assert str(PoolAddress.parse(url)) == plain


@pytest.mark.parametrize(
    "url", ["", "pool", "pool:0", "pool:65536", "[::1:1", "http://pool:80", "me:hunter2@pool:1"]
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(ValueError, match="URL") as refusal:
        PoolAddress.parse(url)
    assert "hunter2" not in str(refusal.value)
