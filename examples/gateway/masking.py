"""The example gateway's detector, its vault of tokens, and its way of reading a stream."""

import re

DETECTOR = re.compile(
    r"""
      (?P<SECRET> \b (?:AKIA|ASIA|ghp_) \w{16,} | (?<=:) [^\s:/@<>\[\]]+ (?=@[\w.-]+/) )
    | (?P<EMAIL> [\w.%+-]+ @ [\w-]+ (?:\.[\w-]+)+ )
    | (?P<IBAN> \b [A-Z]{2}\d\d (?:\ ?[A-Z\d]{4}){2,7} (?:\ ?[A-Z\d]{1,3})? \b )
    | (?P<CARD> \b \d (?:[ -]?\d){12,18} \b )
    | (?P<SSN> \b \d{3}-\d\d-\d{4} \b )
    | (?P<IP_ADDRESS> \b \d{1,3} (?:\.\d{1,3}){3} \b )
    | (?P<PHONE> (?:\+1[ .-]?)? (?:\(\d{3}\)\ ?|\b\d{3}[ .-]) \d{3}[ .-]\d{4} \b )
    """,
    re.VERBOSE,
)
TOKEN = re.compile(r"<[A-Z_]+_\d+>")

# The end of a stream so far, if more text could still make it a token or an identifier. Only words
# with a digit, or all in capitals, have a space after them inside an identifier.
UNFINISHED_TOKEN = re.compile(r"<[A-Z_\d]*\Z")
UNFINISHED_IDENTIFIER = re.compile(r"(?<![^\s<>])(?:(?:[^\s<>]*\d[^\s<>]*|[A-Z]+) )*[^\s<>]*\Z")


class Vault:
    """One request's tokens. `values` maps each token to what it stands for."""

    def __init__(self, values):
        self.values = values
        self.tokens = {}

    def mask(self, text):
        return DETECTOR.sub(self._token, text)

    def restore(self, text):
        return TOKEN.sub(lambda token: self.values.get(token[0], token[0]), text)

    def _token(self, found):
        token = self.tokens.setdefault(found[0], f"<{found.lastgroup}_{len(self.tokens) + 1}>")
        self.values[token] = found[0]
        return token


def remove_identifiers(text):
    return DETECTOR.sub(lambda found: f"[{found.lastgroup}]", text)


class Stage:
    """It changes a stream's text, and holds back the end that `unfinished` matches."""

    def __init__(self, change, unfinished):
        self._change, self._unfinished = change, unfinished
        self._held = ""

    def feed(self, piece, is_last=False):
        text = self._held + piece
        end = None if is_last else self._unfinished.search(text)
        cut = end.start() if end else len(text)
        self._held = text[cut:]
        return self._change(text[:cut])
