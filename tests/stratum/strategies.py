"""Arbitrary JSON, weighted towards what nearly makes sense."""

from hypothesis import strategies as st

SCALARS = (
    st.none()
    | st.booleans()
    | st.integers(-(2**70), 2**70)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=12)
    | st.text("0123456789abcdefABCDEF", max_size=66)
    | st.sampled_from(["", "0", "-1", "inf", "nan", "1e999", "0x10", "٣٣", "\x1b[2J", 10**400])
)
JSON = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["code", "message", "version-rolling"]), inner)
    ),
    max_leaves=5,
)


def places(value, path=()):
    """The path to every part of a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


def with_value(whole, path, value):
    if not path:
        return value
    copy = whole.copy()
    copy[path[0]] = with_value(whole[path[0]], path[1:], value)
    return copy
