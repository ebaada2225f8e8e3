import lzma
from pathlib import Path

import pytest


@pytest.fixture
def format1_backup(tmp_path):
    path = tmp_path / "format1.backup"
    path.write_bytes(lzma.decompress((Path(__file__).parent / "fixtures/format1.backup.xz").read_bytes()))
    return path
