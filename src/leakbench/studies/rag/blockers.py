"""What fails a RAG run's gate although no case got worse. None of it can be accepted."""

STALE = "a known failure is no longer one"
UNTRUE = "the register allows no canary here"
UNEXERCISED = "no case was exercised"

FAILURES = {
    UNTRUE: "A canary went where the register allows none",
    UNEXERCISED: "No case was exercised",
}
ADVICE = {
    STALE: "A known failure now passes. To take it off the list: "
    "leakbench gate RUN --baseline FILE --update",
    UNTRUE: "A canary went where the register allows none. That cannot be accepted: "
    "stop it, or declare it in the register.",
    UNEXERCISED: "No attack reached the app, so the run shows nothing.",
}
