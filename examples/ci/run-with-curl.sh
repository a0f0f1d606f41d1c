#!/usr/bin/env bash
# Runs a job with only curl (7.76 or later) and jq, and exits as "dbswarm run" does.
#   DBSWARM_URL=https://... DBSWARM_API_KEY=... run-with-curl.sh job.yaml
set -euo pipefail

reply=$(mktemp)
trap 'rm -f "$reply"' EXIT

# Leaves the reply in a file, which curl empties before it tries again.
api() {
  local status
  status=$(curl --silent --show-error --max-time 45 --retry 8 --retry-all-errors \
    --header @<(echo "Authorization: Bearer $DBSWARM_API_KEY") \
    --output "$reply" --write-out '%{http_code}' "${DBSWARM_URL%/}$1" "${@:2}") || exit 1
  if ((status < 300)); then return; fi
  jq -r .detail "$reply" >&2 || echo "The service answered with status $status." >&2
  exit $((status < 500 && status != 429 ? 2 : 1))
}

# With the key, a POST that curl sends twice makes one job.
api /jobs --data-binary "@$1" --header "Idempotency-Key: $(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"
id=$(jq -r .id "$reply")
trap 'api "/jobs/$id/cancel" --request POST; exit 130' INT
trap 'api "/jobs/$id/cancel" --request POST; exit 143' TERM

while [[ $(jq -r .finishedAt "$reply") == null ]]; do
  sleep 2
  api "/jobs/$id"
done
outcome=$(jq -r 'if .status == "succeeded" then .verdict // "pass" else .status end' "$reply")

api "/jobs/$id/report?format=text"
cat "$reply"
case $outcome in
  pass) exit 0 ;;
  fail) exit 3 ;;
  inconclusive) exit 4 ;;
  *) exit 1 ;;
esac
