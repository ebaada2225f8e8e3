"""A source's credentials, and their encryption under the secret key."""

import json
from base64 import urlsafe_b64encode
from dataclasses import asdict, dataclass

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.utils.crypto import salted_hmac

# Stored ciphertexts depend on this value.
_KEY_SALT = "source credentials"


@dataclass(frozen=True, repr=False)
class Credentials:
    """The field names are stored, as JSON keys inside the ciphertext."""

    username: str = ""
    password: str = ""
    # One `Name: value` per line.
    headers: str = ""
    # The credential parameters of the source URL, such as `access_token=…`.
    secret_query: str = ""
    # If True, `secret_query` is sent with the source URL only, and not with the other URLs of its host.
    start_url_only: bool = False

    def __bool__(self) -> bool:
        return bool(self.username or self.password or self.headers.strip() or self.secret_query)


def encrypt_credentials(credentials: Credentials, secret_key: str) -> str:
    """Return the ciphertext, or an empty string if `credentials` is empty."""
    if not credentials:
        return ""
    return _derive_cipher(secret_key).encrypt(json.dumps(asdict(credentials)).encode()).decode()


def decrypt_credentials(ciphertext: str, *secret_keys: str) -> Credentials:
    """Return empty credentials if `ciphertext` is empty or none of `secret_keys` decrypts it."""
    try:
        return Credentials(**json.loads(MultiFernet(map(_derive_cipher, secret_keys)).decrypt(ciphertext)))
    except InvalidToken:
        return Credentials()


def _derive_cipher(secret_key: str) -> Fernet:
    return Fernet(urlsafe_b64encode(salted_hmac(_KEY_SALT, "", secret_key, algorithm="sha256").digest()))
