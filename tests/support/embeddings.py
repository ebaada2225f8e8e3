"""A tiny embedding model in which the words of one concept are similar, and all others unrelated."""

import json
import string

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from tests.support.corpus import SUBJECTS

DIMENSIONS = 256
CONCEPTS = [
    *SUBJECTS.values(),
    "car cars automobile vehicle",
    "repair repairs fix mend",
    "holiday holidays vacation leave",
    "lunch dinner meal meals",
    "price prices cost costs fee",
    "printer printers copier",
    "library",
    "school",
    "sport sports football tennis",
    "news",
]
# Their vectors are short, as in a real model.
FUNCTION_WORDS = (
    "the a an and are of to is in on at for how what when where do does can i my you it much part"
)


def write_model(directory, concepts=CONCEPTS):
    """Write a model in Model2Vec's format. Any other word is split into letters with short vectors."""
    rng = np.random.default_rng(0)
    characters = string.ascii_lowercase + string.digits + string.punctuation
    weak_tokens = ["[UNK]", *FUNCTION_WORDS.split(), *characters, *(f"##{letter}" for letter in characters)]
    vectors = {token: 0.03 * rng.normal(size=DIMENSIONS) for token in weak_tokens}
    for concept in concepts:
        center = rng.normal(size=DIMENSIONS)
        vectors |= {word: center + 0.5 * rng.normal(size=DIMENSIONS) for word in concept.split()}
    tokenizer = Tokenizer(models.WordPiece({token: i for i, token in enumerate(vectors)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    directory.mkdir(exist_ok=True)
    (directory / "tokenizer.json").write_text(tokenizer.to_str())
    write_tensors(directory, embeddings=np.array(list(vectors.values()), dtype="<f4"))
    return directory


def write_tensors(directory, **tensors):
    header, data = {}, b""
    for name, tensor in tensors.items():
        offsets = [len(data), len(data) + tensor.nbytes]
        header[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": offsets}
        data += tensor.tobytes()
    encoded = json.dumps(header).encode().ljust(1024)
    (directory / "model.safetensors").unlink(missing_ok=True)
    (directory / "model.safetensors").write_bytes(len(encoded).to_bytes(8, "little") + encoded + data)
