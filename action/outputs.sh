#!/usr/bin/env bash
set -euo pipefail

result="$RUNNER_TEMP/dbswarm-result.json"
# A job that was refused has no result.
[[ -s $result ]] || exit 0
# Moved aside, since the action may run again in the same workflow job.
kept="$(mktemp -d "$RUNNER_TEMP/dbswarm-XXXXXX")/result.json"
mv "$result" "$kept"
node -e '
  const { id, verdict } = JSON.parse(fs.readFileSync(process.argv[1], "utf8"));
  console.log(["job-id=" + id, "verdict=" + (verdict ?? ""), "result=" + process.argv[1]].join("\n"));
' "$kept" >>"$GITHUB_OUTPUT"
