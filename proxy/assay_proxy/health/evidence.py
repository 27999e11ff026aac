"""Tells a fault from chance, by adding up log-likelihood ratios that never fall below 0 (CUSUM).

Where there is no fault, such a sum reaches a threshold h less than once in e**h looks.
"""

from math import log

from msgspec import Struct

LOOK_SECONDS = 5
# 10,000 rigs get 1.7e8 looks a day, which is e**19, and each has four tests.
PROOF = 21.0
# It takes four looks to prove anything, since a hiccup in the network is no chance event.
MOST_PER_LOOK = PROOF / 4
# A fault is over once the evidence has fallen this far from its proof.
DISPROOF = 10.0


class Evidence(Struct, array_like=True, gc=False):
    weight: float = 0.0
    is_proven: bool = False

    def add(self, ratio: float) -> None:
        self.weight = min(max(self.weight + min(ratio, MOST_PER_LOOK), 0.0), PROOF)
        self.is_proven = self.weight >= (PROOF - DISPROOF if self.is_proven else PROOF)

    def add_count(self, count: float, sound: float, faulty: float) -> None:
        """`count` is Poisson, with the mean `sound` or the lower one `faulty`."""
        self.add(sound - faulty - count * log(sound / faulty))

    def add_outcomes(self, good: int, bad: int, sound: float, faulty: float) -> None:
        """An outcome is bad with the chance `sound`, or with the higher one `faulty`."""
        self.add(bad * log(faulty / sound) + good * log((1 - faulty) / (1 - sound)))
