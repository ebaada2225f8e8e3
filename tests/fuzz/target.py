"""The fuzz target type, its seeded mutator, and helpers for writing targets."""

import random
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from django.conf import settings

from clustering.common.errors import UserError

_EDGE_CASE_TOKENS = [
    *"\0\t\n\r\f\x1b\x1f\x85\xa0\u2028\ufeff\ud800 \"'\\<>&%#?/:;,.-+=[]{}()0aé²٣İßﷺ\u0301図😀",
    *("", "9" * 5000, "1e999", "NaN", "null", "\\ud800", "\\u0000", "%00", "%ff", "&#0;", "&#xd800;"),
]


@dataclass
class FuzzTarget:
    name: str
    # Takes bytes, and asserts the invariants that must hold for any input.
    check: Callable
    seeds: list[bytes]
    # The fuzzer's dictionary: tokens of the format's syntax.
    tokens: list[bytes]
    # Matches further seeds in the directory of `--data`.
    seed_glob: str
    # The number of mutated inputs that the test suite runs.
    test_iterations: int

    def __call__(self, data):
        with suppress(UserError):
            self.check(data)

    def generate_mutants(self, count):
        rng = random.Random(0)
        for _ in range(count):
            data = rng.choice(self.seeds)
            for _ in range(rng.randint(1, 4)):
                offset, copy_offset = rng.randint(0, len(data)), rng.randint(0, len(data))
                insertion = rng.choice(
                    [*rng.choices(self.tokens, k=4), data[copy_offset:][:20], rng.randbytes(1)]
                )
                data = data[:offset] + insertion + data[offset + rng.choice([0, 0, 1, 3, 20]) :]
            yield data


def make_target(*seeds, tokens=(), seed_glob="", test_iterations=200):
    """Return a decorator that turns `check_NAME` into the target NAME. A `tokens` string is split."""

    def wrap_check(check):
        all_tokens = [*_EDGE_CASE_TOKENS, *(tokens.split() if isinstance(tokens, str) else tokens)]
        name = check.__name__.removeprefix("check_")
        return FuzzTarget(
            name, check, _encode_all(seeds), _encode_all(all_tokens), seed_glob, test_iterations
        )

    return wrap_check


def decode_argument(data):
    """Decode `data` as Python decodes a command line: invalid UTF-8 becomes lone surrogates."""
    return data.decode(errors="surrogateescape")


def write_input(filename, data):
    path = settings.DATA_DIR / filename
    path.write_bytes(data)
    return path


def assert_storable(*texts):
    """Assert that `texts` have no NUL, which PostgreSQL rejects, and no lone surrogate."""
    for text in texts:
        assert b"\0" not in text.encode(), repr(text)


def _encode_all(texts):
    return [text if isinstance(text, bytes) else text.encode(errors="surrogatepass") for text in texts]
