"""Look a few tokens up in a model file, without NumPy and without reading the rest.

numpy.savez stores its arrays uncompressed, one after another, so each can be read in place.
"""

import json
import os
import struct
import sys
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

FORMAT = "spamnb"
VERSION = 5
FIRST_WITH_RECORDS = 4
"""The oldest format that has today's arrays of counts, and so can be read in place."""
OLDER_LESSONS_TIME = 1.0
"""Of what `learn` taught a model before format 4: later than training, but before all else."""
INDEX_STRIDE = 256
"""How many keys make a block, which is what finding one token reads."""
_END_RECORD = struct.Struct("<4s6xHII2x")  # signature, members, directory size and offset
_DIRECTORY_ENTRY = struct.Struct("<4s6xH4xI4xIHHH8xI")
_LOCAL_HEADER = struct.Struct("<26xHH")
_NPY_PREFIX = struct.Struct("<8xH")


class Table(NamedTuple):
    """The names of four arrays that give counts by key."""

    keys: str
    counts: str
    starts: str
    """The first key of each block."""
    checks: str
    """A CRC of each block's keys and counts, so that a partial read can be trusted."""


TOKENS = Table("keys", "counts", "index", "checks")
CLASSES = Table("class_cells", "class_counts", "class_index", "class_checks")


class TableRow(NamedTuple):
    key: int
    column: int
    """Its place among the table's keys."""
    counts: tuple[int, ...]


class NeedsFullReader(Exception):
    """The file is not as this version writes it. The full reader will cope, or say why not."""


class ModelFile:
    """An open model file, whose arrays are read only as far as they are asked for."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        try:
            self._members = dict(self._directory())
            self.meta: dict[str, Any] = json.loads(self.whole("meta"))
            usual = (
                self.meta["format"] == FORMAT
                and FIRST_WITH_RECORDS <= self.meta["version"] <= VERSION
            )
        except (OSError, ValueError, KeyError, TypeError, struct.error) as error:
            raise NeedsFullReader from error
        if not usual or sys.byteorder != "little":
            raise NeedsFullReader

    def _read(self, offset: int, size: int) -> bytes:
        return os.pread(self._descriptor, size, offset)

    def _unpack(self, layout: struct.Struct, offset: int) -> tuple[Any, ...]:
        return layout.unpack(self._read(offset, layout.size))

    def _directory(self) -> Iterator[tuple[str, tuple[int, int, int, int]]]:
        """Each array's name, with the offsets of its member, its data and its end, and its CRC."""
        end = os.fstat(self._descriptor).st_size - _END_RECORD.size
        signature, members, _, at = self._unpack(_END_RECORD, end)
        if signature != b"PK\x05\x06":
            raise NeedsFullReader
        for _ in range(members):
            signature, compression, crc, size, *lengths, local = self._unpack(_DIRECTORY_ENTRY, at)
            if signature != b"PK\x01\x02" or compression or local + size > end:
                raise NeedsFullReader
            name = self._read(at + _DIRECTORY_ENTRY.size, lengths[0]).decode()
            at += _DIRECTORY_ENTRY.size + sum(lengths)
            start = local + _LOCAL_HEADER.size + sum(self._unpack(_LOCAL_HEADER, local))
            data = start + _NPY_PREFIX.size + self._unpack(_NPY_PREFIX, start)[0]
            yield name.removesuffix(".npy"), (start, data, start + size, crc)

    def _size(self, name: str) -> int:
        """The bytes in an array."""
        if name not in self._members:
            raise NeedsFullReader
        _, data, end, _ = self._members[name]
        return end - data

    def whole(self, name: str) -> bytes:
        """Read all the bytes of a small array, and check them."""
        if name not in self._members:
            raise NeedsFullReader
        start, data, end, crc = self._members[name]
        member = self._read(start, end - start)
        if zlib.crc32(member) != crc:
            raise NeedsFullReader
        return member[data - start :]

    def numbers(self, name: str, code: str) -> list[Any]:
        """Read a small array, given the `struct` code of its type."""
        return [number for (number,) in struct.iter_unpack(code, self.whole(name))]

    def pairs(self, name: str) -> list[tuple[int, int]]:
        """Read a small array of whole numbers, two at a time."""
        return list(struct.iter_unpack("<2q", self.whole(name)))

    def find(self, table: Table, keys: Iterable[int], width: int) -> Iterator[TableRow]:
        """Look the keys up in a table with `width` counts for each. Absent keys are passed over."""
        index = memoryview(self.whole(table.starts)).cast("Q")
        checks = memoryview(self.whole(table.checks)).cast("I")
        is_narrow = self._size(table.counts) == 2 * width * self._size(table.keys) // 8
        row = struct.Struct(f"<{width}{'H' if is_narrow else 'i'}")
        for number, wanted in groupby(sorted(keys), lambda key: bisect_right(index, key) - 1):
            if number < 0:
                continue
            block, counts = self._block(table, number, row.size, checks[number])
            known = memoryview(block).cast("Q")
            for key in wanted:
                place = bisect_left(known, key)
                if place < len(known) and known[place] == key:
                    found = row.unpack_from(counts, row.size * place)
                    yield TableRow(key, number * INDEX_STRIDE + place, found)

    def _block(self, table: Table, number: int, row_size: int, check: int) -> tuple[bytes, bytes]:
        """Read one block's keys and counts, and check them."""
        first = number * INDEX_STRIDE
        size = min(INDEX_STRIDE, self._size(table.keys) // 8 - first)
        keys = self._read(self._members[table.keys][1] + 8 * first, 8 * size)
        counts = self._read(self._members[table.counts][1] + row_size * first, row_size * size)
        if zlib.crc32(counts, zlib.crc32(keys)) != check:
            raise NeedsFullReader
        return keys, counts
