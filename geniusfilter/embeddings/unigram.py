"""The tokenizer of the default multilingual model, in a fifth of the memory that `tokenizers` takes for it.

That library builds a trie of the 500,000 tokens, which costs each web process 3 seconds and 575 MB.
"""

import re
import string
import unicodedata
from array import array
from pathlib import Path

import orjson

# The shape of its table, which also identifies a copy of the model in a local directory.
MULTILINGUAL_SHAPE = (500_353, 256)
_WORD_START = "▁"
# The few longer tokens are not matched. Those of Chinese, Japanese and Korean are shorter than others.
MAX_TOKEN_LENGTH, MAX_CJK_TOKEN_LENGTH = 22, 7
_FIRST_CJK_CHARACTER = "\u2e80"
# The log probability of a character that is not in the vocabulary, far below that of any token.
_UNKNOWN_SCORE = -100.0
_WORD_PATTERN = re.compile(f"[{re.escape(string.punctuation)}]|[^\\s{re.escape(string.punctuation)}]+")


class UnigramTokenizer:
    def __init__(self, path: Path) -> None:
        """Load the vocabulary from the tokenizer.json at `path`."""
        model = orjson.loads(path.read_bytes())["model"]
        self.unknown_id: int = model["unk_id"]
        self._scores = array("d", (score for _, score in model["vocab"]))
        # New strings are allocated together, so that the memory of the parsed file can be released.
        tokens = "\0".join(token for token, _ in model.pop("vocab"))
        self._token_ids = {token: token_id for token_id, token in enumerate(tokens.split("\0"))}
        self.token_count = len(self._scores)

    def encode_text(self, text: str) -> list[int]:
        # The vocabulary has its rarer words in lowercase only.
        words = _WORD_PATTERN.findall(unicodedata.normalize("NFKC", text).lower())
        return [token_id for word in words for token_id in self._encode_word(_WORD_START + word)]

    def _encode_word(self, word: str) -> list[int]:
        """Return the most probable segmentation of `word`, by the Viterbi algorithm."""
        # For each prefix of `word`: its best score, and the start and id of its last token.
        best = [(0.0, 0, 0)]
        for end in range(1, len(word) + 1):
            choice = (best[end - 1][0] + _UNKNOWN_SCORE, end - 1, self.unknown_id)
            max_length = MAX_TOKEN_LENGTH if word[end - 1] < _FIRST_CJK_CHARACTER else MAX_CJK_TOKEN_LENGTH
            for start in range(max(0, end - max_length), end):
                token_id = self._token_ids.get(word[start:end])
                if token_id is not None and (score := best[start][0] + self._scores[token_id]) > choice[0]:
                    choice = (score, start, token_id)
            best.append(choice)
        token_ids, end = [], len(word)
        while end:
            _, end, token_id = best[end]
            token_ids.append(token_id)
        return token_ids[::-1]
