"""Runs coverage-guided fuzzing on each target in turn: `python -m tests.fuzz --help`."""

import argparse
import logging
import multiprocessing
import os
import sys
from pathlib import Path

import atheris
import django
from django.conf import settings
from django.db import connections
from django.test.utils import setup_databases, setup_test_environment, teardown_databases

from tests.fuzz import complexity

ARTIFACT_DIRECTORY = Path("build/fuzz")
MAX_INPUT_BYTES = 16_384
# libFuzzer's limit on a dictionary entry.
MAX_TOKEN_BYTES = 64


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz")
    parser.add_argument("targets", nargs="*", help="all by default")
    parser.add_argument("--seconds", type=int, default=60, help="the duration per target")
    parser.add_argument("--data", type=Path, help="a directory of public data with more seed inputs")
    parser.add_argument("--growth", action="store_true", help="search for superlinear time or memory instead")
    options = parser.parse_args()
    targets = load_targets(should_instrument=not options.growth)
    if unknown_names := set(options.targets) - set(targets):
        parser.error(f"unknown targets {sorted(unknown_names)}; the targets are {', '.join(targets)}")
    setup_test_environment()
    databases = setup_databases(verbosity=0, interactive=False, serialized_aliases=[])
    connections.close_all()
    try:
        failed_names = [
            name for name in options.targets or targets if run_in_subprocess(targets[name], options)
        ]
    finally:
        teardown_databases(databases, verbosity=0)
    sys.exit(f"Findings in: {', '.join(failed_names)}." if failed_names else 0)


def load_targets(should_instrument):
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    with atheris.instrument_imports(
        include=["geniusfilter", "tracker"] if should_instrument else ["nothing"]
    ):
        django.setup()
        from tests.fuzz.registry import TARGETS
    logging.disable(logging.WARNING)
    return TARGETS


def run_in_subprocess(target, options):
    """Fuzz `target` in a child, since libFuzzer exits its process. Return the exit status."""
    print(f"== {target.name}", flush=True)
    process = multiprocessing.get_context("fork").Process(target=run_fuzzer, args=[target, options])
    process.start()
    process.join()
    return process.exitcode


def run_fuzzer(target, options):
    if options.growth:
        sys.exit(complexity.search_superlinear_inputs(target, options.seconds))
    corpus_directory = settings.DATA_DIR / target.name
    corpus_directory.mkdir()
    seed_paths = options.data.glob(target.seed_glob) if options.data and target.seed_glob else []
    for index, seed in enumerate([*target.seeds, *(path.read_bytes() for path in seed_paths)]):
        (corpus_directory / str(index)).write_bytes(seed)
    tokens = (token for token in target.tokens if 0 < len(token) <= MAX_TOKEN_BYTES)
    escaped_tokens = ("".join(f"\\x{byte:02x}" for byte in token) for token in tokens)
    dictionary_path = settings.DATA_DIR / f"{target.name}.dict"
    dictionary_path.write_text("".join(f'"{token}"\n' for token in escaped_tokens))
    ARTIFACT_DIRECTORY.mkdir(parents=True, exist_ok=True)
    flags = [
        "-verbosity=0",
        f"-max_total_time={options.seconds}",
        f"-max_len={MAX_INPUT_BYTES}",
        "-timeout=20",
        "-print_final_stats=1",
        f"-dict={dictionary_path}",
        f"-artifact_prefix={ARTIFACT_DIRECTORY}/{target.name}-",
    ]
    atheris.Setup([target.name, *flags, str(corpus_directory)], target)
    atheris.Fuzz()


main()
