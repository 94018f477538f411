#!/usr/bin/env bash
# A Ray cluster on this machine alone, for `ray job submit`. It listens on loopback, asks for a
# token, and runs until Ctrl-C. Arguments go to `ray start`, as in --num-cpus=4.
set -euo pipefail

export RAY_AUTH_MODE=token
RAY_AUTH_TOKEN=${RAY_AUTH_TOKEN:-$(ray get-auth-token --generate)}
export RAY_AUTH_TOKEN
# Without this Ray asks a public address for its own, and listens on the network.
loopback=lo
[[ $OSTYPE == darwin* ]] && loopback=lo0
export RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 GLOO_SOCKET_IFNAME=$loopback NCCL_SOCKET_IFNAME=$loopback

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

exec "$(dirname "$0")/private.sh" ray start --head --block \
    --node-ip-address=127.0.0.1 --dashboard-host=127.0.0.1 "$@" > >(when_ready) 2>&1
