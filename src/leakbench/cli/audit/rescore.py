"""`leakbench audit rescore`"""

from leakbench.cli import common, flags
from leakbench.cli.audit.flags import AuditFolder, MinRecall, MovedCorpus, OutputFlags


def command(
    audit: AuditFolder,
    *,
    target: flags.TargetFlags,
    saved: OutputFlags,
    min_recall: MinRecall = None,
    policy: flags.PolicyName = None,
    corpus: MovedCorpus = None,
    show_values: flags.ShowValues = False,
    folder: flags.FolderFlags,
    calls: flags.CallFlags,
    files: flags.InputFlags,
) -> None:
    """Score another redactor, or a later version, on a finished audit's labels."""
    from leakbench.errors import LeakbenchError
    from leakbench.studies.audit.job import rescore

    floors = flags.parse_floors(min_recall)
    with common.running_job() as progress:
        result = rescore(
            audit,
            saved.redactor(target, calls, files),
            files.settings,
            folder.destination(),
            floors=floors,
            policy=policy,
            corpus=corpus,
            progress=progress,
        )
    if result.was_already_finished and floors:
        raise LeakbenchError("Nothing was run, so --min-recall was not checked. Use --force.")
    raise common.conclude(result, show_values)
