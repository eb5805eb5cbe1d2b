// Cuts a text into the ranges that can be selected. Every offset counts code points, as leakbench
// does, and not the UTF-16 units of a JavaScript string.
"use strict";

const overlaps = (a, b) => a.start < b.end && b.start < a.end;
const union = (a, b) => ({ start: Math.min(a.start, b.start), end: Math.max(a.end, b.end) });
const slice = (text, { start, end }) => [...text].slice(start, end).join("");

function segments(text, granularity) {
  let end = 0;
  return [...new Intl.Segmenter("en", { granularity }).segment(text)].map(({ segment }) => {
    const start = end;
    end += [...segment].length;
    return { start, end, text: segment };
  });
}

// A letter keeps its accents, and an emoji its parts.
const characters = (text) => segments(text, "grapheme").filter((each) => each.text.trim());

// An email address, a URL, a date or a number with dashes is one word. A possessive is left out.
function words(text) {
  const found = [];
  let gap = " ";
  for (const { start, end, text: segment } of segments(text, "word")) {
    if (!/[\p{L}\p{N}\p{So}]/u.test(segment)) {
      if (segment === "%" && !gap) found.at(-1).end = end;
      gap += segment;
      continue;
    }
    const word = { start, end: /.['’]s$/iu.test(segment) ? end - 2 : end };
    if (/^(?:[-./@_+]|:\/\/)$/.test(gap)) found.at(-1).end = word.end;
    else found.push(/[\s(][+@\p{Sc}]$/u.test(gap) ? { ...word, start: start - 1 } : word);
    gap = "";
  }
  return found;
}

// Takes in the other half of a bracket, so that "555) 0142" becomes "(555) 0142".
function withBrackets(text, { start, end }) {
  const letters = [...text], inside = slice(text, { start, end });
  if (letters[start - 1] === "(" && /^[^(]*\)/.test(inside)) start -= 1;
  if (letters[end] === ")" && /\([^)]*$/.test(inside)) end += 1;
  return { start, end };
}

// Joins a word that was marked alone to a neighbour of its type. As two marks, a name whose
// surname leaks would count as half removed.
function joinedMarks(text, marks) {
  const isOneWord = (mark) => !/\s/.test(slice(text, mark));
  const joined = [];
  for (const mark of marks) {
    const last = joined.at(-1);
    const isBeside = last?.type === mark.type && /^ ?$/.test(slice(text, { start: last.end, end: mark.start }));
    if (isBeside && (isOneWord(last) || isOneWord(mark))) last.end = mark.end;
    else joined.push({ ...mark });
  }
  return joined;
}

function isRightToLeft(text) {
  const scripts = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/gu;
  return (text.match(scripts)?.length ?? 0) * 2 > (text.match(/\p{L}/gu)?.length ?? 0);
}

// Shows each run of line ends as one, and a character that reorders or hides text as a box.
const displayed = (text) =>
  text
    .replace(/[\r\n\v\f\x85\u2028\u2029](?:\s*[\r\n])?/g, "\n")
    .replace(/[\0-\x08\x0e-\x1f\x7f-\x9f\u202d\u202e]/g, "□");
