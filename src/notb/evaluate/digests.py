"""The digest by which a rerun recognises a stored label or baseline result."""

import hashlib

import msgspec


def digest(*parts: object) -> str:
    """Stored rows carry it, so it must not change."""
    return hashlib.sha256(msgspec.json.encode(parts, order="deterministic", enc_hook=str)).hexdigest()[:32]
