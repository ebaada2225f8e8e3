"""BERTopic with MiniLM and k-means, its documented setup for a fixed topic count. Runs in the peer's Python.

Prints each page's topic as JSON. Without arguments, it only downloads the model.
"""

import gzip
import json
import sys

from sentence_transformers import SentenceTransformer

model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")

if sys.argv[1:]:
    from bertopic import BERTopic
    from sklearn.cluster import KMeans

    with gzip.open(sys.argv[1], "rt", encoding="utf-8") as lines:
        texts = [f"{page['title']}\n{page['text']}" for page in map(json.loads, lines)]
    clusterer = KMeans(int(sys.argv[2]), random_state=0)
    print(json.dumps(BERTopic(embedding_model=model, hdbscan_model=clusterer).fit_transform(texts)[0]))
