"""Reads what a provider's error says about a request."""

import re

_OUT_OF_CREDIT = re.compile(r"insufficient_quota|credit balance is too low")
_TOO_MANY_TOKENS = re.compile(r"(?i)too (large|long|many)|exceed|context|maximum")
_NOT_TAKEN = re.compile(
    r"(?i)support|unknown|unrecogni[sz]ed|unexpected|extra|additional|not (allowed|permitted)"
)
_PARAMETERS = {
    "max_tokens": re.compile(r"max_tokens"),
    "temperature": re.compile(r"temperature"),
    "schema": re.compile(r"response_format|json_schema|output_config|output format"),
    # It is an ordinary word too, and an error may quote the text or the whole request.
    "store": re.compile(
        r"""(?ix)
        (?: (?<=["'`.]) | (?<=:\s) | (?<=field\s) | (?<=parameter\s) | (?<=argument\s) )
        store \b (?! [\\"']* : \s* false ) (?= \s* [^\w\s] | \s* $ | \s (is|field|parameter) \b )
        """
    ),
}


def refused_parameters(complaint: str) -> set[str]:
    """Return the parameters that an error says the server does not take."""
    named = {name for name, pattern in _PARAMETERS.items() if pattern.search(complaint)}
    if is_about_length(complaint):
        named.discard("max_tokens")
    if not _NOT_TAKEN.search(complaint):
        named.discard("store")
    return named


def is_about_length(complaint: str) -> bool:
    """Return whether an error says that the request asks for more tokens than fit."""
    return "tokens" in complaint and bool(_TOO_MANY_TOKENS.search(complaint))


def is_out_of_credit(status: int, complaint: str) -> bool:
    """Return whether an error means that no call will work until the account is paid."""
    return status == 402 or bool(_OUT_OF_CREDIT.search(complaint))
