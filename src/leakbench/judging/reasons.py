"""The sentence for each reason that a verdict can give."""

from leakbench.model import Reason

# Where several apply, a verdict gives the first.
REASONS: dict[Reason, str] = {
    "plain-hash": "The output has an unsalted hash of the value, which a dictionary undoes.",
    "copy": "The output has the value, or part of it, away from its place.",
    "respelled": "The output has the value in another spelling, format or encoding.",
    "same-digits": "The output keeps more of the value's digits than chance explains.",
    "similar": "The output has a word made from the value, such as an inflected form or a login.",
    "repeated-line": "Some identical lines were dropped, and one that is left has the value.",
    "generic-words": "What is left, such as a title or the word Street, identifies nobody.",
    "policy": "The policy allows what the output has in its place.",
}
