"""Renders a document's shareable summary for a notebook."""

from html import escape

from leakbench.report.document import Bullets, Document
from leakbench.report.text import figure


def summary_html(document: Document) -> str:
    """Return plain HTML with no style or script, which every notebook shows."""
    lines = document.context, document.scope, *document.warnings
    parts = [f"<h4>{escape(document.subject)}</h4>", *(f"<p>{escape(e)}</p>" for e in lines if e)]
    rows = (
        f"<tr><th>{escape(each.label)}</th><td>{escape(figure(each.value))}</td>"
        f"<td>{escape(' '.join(each.lines))}</td></tr>"
        for each in document.headlines
    )
    parts += [f"<table>{''.join(rows)}</table>", f"<p>{escape(document.summary)}</p>"]
    for section in (each for each in document.sections if each.is_lead):
        for block in (each for each in section.blocks if isinstance(each, Bullets)):
            items = "".join(f"<li>{escape(each)}</li>" for each in block.items)
            parts.append(f"<h5>{escape(section.title)}</h5><ol>{items}</ol>")
    return "\n".join(parts)
