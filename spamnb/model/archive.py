"""Read and write the .npz whole, with NumPy."""

import json
import zipfile
from collections.abc import Collection, Mapping
from typing import Any, BinaryIO
from zlib import crc32

import numpy as np

from spamnb.errors import SpamnbError, reason
from spamnb.model.lookup import CLASSES, FORMAT, INDEX_STRIDE, TOKENS, VERSION

Arrays = dict[str, Any]


def write(file: BinaryIO, meta: Mapping[str, Any], arrays: Arrays) -> None:
    """Write the arrays, with the indexes and checksums that `lookup` needs."""
    description = json.dumps({"format": FORMAT, "version": VERSION, **meta}, default=int).encode()
    members: Arrays = {"meta": np.frombuffer(description, np.uint8), **arrays}
    if "counts" in arrays and arrays["counts"].max(initial=0) <= np.iinfo(np.uint16).max:
        members["counts"] = arrays["counts"].astype(np.uint16)  # a quarter off the file
    for name, array in members.items():
        members[name] = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
    for table in (TOKENS, CLASSES):
        if table.keys in members:
            members[table.starts] = members[table.keys][::INDEX_STRIDE].copy()
        if table.counts in members:
            keys, counts = members[table.keys], members[table.counts]
            blocks = [slice(at, at + INDEX_STRIDE) for at in range(0, len(keys), INDEX_STRIDE)]
            checks = [crc32(counts[block], crc32(keys[block])) for block in blocks]
            members[table.checks] = np.array(checks, "<u4")
    np.savez(file, **members)


def read(path: str, skip: Collection[str] = ()) -> tuple[dict[str, Any], Arrays]:
    """Read the description and the arrays. The zip format checks each against its CRC."""
    try:
        file = open(path, "rb")  # noqa: SIM115
    except FileNotFoundError:
        raise missing(path) from None
    except OSError as error:
        cure = "name a model file that you can read with --model"
        raise SpamnbError(f"cannot read the model {path}: {reason(error)}; {cure}") from None
    with file:
        if not b"PK\x03\x04".startswith(file.read(4)):
            raise _foreign(path)
        try:
            with zipfile.ZipFile(file) as archive:
                meta = _description(archive, path)
                names = [name.removesuffix(".npy") for name in archive.namelist()]
                arrays = {name: _array(archive, name) for name in names if name not in skip}
                if "counts" in arrays:
                    arrays["counts"] = arrays["counts"].astype(np.int32, copy=False)
                return meta, arrays
        except (SpamnbError, MemoryError):
            raise
        except Exception:  # damage shows as any of a dozen errors from zipfile and NumPy
            raise damaged(path) from None


def missing(path: str) -> SpamnbError:
    return SpamnbError(f"no model at {path}; make one with `spamnb train HAM SPAM`")


def damaged(path: str) -> SpamnbError:
    return SpamnbError(f"the model {path} is damaged or cut short; restore a copy or train again")


def too_new(path: str) -> SpamnbError:
    return SpamnbError(f"the model {path} is from a newer spamnb; upgrade, or train again")


def _foreign(path: str) -> SpamnbError:
    return SpamnbError(f"{path} is not a spamnb model; name the file that `spamnb train` wrote")


def _description(archive: zipfile.ZipFile, path: str) -> dict[str, Any]:
    if "meta.npy" not in archive.namelist():
        raise _foreign(path)
    try:
        meta: dict[str, Any] = json.loads(_array(archive, "meta").tobytes())
    except ValueError:
        raise _foreign(path) from None
    if not isinstance(meta, dict) or meta.get("format") != FORMAT:
        raise _foreign(path)
    if meta["version"] > VERSION:
        raise too_new(path)
    return meta


def _array(archive: zipfile.ZipFile, name: str) -> Any:
    with archive.open(name + ".npy") as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # reaching the end is what checks the CRC
            raise zipfile.BadZipFile(name)
    return array
