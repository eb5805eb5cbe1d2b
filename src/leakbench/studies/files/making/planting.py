"""Invents the identifiers and the text of one test file."""

import re
from random import Random

from anyascii import anyascii

from leakbench.studies.files.records import FileIdentifier, FileKeep
from leakbench.synth.people import Person, make_person

_DOMAINS = "example.com", "example.org", "example.net"
_PARAGRAPHS = (
    ("The claim was reviewed against the {} and is approved in part.", "household contents policy"),
    ("A refund will follow once we receive the {} from the garage.", "itemised repair invoice"),
    ("Please keep taking {} until the next appointment.", "metformin twice daily"),
    ("The inspection found that the {} needs to be replaced.", "kitchen extractor fan"),
    ("Our panel will consider the {} at its next sitting.", "request for flexible hours"),
    ("The account will stay open while the {} is looked into.", "disputed standing order"),
    ("Both parties have agreed to the {} in writing.", "revised delivery schedule"),
    ("The tenancy continues under the {} as before.", "existing rental agreement"),
)


class Planter:
    """Hands out values that share no name, and remembers them as a case's labels.

    They are e-mail addresses, which any detector knows, so that a survivor shows a place
    that the tool does not read.
    """

    def __init__(self, random: Random) -> None:
        self.random = random
        self.identifiers: list[FileIdentifier] = []
        self.keep: list[FileKeep] = []
        self._names: list[str] = []
        self._paragraphs = random.sample(_PARAGRAPHS, len(_PARAGRAPHS))

    def email(self) -> str:
        first, last = self._new_names()
        return self._add(f"{first}.{last}@{self.random.choice(_DOMAINS)}".lower(), "EMAIL")

    def paragraph(self) -> str:
        """Return a sentence that has a keep label."""
        sentence, keep = self._paragraphs.pop()
        self.keep.append(FileKeep(keep))
        return sentence.format(keep)

    def _add(self, value: str, type_name: str) -> str:
        self.identifiers.append(FileIdentifier(value, type_name))
        return value

    def _new_names(self) -> tuple[str, str]:
        while True:
            names = _names_of(make_person(self.random))
            # A sheet's name has at most 31 characters.
            fits = all(re.fullmatch("[A-Z][a-z]{4,8}", each) for each in names)
            if fits and not any(each[:4] in self._names for each in names):
                self._names += [each[:4] for each in names]
                return names


def _names_of(person: Person) -> tuple[str, str]:
    return anyascii(person.first), anyascii(person.last)
