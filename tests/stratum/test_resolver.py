import asyncio

import pytest

from assay_stratum.resolver import Resolver


async def test_the_system_looks_up_a_name_and_an_address_needs_no_lookup():
    assert {"127.0.0.1", "::1"} & set(await Resolver().addresses_of("localhost"))
    assert await Resolver(None).addresses_of("::1") == ["::1"]


async def test_a_failed_lookup_gives_the_last_good_addresses_or_else_its_cause():
    answers = [OSError("no such name"), ["192.0.2.1"], OSError("no answer"), ["192.0.2.2"]]

    async def look_up(_):
        if isinstance(answer := answers.pop(0), OSError):
            raise answer
        return answer

    resolver = Resolver(look_up)
    with pytest.raises(OSError, match="no such name"):
        await resolver.addresses_of("pool")
    found = [await asyncio.gather(*map(resolver.addresses_of, ["pool"] * 2)) for _ in range(3)]
    assert found == [[[f"192.0.2.{n}"]] * 2 for n in (1, 1, 2)]
