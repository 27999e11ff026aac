from filelock import FileLock

from assay_proxy.shared_table import BUCKET_ENTRIES, SharedTable


def test_two_that_have_one_file_see_each_others_entries_and_forget_the_oldest(tmp_path):
    first, second = (SharedTable(tmp_path / "new" / "table", 1, 2) for _ in range(2))
    for number in range(BUCKET_ENTRIES + 1):
        first.put(b"key %d" % number, number.to_bytes(2))
    second.put(b"key 7", b"ab")
    assert [second.get(b"key %d" % n) for n in (0, 1, 256)] == [None, b"\0\1", b"\1\0"]
    assert first.get(b"key 7") == b"ab"


def test_a_lock_that_a_frozen_process_holds_is_passed_over(tmp_path):
    table = SharedTable(tmp_path / "table", 1)
    with FileLock(tmp_path / "table.lock"), table.locked():
        table.put(b"key")
    assert table.get(b"key") == b""
