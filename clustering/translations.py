"""The groups of live pages that translate each other. All members of a group have one assignment."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from clustering.algorithms.types import BoolArray, IntArray
from clustering.assignments import Assignments, find_indexes
from clustering.models import Translation

_CODE_ALIASES = {"nb": "no", "nn": "no", "iw": "he"}


def get_language_code(tag: str) -> str:
    """Return the primary subtag of the language tag `tag`, such as "pt" for "pt-BR", or "" if invalid."""
    code = tag.replace("_", "-").partition("-")[0].lower()
    return _CODE_ALIASES.get(code, code) if len(code) <= 3 and code.isascii() and code.isalpha() else ""


class GroupMember(NamedTuple):
    """The fields of `Translation` that describe a member."""

    page_id: int
    group: int
    rank: int
    language: str
    is_untranslated: bool


class TranslationGroups:
    """The original of a group is its live member of the lowest rank. It stands for the group in topics."""

    def __init__(self, members: Iterable[GroupMember] = ()) -> None:
        groups = defaultdict(list)
        for member in sorted(members, key=lambda member: (member.group, member.rank)):
            groups[member.group].append(member)
        # By group, each with its original first. Both arrays are aligned with it.
        self.members = [member for group in groups.values() if len(group) > 1 for member in group]
        self.page_ids = np.array([member.page_id for member in self.members], dtype=np.int64)
        self.original_ids = np.array([groups[m.group][0].page_id for m in self.members], dtype=np.int64)
        # The members that are not originals.
        self.translation_ids = self.page_ids[self.page_ids != self.original_ids]
        self._groups_by_page = {member.page_id: groups[member.group] for member in self.members}

    @classmethod
    def load_live(cls, is_live: BoolArray) -> Self:
        """Load the groups, with only the members for which `is_live`, which is indexed by page id."""
        rows = Translation.objects.filter(group__isnull=False, page__lt=len(is_live))
        members = map(GroupMember._make, rows.values_list(*GroupMember._fields))
        return cls(member for member in members if is_live[member.page_id])

    def list_members(self, page_id: int) -> list[GroupMember]:
        """Return the group of `page_id`, its original first, or an empty list if it has none."""
        return self._groups_by_page.get(page_id, [])

    def list_member_ids(self, page_id: int) -> list[int]:
        """Return the ids of `page_id` and its translations."""
        return [member.page_id for member in self.list_members(page_id)] or [page_id]

    def to_original_ids(self, page_ids: IntArray) -> IntArray:
        """Replace each translation in `page_ids` by its original."""
        indexes = find_indexes(page_ids, self.page_ids)
        return np.where(indexes >= 0, np.append(self.original_ids, 0)[indexes], page_ids)

    def share_assignments(self, assignments: Assignments) -> Assignments:
        """Return the rows to write into `assignments` so that the members of each group have equal rows.

        They take the original's row, unless only another member has one, is locked or was clustered.
        """
        rows, has_row = assignments.select_pages(self.page_ids), assignments.find_rows(self.page_ids) >= 0
        order = np.lexsort((~rows.is_clustered, ~rows.is_locked, ~has_row, self.original_ids))
        sources = order[np.searchsorted(self.original_ids[order], self.original_ids)]
        columns = (has_row, rows.assigned_topics, rows.initial_topics, rows.is_locked, rows.is_clustered)
        is_outdated = has_row[sources] & np.any([column != column[sources] for column in columns], axis=0)
        updates = assignments.select_pages(self.page_ids[sources[is_outdated]])
        updates.page_ids = self.page_ids[is_outdated]
        return updates
