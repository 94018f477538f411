#!/usr/bin/env bash
# A Ray cluster on this machine alone, for `ray job submit`. It listens on loopback, asks for a
# token, and runs until Ctrl-C. Arguments go to `ray start`, as in --num-cpus=4.
set -euo pipefail

export RAY_AUTH_MODE=token
RAY_AUTH_TOKEN=${RAY_AUTH_TOKEN:-$(ray get-auth-token --generate)}
export RAY_AUTH_TOKEN
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled RAY_GRAFANA_HOST=DISABLED
# Without this Ray asks a public address for its own, and listens on the network.
loopback=lo
[[ $OSTYPE == darwin* ]] && loopback=lo0
export RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 GLOO_SOCKET_IFNAME=$loopback NCCL_SOCKET_IFNAME=$loopback

# Ray's dashboard queries cloud metadata addresses unless its home holds a cluster file. It gets a
# home of its own, which is also what `~` means in a job. Your caches and AWS files are passed on.
export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache}
export AWS_SHARED_CREDENTIALS_FILE=${AWS_SHARED_CREDENTIALS_FILE:-$HOME/.aws/credentials}
export AWS_CONFIG_FILE=${AWS_CONFIG_FILE:-$HOME/.aws/config}
export HOME=$XDG_CACHE_HOME/bassline/ray-home
mkdir -p "$HOME"
echo '{}' >"$HOME/ray_bootstrap_config.yaml"

port=8265
[[ " $* " =~ --dashboard-port[=\ ]([0-9]+) ]] && port=${BASH_REMATCH[1]}

# Ray says that it has started before it can take a job, so its words wait until one has run.
when_ready() {
    local job=(--address "http://127.0.0.1:$port") name=ready-$$
    while kill -0 $$ 2>/dev/null; do
        if ray job submit "${job[@]}" --submission-id "$name-$SECONDS" -- true &>/dev/null </dev/null; then
            echo "The cluster takes jobs at http://127.0.0.1:$port."
            break
        fi
        sleep 1
    done
    exec cat
}

exec ray start --head --block --node-ip-address=127.0.0.1 --dashboard-host=127.0.0.1 "$@" \
    > >(when_ready) 2>&1
