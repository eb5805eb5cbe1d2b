"""A RAG run, for `show` and `gate`."""

from leakbench.api.kinds.kind import Kind
from leakbench.studies.rag.known_failures import hold_rag
from leakbench.studies.rag.records import RagRun
from leakbench.studies.rag.terminal import show_rag

KIND = Kind(RagRun, show_rag, hold_rag)
