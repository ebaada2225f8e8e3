import pytest

from tests.fuzz.registry import TARGETS

# A backup cannot be made inside a transaction.
NAMES = [pytest.param(name, marks=pytest.mark.django_db(transaction=name == "backup")) for name in TARGETS]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_mutated_input_keeps_the_invariants_or_raises_user_error(name):
    target = TARGETS[name]
    for seed in target.seeds:
        target.check(seed)
    for data in target.generate_mutants(target.test_iterations):
        try:
            target(data)
        except Exception as error:
            error.add_note(f"Input: {data!r}")
            raise
