"""Download the default embedding models, which the tests themselves never do."""

from geniusfilter.embeddings import sources
from geniusfilter.utils.progress import discard_progress

if __name__ == "__main__":
    for name in (sources.ENGLISH_MODEL, sources.MULTILINGUAL_MODEL):
        print(sources.download_model(name, discard_progress).directory)
