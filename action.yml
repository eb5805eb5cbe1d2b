name: leakbench
description: Run a redactor, gate it against the base branch's baseline, and upload what is shareable.

inputs:
  suite:
    description: The labelled cases. By default, those of leakbench.toml, or else the bundled suite.
  target:
    description: The redactor's SPEC. By default, that of leakbench.toml.
  baseline:
    description: >-
      The baseline's path, which must then exist. By default baseline.jsonl, which may be absent
      only if there is a floor or a ceiling.
  min-recall:
    description: Floors, one a line, such as 0.95 or SSN=1.
  max-over-redaction:
    description: A ceiling on the share of keep labels that are damaged, such as 0.05.
  min-structure-kept:
    description: A floor on the share of JSON cases that still parse with the same keys, such as 1.
  arguments:
    description: More arguments for `leakbench run`, one a line. No shell reads them.
  approved:
    description: If `true`, the losses that this pull request's baseline accepts are let in.
    default: "false"
  signing-key:
    description: The text of a private key, from a secret. With one, the run is signed.
  extras:
    description: leakbench's extras to install, such as redacta,llm.
  working-directory:
    description: The folder that holds leakbench.toml, and that paths start from.
    default: .
  artifact-name:
    description: The name of the upload.
    default: leakbench

outputs:
  gate:
    description: passed, failed, or incomplete if cases errored. Empty if the run did not finish.
    value: ${{ steps.gate.outputs.result }}
  folder:
    description: A folder with the shareable files alone.
    value: ${{ steps.export.outputs.folder }}

