import gzip

from geniusfilter.ingest.crawl.query_auth import QueryAuth
from geniusfilter.ingest.sources import lifecycle

TOKEN = b"t0ken-0123456789abcdef"
LINK = b"/a?access_token=" + TOKEN


def redact_body(body):
    source, _ = lifecycle.create_source(f"http://127.0.0.1/?access_token={TOKEN.decode()}")
    return QueryAuth(source).redact_body(body)


def test_every_member_of_a_gzip_body_is_kept_and_redacted(db):
    body = gzip.compress(LINK + b" first ") + gzip.compress(LINK + b" second")
    assert gzip.decompress(redact_body(body)) == b"/a first /a second"


def test_a_literal_token_is_redacted_from_corrupt_gzip_data(db):
    body = gzip.compress(b" " + LINK + b" ", compresslevel=0) + b"trailing garbage"
    assert TOKEN in body
    assert TOKEN not in redact_body(body)
