"""`leakbench audit review`"""

import shlex
import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    folder: Annotated[
        Path, Argument(metavar="DIR", help="The folder that `leakbench audit start` wrote.")
    ],
    reviewer: Annotated[
        str, Option(metavar="NAME", help="Who is reviewing. Each name has its own labels.")
    ] = "reviewer",
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="On 127.0.0.1; 0 takes a free one.")
    ] = 0,
) -> None:
    """Serve the page on which a person marks the sample's identifiers, until Ctrl-C."""
    from leakbench.report.console import say
    from leakbench.report.text import listing
    from leakbench.studies.audit.review.marks import open_review
    from leakbench.studies.audit.review.server import ReviewServer

    with open_review(folder, reviewer) as review, ReviewServer(review, port) as server:
        total = len(review.passages)
        with suppress(KeyboardInterrupt):
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            say(f"Reviewing as {reviewer}, with {review.done:,} of {total:,} passages done. Open:")
            say("  ", (server.url, "bold"))
            if others := review.other_reviewers():
                say(f"To go on with another's review, use --reviewer: {listing(others)}.")
            say("Each mark is saved as it is made. Ctrl-C stops the server.")
            server.serve_forever()
        say(f"Stopped with {review.done:,} of {total:,} passages done.")
        if review.done < total:
            say("Run the same command to go on.")
        else:
            say(f"For the estimate, run: leakbench audit result {shlex.quote(str(folder))}")
