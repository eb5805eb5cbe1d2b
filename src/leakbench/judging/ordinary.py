"""Ordinary replacements: names, dates and grouped numbers as people write them.

Most surrogates are ordinary. They cannot hold a placeholder, an encoding, a hash, an initial or
filler, so the fast path does not search them for those.
"""

import re

# A word of three or four letters may be base64, unless its second letter rules that out.
# An x may be part of a mask, and one letter three times running may be filler.
_WORD = r"[A-WYZ](?:[a-wyz]{4,20}+|[aehopru][a-wyz]{1,2}+)"
_YEAR = r"(?:19|20)[0-9][0-9]"
ORDINARY = re.compile(
    rf"""(?!.*([a-z])\1\1)
         (?: [0-9]{{1,4}} [/-] [0-9]{{1,4}} [/-] [0-9]{{4}}
           | {_YEAR} - [0-9][0-9] - [0-9][0-9]
           | (?: [0-9][0-9]? \ {_WORD} | {_WORD} \ [0-9][0-9]?, ) \ {_YEAR}
           | {_WORD} (?:\ {_WORD}){{0,3}}
         ) [.,]?""",
    re.VERBOSE,
)
