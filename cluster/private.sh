#!/usr/bin/env bash
# Runs its arguments, which start a Ray head, so that the head contacts no other host.
set -euo pipefail

export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled RAY_GRAFANA_HOST=DISABLED

# This keeps Ray's dashboard from querying cloud metadata addresses. HOME stays as it is, so jobs
# find your caches and credentials.
PYTHONPATH=$(cd "$(dirname "$0")/private" && pwd)${PYTHONPATH:+:$PYTHONPATH}
export PYTHONPATH

exec "$@"
