#!/usr/bin/env bash
# Runs its arguments, which start a Ray head, so that the head contacts no other host.
set -euo pipefail

export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled RAY_GRAFANA_HOST=DISABLED

# Ray's dashboard queries cloud metadata addresses unless its home holds a cluster file. It gets a
# home of its own, which is also what `~` means in a job. Your caches and AWS files are passed on.
export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache}
export AWS_SHARED_CREDENTIALS_FILE=${AWS_SHARED_CREDENTIALS_FILE:-$HOME/.aws/credentials}
export AWS_CONFIG_FILE=${AWS_CONFIG_FILE:-$HOME/.aws/config}
export HOME=$XDG_CACHE_HOME/bassline/ray-home
mkdir -p "$HOME"
echo '{}' >"$HOME/ray_bootstrap_config.yaml"

exec "$@"
