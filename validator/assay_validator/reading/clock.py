"""Reads the time stamps of a log. Only the differences between them are used."""

import re

DAY = 86_400

_TIME_OF_DAY = re.compile(r"(?<![\d:])([0-2]?\d):([0-5]\d):([0-6]\d)(?:[.,:](\d{1,9}))?(?![\d:])")
# ESP-IDF counts milliseconds from boot. AxeOS puts a Bitcoin sign in place of its level's letter.
_MILLISECONDS = re.compile(r"(?:^|\s)\S{1,3} \((\d{1,10})\) ")
# Unix time, or the kernel's seconds from boot.
_SECONDS = re.compile(r"(?<![\w.])(\d{10}(?:\.\d{1,9})?)(?![\w.])|^\[ *(\d{1,10}\.\d{1,9})\]")


class LogClock:
    def __init__(self) -> None:
        self._midnight = 0
        self._latest = 0.0

    def read(self, text: str) -> float | None:
        if match := _MILLISECONDS.search(text):
            return int(match[1]) / 1000
        if match := _TIME_OF_DAY.search(text):
            hours, minutes, seconds, fraction = match.groups("0")
            time = 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")
            self._midnight += DAY * (time < self._latest - DAY / 2)
            self._latest = time
            return self._midnight + time
        match = _SECONDS.search(text)
        return float(match[1] or match[2]) if match else None
