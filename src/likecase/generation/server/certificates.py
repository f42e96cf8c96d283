"""Which certificates are trusted, and what to do about one that is not."""

import ssl
from pathlib import Path

from likecase.core.errors import UserError

# These are OpenSSL's codes for why a certificate was refused.
OUT_OF_DATE, OTHER_HOST = {9, 10}, {62, 64}


def trusting(ca_file: str) -> ssl.SSLContext:
    """A context that trusts the certificates in this file alone, even one that is not a root."""
    try:
        context = ssl.create_default_context(cafile=Path(ca_file).expanduser())
    except OSError:
        raise UserError(
            f"No certificate can be read from {ca_file}. Put a PEM file's full path in `ca_file`."
        ) from None
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def lasting_problem(error: BaseException | None) -> str | None:
    """The cause and remedy of a failed connection, if it is a fault of TLS that no waiting will mend."""
    while error and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    if getattr(error, "reason", None) == "WRONG_VERSION_NUMBER":
        return "does not speak TLS. Correct the port in `url`, or begin it with http://."
    if not isinstance(error, ssl.SSLCertVerificationError):
        return None
    if error.verify_code in OTHER_HOST:
        remedy = "In `url`, write the host's name as its certificate has it."
    elif error.verify_code in OUT_OF_DATE:
        remedy = "Have it renewed, or correct this machine's clock."
    else:
        remedy = "If your site issues its own, put the path of its authority's certificate, a PEM file, in `ca_file`."
    return f"has a certificate that cannot be trusted ({error.verify_message}). {remedy}"
