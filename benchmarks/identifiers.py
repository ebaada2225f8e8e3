"""How often a search for an identifier puts the section that defines it first, in a Sphinx manual.

    python -m benchmarks.identifiers DIRECTORY [--install DIRECTORY] [--sample N] [--misses]

DIRECTORY holds the manual's HTML and its objects.inv, which is the ground truth. A search succeeds if the
page and the anchor of its first result are those of a definition of the name, of which there may be several.
Each name is searched qualified (`os.path.join`) and as people type it: a function or a class without its
module (`join`), a member with its class (`Path.glob`).
"""

import argparse
import os
import random
import re
import tempfile
import zlib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import django

from benchmarks.measure import get_install_environment, print_table

GROUP_BY_ROLE = {
    **dict.fromkeys(
        ("py:function", "py:class", "py:exception", "std:setting"), "Functions, classes, settings"
    ),
    **dict.fromkeys(("py:method", "py:attribute", "py:property"), "Methods, attributes"),
    **dict.fromkeys(("py:module", "py:data", "std:envvar"), "Modules, constants, environment variables"),
    **dict.fromkeys(("c:function", "c:macro", "c:type"), "C functions, macros, types"),
}
# These name a place in the text, and define nothing.
LABEL_ROLES = ("std:label", "std:doc", "c:functionParam")
INVENTORY_HEADER_LINE_COUNT = 4
INVENTORY_LINE_PATTERN = re.compile(r"^(.+?) +(\w+:\S+) +-?\d+ (\S*) ", re.MULTILINE)


class Definition(NamedTuple):
    name: str
    role: str
    # The path below the manual's directory, #, and the anchor.
    location: str

    def get_typed_name(self) -> str:
        is_member = GROUP_BY_ROLE[self.role] == GROUP_BY_ROLE["py:method"]
        return self.name if self.role == "py:module" else ".".join(self.name.split(".")[-1 - is_member :])


def read_inventory(path: Path) -> list[Definition]:
    compressed_lines = path.read_bytes().split(b"\n", INVENTORY_HEADER_LINE_COUNT)[-1]
    return [
        Definition(name, role, unquote(location).replace("$", name))
        for name, role, location in INVENTORY_LINE_PATTERN.findall(zlib.decompress(compressed_lines).decode())
        if role not in LABEL_ROLES
    ]


def map_names_to_locations(definitions: list[Definition]) -> dict[str, set[str]]:
    """Map each name, and each dotted suffix of one, to the locations that define it."""
    locations = defaultdict(set)
    for name, _, location in definitions:
        parts = name.split(".")
        for index in range(len(parts)):
            locations[".".join(parts[index:])].add(location)
    return locations


def add_manual(directory: Path, data_directory: str) -> None:
    """Start Django on the install in `data_directory`, and add or refresh the manual."""
    environment = get_install_environment(data_directory)
    os.environ.clear()
    os.environ.update(environment, DJANGO_SETTINGS_MODULE="geniusfilter.settings")
    django.setup()
    from geniusfilter.operations.install import prepare_install
    from geniusfilter.pipeline.ingestion import add_sources

    prepare_install()
    add_sources([str(directory)])


def find_first_location(query: str) -> str:
    from geniusfilter.search.service import search_pages

    for result in search_pages(query, limit=1).results:
        # The URL is /files/SOURCE/PATH.
        return f"{unquote(result.url).split('/', 3)[3]}#{result.section.anchor if result.section else ''}"
    return ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--install", help="a data directory to keep and reuse")
    parser.add_argument("--sample", type=int, metavar="N", help="search at most N names of each row and form")
    parser.add_argument("--misses", action="store_true", help="print each failed search")
    options = parser.parse_args()
    definitions = read_inventory(options.directory / "objects.inv")
    locations_by_name = map_names_to_locations(definitions)

    def measure_names(names: set[str]) -> str:
        queries = random.Random(0).sample(sorted(names), min(options.sample or len(names), len(names)))
        first_locations = {query: find_first_location(query) for query in sorted(queries)}
        misses = [
            query for query, location in first_locations.items() if location not in locations_by_name[query]
        ]
        for query in misses if options.misses else ():
            print(f"{query}: got {first_locations[query]}, expected {min(locations_by_name[query])}")
        return f"{1 - len(misses) / len(queries):.1%} of {len(queries):,}"

    rows = []
    with tempfile.TemporaryDirectory() as temporary_directory:
        add_manual(options.directory, options.install or temporary_directory)
        for group in dict.fromkeys(GROUP_BY_ROLE.values()):
            if members := [item for item in definitions if GROUP_BY_ROLE.get(item.role) == group]:
                name_sets = {item.name for item in members}, {item.get_typed_name() for item in members}
                rows.append([group, *map(measure_names, name_sets)])
    print_table(["Names", "Qualified", "As typed"], rows)


if __name__ == "__main__":
    main()
