import pytest


@pytest.fixture(autouse=True)
def enable_database_access(db):
    pass
