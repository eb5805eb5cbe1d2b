"""The commands behind each section. Their scorecards are kept, and their runs are not."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.results import json_records

ROOT = Path(__file__).parents[2]
SCORECARDS = Path(__file__).with_name("scorecards")
ENGINES = ("patterns", "redacta", "datafog", "scrubadub", "presidio")
ATTACKED = ("redacta", "presidio")
CARRIERS = {"hipaa": "mtsamples/mtsamples.csv", "glba": "cfpb/complaints_sample.csv"}
SECRET_FINDERS = {
    "patterns": "patterns",
    "presidio": "presidio",
    "detect-secrets": "py:benchmarks/results/secret_scanner.py:detect_secrets",
}
FILE_REDACTORS = {"nophi": ("pdf", "docx", "xlsx"), "presidio_image_redactor": ("png", "jpeg")}
_TUNED = ROOT / "examples" / "tuned-presidio"
_LITELLM = ROOT / "examples" / "litellm"


def _setting(name: str) -> str:
    return os.environ.get(name) or sys.exit(f"Set {name}; see CONTRIBUTING.md.")


def _corpus(name: str) -> Path:
    return Path(_setting("LEAKBENCH_CORPORA"), name)


def _leakbench(*arguments: object) -> None:
    """Errored cases are a result like any other."""
    command = [sys.executable, "-m", "leakbench", *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.DEVNULL)
    if done.returncode not in (0, 3):
        sys.exit(f"This failed: leakbench {' '.join(command[3:])}")


def _keep(work: Path, name: str, *arguments: object) -> Path:
    print(name, flush=True)
    _leakbench(*arguments, "--out", work / name)
    return work / name


def _injected(work: Path, profile: str, *flags: object) -> Path:
    suite = work / f"{profile}.jsonl"
    _leakbench("inject", _corpus(CARRIERS[profile]), "--profile", profile, "--out", suite, *flags)
    return suite


def injected(work: Path) -> None:
    for profile, carrier in CARRIERS.items():
        suite = _injected(work, profile)
        for engine in ENGINES:
            target = "--target", engine
            _keep(work, f"{profile}-{engine}", "run", suite, *target, "--convention", "containment")
            survey = "survey", _corpus(carrier), "--profile", profile
            _keep(work, f"survey-{profile}-{engine}", *survey, *target)


def labelled(work: Path) -> None:
    for engine in ENGINES:
        flags = "--target", engine, "--convention", "containment"
        _keep(
            work, f"tab-{engine}", "run", _corpus("tab/test31.json"), *flags, "--convention", "tab"
        )
        _keep(
            work, f"asq-{engine}", "run", _corpus("asq-phi/synthetic_clinical_queries.txt"), *flags
        )


def structured(work: Path) -> None:
    records, suite = work / "records.jsonl", work / "suite.jsonl"
    json_records.write_records(_corpus(CARRIERS["glba"]), records)
    _leakbench("inject", records, "--profile", "glba", "--out", suite)
    run = "run", suite, "--by", "category", "--target"
    for engine, options in json_records.OPTIONS.items():
        flags = (f"--option={name}={value}" for name, value in options.items())
        _keep(work, f"json-text-{engine}", *run, engine, *flags)
        each_string = f"py:{json_records.__name__}:{engine}"
        _keep(work, f"json-strings-{engine}", *run, each_string, "--option", "parsed=true")


def privacy_filter(work: Path) -> None:
    """The model is slow, so it gets a sample of the rows, and Presidio the same one."""
    run = "run", _injected(work, "hipaa"), "--rows", 60, "--convention", "containment"
    for name, target in ("presidio", "presidio"), ("filter", "hf:openai/privacy-filter"):
        _keep(work, f"sample-{name}", *run, "--target", target, "--timeout", 600)


def languages(work: Path) -> None:
    for locale in "de_DE", "es_ES":
        _leakbench("inject", "--locale", locale, "--out", work / f"{locale}.jsonl")
    presidio = "--target", "presidio", "--option"
    for name, suite, model in (
        ("german-de", work / "de_DE.jsonl", "de_core_news_md"),
        ("german-en", work / "de_DE.jsonl", "en_core_web_lg"),
        ("spanish-planted", work / "es_ES.jsonl", "es_core_news_md"),
        ("spanish-real", _corpus("meddocan/gold-brat"), "es_core_news_md"),
    ):
        _keep(work, name, "run", suite, *presidio, f"model={model}")


def secrets(work: Path) -> None:
    _leakbench("inject", "--profile", "secrets", "--out", suite := work / "suite.jsonl")
    for name, target in SECRET_FINDERS.items():
        _keep(work, f"secrets-{name}", "run", suite, "--target", target)


def files(work: Path) -> None:
    python = "--python", _setting("LEAKBENCH_FILE_REDACTORS")
    for name, formats in FILE_REDACTORS.items():
        suite = work / "files" / name
        _leakbench("files", "make", "--out", suite, *(f"--format={each}" for each in formats))
        target = "--target", f"py:benchmarks/results/file_redactors.py:{name}"
        _keep(work, f"files-{name}", "files", "run", suite, *target, *python)


def tuned(work: Path) -> None:
    tuning = (
        *("--option", f"recognizers={_TUNED / 'recognizers.yaml'}"),
        *("--option", f"allow_list={_TUNED / 'allow-list.txt'}"),
    )
    for profile in CARRIERS:
        suite = _injected(work, profile, "--templates", "odd", "--seed", 2)
        _keep(work, f"odd-{profile}-default", "run", suite, "--target", "presidio")
        _keep(work, f"odd-{profile}-tuned", "run", suite, "--target", "presidio", *tuning)


def layers(work: Path) -> None:
    suite = work / "suite.jsonl"
    _leakbench("inject", "--profile", "hipaa", "--rows", 20, "--density", 0.4, "--out", suite)
    settings = work / "leakbench.toml"
    settings.write_text('[targets.model]\nspec = "llm:openai/local"\nmax_tokens = 300\n')
    stack = "--target", "known", "--then", "presidio", "--then", "model"
    _keep(work, "stack", "run", suite, *stack, "--config", settings, *_local_model())


def downstream(work: Path) -> None:
    for engine in ATTACKED:
        flags = "--target", engine, "--model", "openai/local", "--max-tokens", 200
        _keep(work, f"downstream-{engine}", "downstream", *flags, *_local_model())


def reid(work: Path) -> None:
    _leakbench("reid", "--write-demo", work / "demo")
    for engine in ATTACKED:
        run = work / "runs" / engine
        _leakbench("run", work / "demo" / "suite.jsonl", "--target", engine, "--out", run)
        attack = "--population", work / "demo" / "population.csv", "--model", "openai/local"
        _keep(work, f"reid-{engine}", "reid", run, *attack, "--rows", 20, *_local_model())


def hunt(work: Path) -> None:
    for engine in ATTACKED:
        findings = _keep(work, f"hunt-{engine}", "hunt", "--target", engine) / "findings.jsonl"
        _keep(work, f"replay-{engine}", "run", findings, "--target", engine)


def gateway(work: Path) -> None:
    both_ways = work / "config.yaml"
    settings = (_LITELLM / "config.yaml").read_text()
    both_ways.write_text(settings.replace("filter_scope: input", "filter_scope: both"))
    _behind_litellm(work, "input", [], "--restores")
    _behind_litellm(work, "both", ["--config", both_ways], "--restores", "--filters-replies")
    _behind_litellm(work, "down", ["--no-detector"], "--detector-down")


def _behind_litellm(work: Path, name: str, set_up: Sequence[object], *flags: str) -> None:
    """A gateway that fails is a result like any other."""
    print(name := f"litellm-{name}", flush=True)
    version = (_LITELLM / "requirements.txt").read_text().partition("==")[2].strip()
    aimed = '"$@" --url "$LITELLM_URL" --port "$LITELLM_PROVIDER_PORT"'
    command = [sys.executable, _LITELLM / "start.py", *set_up, "sh", "-c", aimed, "sh"]
    command += [sys.executable, "-m", "leakbench", "gateway", *flags, "--out", work / name]
    command += ["--option", f"version='LiteLLM {version}'"]
    subprocess.run(list(map(str, command)), cwd=ROOT, stdout=subprocess.DEVNULL)
    if not (work / name / "scorecard.json").exists():
        sys.exit(f"This failed: {name}")


def _local_model() -> tuple[object, ...]:
    """Point `openai/…` at the local server, and give it time."""
    os.environ["OPENAI_BASE_URL"] = _setting("LEAKBENCH_LOCAL_LLM") + "/v1"
    return "--timeout", 300


SECTIONS: dict[str, Callable[[Path], None]] = {
    each.__name__: each
    for each in (
        *(injected, privacy_filter, labelled, languages, structured, secrets, files),
        *(tuned, layers, downstream, reid, hunt, gateway),
    )
}


def measure(section: str) -> None:
    """The scorecards are copied last, so that no stamp sees the checkout as changed by another."""
    with tempfile.TemporaryDirectory() as work:
        SECTIONS[section](Path(work))
        for scorecard in Path(work).glob("*/scorecard.json"):
            shutil.copyfile(scorecard, SCORECARDS / f"{scorecard.parent.name}.json")
