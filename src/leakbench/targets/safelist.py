"""Cancels a target's detections of the terms on a safelist."""

from pathlib import Path

from msgspec.structs import replace
from rapidfuzz.distance import Indel

from leakbench.errors import LeakbenchError
from leakbench.files import read_text
from leakbench.judging.masks import find_masks
from leakbench.judging.ranges import merge, uncovered
from leakbench.judging.spans import apply_spans
from leakbench.model import Output, Range, Span
from leakbench.spelling.words import find_words, fold, squash
from leakbench.targets.stamping import digest_of
from leakbench.taxonomy import type_key


class Safelist:
    """Cancels a detection only if all of it is a term: "Parkinson" spares no Ann Parkinson."""

    def __init__(self, path: object) -> None:
        if not isinstance(path, str | Path):
            raise LeakbenchError("`safelist` is the path of a file with one term a line.")
        lines = read_text(Path(path)).splitlines()
        self._terms = {squash(line) for line in lines if not line.lstrip().startswith("#")} - {""}
        self.stamp = {"terms": len(self._terms), "sha256": digest_of(sorted(self._terms))}

    def cancel(self, text: str, output: Output) -> Output:
        if output.found is not None:
            found = [each for each in output.found if squash(each.value) not in self._terms]
            output = replace(output, found=found)
        spans = output.spans or []
        kept = [span for span in spans if squash(text[span.start : span.end]) not in self._terms]
        if output.text is None:
            return replace(output, spans=kept)
        types = frozenset(type_key(each.type) for each in [*spans, *(output.found or ())])
        masks = find_masks(output.text, text, types)
        # The output is the evidence, so it is rebuilt only if it says no more than the spans do.
        if spans and _without(output.text, masks) == _without(text, _ranges(spans)):
            return (
                output
                if kept == spans
                else replace(output, spans=kept, text=apply_spans(text, kept))
            )
        restored = self._restore(text, output.text, masks)
        return replace(output, text=restored, spans=output.spans and kept)

    def _restore(self, text: str, output: str, masks: list[Range]) -> str:
        """Put each term back where the output has only something new in its place."""
        old = [word.span() for word in find_words(text)]
        between = uncovered(0, len(output), merge(masks))
        words = [word.span() for start, end in between for word in find_words(output, start, end)]
        new = sorted(words + masks)
        old_keys = [fold(text[start:end]) for start, end in old]
        is_mask = set(masks)
        new_keys = ["" if span in is_mask else fold(output[span[0] : span[1]]) for span in new]
        known = set(old_keys)
        pieces, done, a, b = [], 0, 0, 0
        for block in Indel.opcodes(old_keys, new_keys).as_matching_blocks():
            is_term = "".join(old_keys[a : block.a]) in self._terms
            if is_term and known.isdisjoint(new_keys[b : block.b]):
                term = text[old[a][0] : old[block.a - 1][1]]
                if b < block.b:
                    start, end = new[b][0], new[block.b - 1][1]
                else:
                    start = end = new[b - 1][1] if b else 0
                    term = f" {term} "
                pieces += [output[done:start], term]
                done = end
            a, b = block.a + block.size, block.b + block.size
        return "".join([*pieces, output[done:]])


def _ranges(spans: list[Span]) -> list[Range]:
    return [(span.start, span.end) for span in spans]


def _without(text: str, ranges: list[Range]) -> str:
    return "".join(squash(text[start:end]) for start, end in uncovered(0, len(text), merge(ranges)))
