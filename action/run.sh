#!/usr/bin/env bash
# Turns the action's inputs into one "dbswarm run".
set -euo pipefail

result="$RUNNER_TEMP/dbswarm-result.json"
report="$RUNNER_TEMP/dbswarm-report.md"
rm -f "$result" "$report"
args=(run "${INPUT_JOB:?The input job must name a job file.}" --report "markdown=$GITHUB_STEP_SUMMARY" --report "json=$result")
args+=(--report "markdown=$report")

add_lines() {
  local line
  while read -r line; do
    line=${line%$'\r'}
    if [[ -n $line ]]; then args+=("$1=$line"); fi
  done <<<"$2"
}

labels=$(node "$GITHUB_ACTION_PATH/action/labels.js")
add_lines --label "$labels"
add_lines --label "${INPUT_LABELS:-}"
add_lines --target "${INPUT_TARGETS:-}"
add_lines --threshold "${INPUT_THRESHOLDS:-}"
add_lines --baseline "${INPUT_BASELINE:-}"
add_lines --report "${INPUT_JUNIT:+junit=$INPUT_JUNIT}"
if [[ ${INPUT_ALLOW_INCONCLUSIVE:-} == true ]]; then args+=(--allow-inconclusive); fi

# With exec, the runner's signal reaches dbswarm, which cancels the job.
exec node "$GITHUB_ACTION_PATH/dist/dbswarm.js" "${args[@]}"
