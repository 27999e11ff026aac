"""Which of a port's patterns takes a login."""

import re
import string
import sys
from fnmatch import translate

from hypothesis import given, settings
from hypothesis import strategies as st

from assay_proxy.config.names import Patterns

LETTERS = "aAsS.\u017f\u0130\u00e9\u00c9"


@settings(max_examples=200)
@given(
    st.lists(st.lists(st.text(LETTERS + "**?[]!", max_size=4), max_size=3), max_size=6),
    st.lists(st.text(LETTERS + "[", max_size=4), min_size=10),
)
def test_the_first_list_is_found_as_if_each_pattern_were_tried_in_turn(lists, logins):
    patterns = Patterns(lists)
    for login in logins:
        fitting = (
            index
            for index, some in enumerate(lists)
            if any(re.match(translate(it), login, re.IGNORECASE) for it in some)
        )
        assert patterns.first_match(login) == next(fitting, None)


def test_order_counts_and_not_the_length_of_a_beginning():
    patterns = Patterns([["acme.7"], ["*.7", "ac*"], ["acme.*"], ["*"]])
    logins = ("ACME.7", "b.7", "acme.8", "a", "")
    assert [patterns.first_match(login) for login in logins] == [0, 1, 1, 3, 3]


def test_every_other_case_of_an_ascii_letter_is_that_letter():
    patterns = Patterns([f"{letter}.rig*"] for letter in string.ascii_lowercase)
    everything = "".join(map(chr, range(sys.maxunicode + 1)))
    for other in re.findall("[a-z]", everything, re.IGNORECASE):
        index = re.search(other, string.ascii_lowercase, re.IGNORECASE).start()
        assert patterns.first_match(f"{other}.RIG1") == index
