"""Each release's data, as `record.py` kept it in `fixtures/VERSION`."""

import gzip
import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

FIXTURES = Path(__file__).with_name("fixtures")
RELEASES = sorted(folder.name for folder in FIXTURES.iterdir() if folder.is_dir())


def write_json(path, document):
    path.write_bytes(gzip.compress(json.dumps(document, indent=1).encode(), mtime=0))


def read_json(release, name):
    return json.loads(gzip.decompress((FIXTURES / release / f"{name}.json.gz").read_bytes()))


def unpack_folder(release, folder):
    """The path of the database."""
    folder.mkdir()
    with tarfile.open(FIXTURES / release / "embedded.tar.xz") as archive:
        for member in archive:
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder / "slotwise.sqlite3"


def redirect_notices(database, old_url, new_url):
    """The recording's receiver is gone, and its port may be anyone's now."""
    with closing(sqlite3.connect(database)) as db, db:
        for table in ("records", "log"):
            db.execute(
                f"UPDATE {table} SET value = CAST(replace(CAST(value AS TEXT), :old, :new) AS BLOB)"
                " WHERE instr(CAST(value AS TEXT), :old)",
                {"old": old_url, "new": new_url},
            )


def copy_backups(release, folder, old_url, new_url):
    for file in sorted((FIXTURES / release / "backups").iterdir()):
        content = gzip.decompress(file.read_bytes()).replace(old_url.encode(), new_url.encode())
        (folder / file.name).write_bytes(gzip.compress(content))
        yield folder / file.name
