"""Runs a composite action's shell steps as GitHub would. An upload is only noted."""

import os
import re
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import yaml

_EXPRESSION = re.compile(r"\$\{\{ (.*?) \}\}")
_BASH = "bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "-c"


def run_action(folder, workspace, programs, inputs, base="", skip=(), head=""):
    """`base` and `head` are a pull request's commits. `programs` goes first on the PATH."""
    action = yaml.safe_load(Path(folder, "action.yml").read_text())
    assert inputs.keys() <= action["inputs"].keys()
    temp = Path(tempfile.mkdtemp(dir=Path.cwd()))
    context = {
        f"inputs.{name}": inputs.get(name, each.get("default", ""))
        for name, each in action["inputs"].items()
    }
    context["github.event.pull_request.base.sha"] = base
    context["github.event.pull_request.head.sha"] = head
    job = SimpleNamespace(code=0, log="", uploaded=None, temp=temp, summary=temp / "summary")

    def evaluate(expression):
        if " || " in expression:
            return next(filter(None, map(evaluate, expression.split(" || "))), "")
        if " && " in expression:
            return all(map(evaluate, expression.split(" && ")))
        if " == " in expression:
            return len(set(map(evaluate, expression.split(" == ")))) == 1
        if expression.startswith("'"):
            return expression.strip("'")
        return expression == "always()" or context.get(expression, "")

    def fill(text):
        return _EXPRESSION.sub(lambda match: evaluate(match[1]), text)

    for step in action["runs"]["steps"]:
        is_due = evaluate(_EXPRESSION.match(step["if"])[1]) if "if" in step else job.code == 0
        if step["id"] in skip or not is_due:
            continue
        if "uses" in step:
            job.uploaded = Path(fill(step["with"]["path"]))
            continue
        output = temp / f"output-{step['id']}"
        output.touch()
        done = subprocess.run(
            [*_BASH, fill(step["run"])],
            cwd=Path(workspace, fill(step.get("working-directory", "."))),
            env={
                **os.environ,
                "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
                "GITHUB_ACTION_PATH": str(Path(folder).resolve()),
                "GITHUB_OUTPUT": str(output),
                "GITHUB_STEP_SUMMARY": str(job.summary),
                "RUNNER_TEMP": str(temp),
                **{name: fill(value) for name, value in step.get("env", {}).items()},
            },
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        job.code, job.log = job.code or done.returncode, job.log + done.stdout
        context[f"steps.{step['id']}.outcome"] = "failure" if done.returncode else "success"
        for name, _, value in (line.partition("=") for line in output.read_text().splitlines()):
            context[f"steps.{step['id']}.outputs.{name}"] = value
    job.gate = fill(action["outputs"]["gate"]["value"])
    return job
