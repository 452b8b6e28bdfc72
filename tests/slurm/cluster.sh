#!/usr/bin/env bash
# Runs a command against a one-node Slurm on loopback, then stops it: cluster.sh COMMAND...
# Beside the default partition it has `cpu` and `gpu`.
# Needs Debian's slurm-wlm and munge. The node offers two GPUs in name only, so that requests for
# them are scheduled; jobs find no device and use the CPU.
set -euo pipefail

state="$(mktemp -d)"
chmod 755 "$state"
daemons=()
stop() {
    kill "${daemons[@]}" 2>/dev/null || true
    wait
    rm -rf "$state"
}
trap stop EXIT

node="$(hostname -s)"
user="$(id -un)"
port=$((20000 + RANDOM % 10000))
export SLURM_CONF="$state/slurm.conf"
cat >"$SLURM_CONF" <<CONF
ClusterName=posvc
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$user
SlurmdUser=$user
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge=3600
GresTypes=gpu
NodeName=$node NodeAddr=127.0.0.1 CPUs=8 RealMemory=128000 Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES
PartitionName=cpu Nodes=ALL
PartitionName=gpu Nodes=ALL
CONF
printf 'Name=gpu File=/dev/%s\n' null zero >"$state/gres.conf"

# Snakemake's executor clears the SLURM_ variables, so each client is told the config anew.
mkdir "$state/bin"
for client in sacct sacctmgr sbatch scancel scontrol sinfo squeue srun; do
    printf '#!/bin/sh\nSLURM_CONF=%q exec %q "$@"\n' "$SLURM_CONF" "$(command -v "$client")" >"$state/bin/$client"
    chmod +x "$state/bin/$client"
done
export PATH="$state/bin:$PATH"

(umask 077 && head -c 128 /dev/urandom >"$state/munge.key")
munged --foreground --socket="$state/munge.socket" --key-file="$state/munge.key" \
    --pid-file="$state/munge.pid" --seed-file="$state/munge.seed" 2>"$state/munge.log" &
daemons+=($!)
mkdir "$state/controller" "$state/node"
for _ in {1..50}; do [ -S "$state/munge.socket" ] || sleep 0.1; done
for daemon in slurmctld slurmd; do
    "$daemon" -D >"$state/$daemon.log" 2>&1 &
    daemons+=($!)
done

for _ in {1..60}; do
    if [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; then
        "$@"
        exit
    fi
    sleep 0.5
done
echo "Slurm did not start:" >&2
tail -n 20 "$state"/*.log >&2
exit 1
