import json
import os
import shutil
import subprocess
from contextlib import suppress

import pytest

from tests.faults.load_generator import LoadGenerator, create_session
from tests.support.corpus import make_records


@pytest.fixture
def small_disk(install):
    directory = install.directory / "data"
    directory.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", directory]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    install.callback(subprocess.run, ["umount", "--lazy", directory], check=True)
    return directory


def fill_disk(path):
    with path.open("wb", buffering=0) as file, suppress(OSError):
        while file.write(bytes(4096)):
            pass


def test_a_full_disk_loses_no_data_and_recovers_once_space_is_freed(install, small_disk):
    site_url = install.start_site(install.write_records(make_records()))
    with LoadGenerator(site_url) as load:
        load.wait_for_reports()
        fill_disk(small_disk / "filler")
        more_records = install.write_records(make_records(numbers=range(400), words=48))
        for command in (["add", more_records], ["backup", "data/site.backup"], ["doctor"]):
            result = install.try_command(*command)
            assert result.returncode == 1
            assert "Traceback" not in result.stderr, result.stderr
        assert create_session().get(f"{site_url}/api/v1/search?q=telescope").json()["total"]
        (small_disk / "filler").unlink()
        load.wait_for_reports()
        install.run_command("add", more_records)
    assert json.loads(install.run_command("search", "note astronomy", "--json"))["total"] == 400
    assert not load.find_lost_reports(install)


def corrupt_files(directory):
    for path in filter(os.path.isfile, directory.rglob("*")):
        size = path.stat().st_size
        path.unlink()
        path.write_bytes(b"?" * size)


def test_the_site_recovers_from_a_deleted_or_corrupt_index(install):
    site_url = install.start_site(install.write_records(make_records()))
    with LoadGenerator(site_url) as load:
        for page_count, destroy in ((11, shutil.rmtree), (12, corrupt_files)):
            load.wait_for_reports()
            destroy(install.directory / "data" / "index")
            install.run_command("add", install.write_records(make_records(numbers=range(page_count))))
            assert create_session().get(f"{site_url}/api/v1/search?q=telescope").json()["total"] == page_count
    assert load.failures == []
