"""Convert the errors of libraries into messages for the operator."""

from logging import Filter, LogRecord

from typing_extensions import override


def describe_error(error: BaseException) -> str:
    """Return the message of `error` as one line that ends with punctuation."""
    message = " ".join(str(getattr(error, "strerror", None) or error).split())
    return message if message.endswith((".", "?")) else f"{message}."


class DisallowedHostFilter(Filter):
    """Replace Django's record, which has a traceback and refers to `ALLOWED_HOSTS`, a hidden setting."""

    @override
    def filter(self, record: LogRecord) -> bool:
        record.msg = "Refused a request for another host name. If it is yours, set GENIUSFILTER_PUBLIC_URL."
        record.args = record.exc_info = None
        return True
