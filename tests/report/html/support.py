"""Reading a page without a browser, and making small runs."""

from html.parser import HTMLParser
from pathlib import Path

import leakbench
from leakbench.model import Output
from leakbench.runs import pages
from leakbench.runs.store import PRIVATE_REPORT, REPORT
from leakbench.studies import open_study

HOSTILE = '</title></script><script>window.hit=1</script><img src=x onerror="hit=1">\'{{7*7}}&lt;'
_VOID = {"meta", "link", "input"}


class Node:
    def __init__(self, tag, attributes=()):
        self.tag, self.attributes, self.children = tag, dict(attributes), []

    @property
    def text(self):
        return "".join(each if isinstance(each, str) else each.text for each in self.children)

    @property
    def words(self):
        return " ".join(self.text.split())

    def all(self, tag=None, kind=None):
        for child in self.children:
            if isinstance(child, Node):
                kinds = child.attributes.get("class", "").split()
                if tag in (None, child.tag) and kind in (None, *kinds):
                    yield child
                yield from child.all(tag, kind)

    def first(self, tag=None, kind=None):
        return next(self.all(tag, kind))

    def section(self, id):
        return next(each for each in self.all("section") if each.attributes["id"] == id)

    def rows(self):
        cells = ([c.words for c in row.children if isinstance(c, Node)] for row in self.all("tr"))
        return [[cell for cell in row if cell] for row in cells]

    def tiles(self):
        return {each.first("h2").text: each.words for each in self.all(kind="tile")}

    def cases(self):
        return {each.first("code").text: each for each in self.all("details")}

    def marks(self):
        """For each pane, the kind and the text of each highlight."""
        return [
            [(mark.attributes["class"], mark.text) for mark in pane.all("mark")]
            for pane in self.all(kind="text")
        ]


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Node("")]

    def handle_starttag(self, tag, attributes):
        self.open[-1].children.append(node := Node(tag, attributes))
        if tag not in _VOID:
            self.open.append(node)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def parse(source):
    parser = _Parser()
    parser.feed(source.read_text(encoding="utf-8") if isinstance(source, Path) else source)
    parser.close()
    (root,) = parser.open
    return root


def shared(folder):
    return parse(Path(folder, "report.html"))


def twin(folder):
    return parse(Path(folder, "private", "report.html"))


def scored(pairs, out="out", **options):
    """Each pair is a case and its output: a text, the fields of one, or None for a missing row."""
    outputs = [
        Output(id=case.id, **({"text": output} if isinstance(output, str) else output))
        for case, output in reversed(pairs)
        if output is not None
    ]
    return leakbench.score([case for case, _ in pairs], outputs, out=out, **options).path


def write_pages(folder):
    """Write a folder's pages again, and return those that it then has."""
    pages.write_pages(open_study(folder))
    return [each for each in (Path(folder, REPORT), Path(folder, PRIVATE_REPORT)) if each.exists()]
