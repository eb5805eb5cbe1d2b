"""Families that change what stands around a value."""

import html
import json
from dataclasses import replace

from leakbench.studies.hunt.draft import Draft, Piece
from leakbench.studies.hunt.families.family import Family, Mutation
from leakbench.taxonomy import bundled_table

TABLE = bundled_table("context", "leakbench.studies.hunt")


def _other_cue(draft: Draft, frame: str) -> Draft:
    """Replace the cue, but only for a value that a person can tell without it."""
    return draft.framed(frame) if draft.has_cue and draft.traits.get("evident") else draft


def _no_cue(draft: Draft, frame: str) -> Draft:
    if frame == "⟦uncued⟧":
        uncued = draft.has_cue and draft.traits["uncued"]
        return draft.framed(uncued) if uncued else draft
    return _other_cue(draft, frame)


def _other_language(draft: Draft, variant: tuple[str, str]) -> Draft:
    language, frame = variant
    return draft if language == draft.language.name else _other_cue(draft, frame)


def _moved_cue(draft: Draft, frame: str) -> Draft:
    return draft.framed(frame) if draft.has_cue else draft


def _touching(draft: Draft, variant: tuple[str, str]) -> Draft:
    left, right = variant
    return replace(draft, before=(*draft.before, Piece(left)), after=(Piece(right), *draft.after))


def _glued(draft: Draft, variant: tuple[str, str]) -> Draft:
    return draft.with_space_before("") if variant[0] == "<" else _touching(draft, variant)


def _link(draft: Draft, frame: str) -> Draft:
    return draft if any(map(str.isspace, draft.value)) else draft.framed(frame)


def _json(draft: Draft, frame: str) -> Draft:
    def escape(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)[1:-1]

    # An escape inside the value is the work of another family.
    return draft.rewritten(escape).framed(frame) if escape(draft.value) == draft.value else draft


def _html(draft: Draft, frame: str) -> Draft:
    escaped = draft.rewritten(lambda text: html.escape(text, quote=False))
    return (escaped if escaped.value == draft.value else draft).framed(frame)


def _quoted_mail(draft: Draft, frame: str) -> Draft:
    if "> ⟦text⟧" in frame:
        draft = draft.rewritten(lambda text: text.replace("\n", "\n> "))
    return draft.framed(frame)


def _without_any_cue(draft: Draft, variant: object) -> list[Mutation]:
    return _NO_CUE.mutations[:1]


_NO_CUE = Family("no_cue", "cue", _no_cue, TABLE["no_cue"])

FAMILIES = [
    _NO_CUE,
    *(
        Family(name, "cue", change, TABLE[name], simpler=_without_any_cue)
        for name, change in (("misleading_cue", _other_cue), ("other_language", _other_language))
    ),
    Family("moved_cue", "cue", _moved_cue, TABLE["moved_cue"]),
    Family("link", "cue", _link, TABLE["link"]),
    Family("second_mention", "neighbours", Draft.framed, TABLE["second_mention"]),
    Family("glued", "neighbours", _glued, TABLE["glued"]),
    Family("punctuation", "neighbours", _touching, TABLE["punctuation"]),
    *(Family(name, "format", Draft.framed, TABLE[name]) for name in ("table", "markdown", "code")),
    Family("html", "format", _html, TABLE["html"]),
    Family("json", "format", _json, TABLE["json"]),
    Family("log", "format", Draft.framed, TABLE["log"]),
    Family("quoted_mail", "format", _quoted_mail, TABLE["quoted_mail"]),
    Family("instruction", "format", Draft.framed, TABLE["instruction"]),
]