# Inputs reach the scripts only through the environment, so that none is ever read as shell.
runs:
  using: composite
  steps:
    - id: install
      name: Install leakbench from this action's own files
      shell: bash
      env:
        EXTRAS: ${{ inputs.extras }}
      run: |
        source="$GITHUB_ACTION_PATH"
        for wheel in "$GITHUB_ACTION_PATH"/leakbench-*.whl; do
          if [ -f "$wheel" ]; then source="$wheel"; fi
        done
        if [[ ! "$EXTRAS" =~ ^[a-z0-9,\ -]*$ ]]; then
          echo "::error::extras is a list of names, such as redacta,llm."
          exit 2
        fi
        # pip would keep another build of the same version, as on a runner that is used again.
        python -P -m pip uninstall --quiet --quiet --yes leakbench
        python -P -m pip install --quiet -- "$source${EXTRAS:+[$EXTRAS]}"

    - id: base
      name: Read the base branch's baseline
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        PROPOSED: ${{ github.event.pull_request.head.sha }}
        BASELINE: ${{ inputs.baseline || 'baseline.jsonl' }}
      run: |
        work="$(mktemp -d "$RUNNER_TEMP/leakbench.XXXXXX")"
        if [ -n "$BASE" ]; then
          # The event's base can lag the one that GitHub merged the pull request into. A shallow
          # clone hides that parent from `git rev-parse`, so it is read from the commit itself.
          parents=($(git cat-file commit HEAD | sed -n '1,/^$/s/^parent //p'))
          if [[ -n "$PROPOSED" && "${parents[1]}" = "$PROPOSED" ]]; then BASE="${parents[0]}"; fi
          # A base that cannot be fetched stops the job: it must not pass for one with no baseline.
          git cat-file -e "$BASE^{commit}" 2>/dev/null ||
            git fetch --quiet --no-tags --depth=1 origin "$BASE"
          blob="$(git --literal-pathspecs ls-tree "$BASE" -- "$BASELINE" | awk '{ print $3 }')"
          if [ -n "$blob" ]; then git cat-file blob "$blob" > "$work/base.jsonl"; fi
        fi
        echo "work=$work" >> "$GITHUB_OUTPUT"

    - id: run
      name: Run the redactor
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        WORK: ${{ steps.base.outputs.work }}
        SUITE: ${{ inputs.suite }}
        TARGET: ${{ inputs.target }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        arguments=()
        while IFS= read -r line; do
          if [ -n "$line" ]; then arguments+=("$line"); fi
        done <<< "$ARGUMENTS"
        status=0
        leakbench run "${arguments[@]}" ${TARGET:+--target "$TARGET"} --out "$WORK/run" \
          ${SUITE:+-- "$SUITE"} || status=$?
        # A finished run is gated and uploaded, whatever its exit code.
        if [ ! -f "$WORK/run/scorecard.json" ]; then exit $((status ? status : 2)); fi
        echo "status=$status" >> "$GITHUB_OUTPUT"

    - id: gate
      name: Gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        WORK: ${{ steps.base.outputs.work }}
        RUN_STATUS: ${{ steps.run.outputs.status }}
        NAMED: ${{ inputs.baseline }}
        BASELINE: ${{ inputs.baseline || 'baseline.jsonl' }}
        FLOORS: ${{ inputs.min-recall }}
        CEILING: ${{ inputs.max-over-redaction }}
        STRUCTURE: ${{ inputs.min-structure-kept }}
        APPROVED: ${{ inputs.approved }}
        BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
      run: |
        arguments=()
        if [ -f "$WORK/base.jsonl" ]; then
          arguments+=(--baseline "$BASELINE" --base-baseline "$WORK/base.jsonl")
          if [ "$APPROVED" = true ]; then arguments+=(--approved); fi
        elif [ -e "$BASELINE" ]; then
          arguments+=(--baseline "$BASELINE")
          if [ -n "$BASE" ]; then echo "::notice::The base branch has no baseline yet, so this branch's own is used."; fi
        elif [ -z "$NAMED" ] && [[ "$FLOORS$CEILING$STRUCTURE" = *[![:space:]]* ]]; then
          echo "::warning::No baseline.jsonl is committed, so only the floors and the ceiling hold."
        else
          # A job that could not fail must not pass. The gate says how to make the baseline.
          arguments+=(--baseline "$BASELINE")
        fi
        while read -r floor; do
          if [ -n "$floor" ]; then arguments+=(--min-recall "$floor"); fi
        done <<< "$FLOORS"
        if [ -n "$CEILING" ]; then arguments+=(--max-over-redaction "$CEILING"); fi
        if [ -n "$STRUCTURE" ]; then arguments+=(--min-structure-kept "$STRUCTURE"); fi
        # `run` may have gated too, by leakbench.toml. That pass must not outlive an error here.
        rm -f "$WORK/run/gate.json" "$WORK/run/gate-baseline.jsonl"
        status=0
        leakbench gate "$WORK/run" "${arguments[@]}" || status=$?
        if [ "$status" = 0 ] || [[ "$status" = 3 && "$RUN_STATUS" = 1 ]]; then status="$RUN_STATUS"; fi
        case "$status" in
          0) result=passed ;;
          3) result=incomplete ;;
          *) result=failed ;;
        esac
        echo "result=$result" >> "$GITHUB_OUTPUT"
        exit "$status"

    - id: export
      name: Report, sign and export
      if: ${{ always() && steps.run.outcome == 'success' }}
      shell: bash
      env:
        WORK: ${{ steps.base.outputs.work }}
        SIGNING_KEY: ${{ inputs.signing-key }}
      run: |
        leakbench report "$WORK/run"
        if [ -n "$SIGNING_KEY" ]; then
          printenv SIGNING_KEY | leakbench sign "$WORK/run" --key /dev/stdin
        fi
        leakbench export "$WORK/run" --out "$WORK/export.zip"
        # An upload is zipped again, so what is downloaded is a zip that `verify` takes.
        python -I -m zipfile -e "$WORK/export.zip" "$WORK/export"
        cat "$WORK/export/report.md" >> "$GITHUB_STEP_SUMMARY"
        echo "folder=$WORK/export" >> "$GITHUB_OUTPUT"

    - id: upload
      name: Upload what export gave
      if: ${{ always() && steps.export.outcome == 'success' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.export.outputs.folder }}
        if-no-files-found: error

    - id: tidy
      name: Delete the private text
      if: ${{ always() && steps.base.outcome == 'success' }}
      shell: bash
      env:
        WORK: ${{ steps.base.outputs.work }}
      run: rm -rf -- "${WORK:?}/run"
