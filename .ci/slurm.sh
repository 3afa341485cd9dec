#!/usr/bin/env bash
# Run a command beside a single-node Slurm of its own, which listens on loopback only. Needs root.
# Usage: .ci/slurm.sh COMMAND...
#  e.g.: .ci/slurm.sh .venv/bin/pytest tests/recipes/test_slurm.py
set -euo pipefail
home=$(mktemp -d)
chmod 755 "$home"
daemons=()
stop() {
  timeout 5 scancel --user="$(id -u)" || true
  kill "${daemons[@]}" 2>/dev/null || true
  wait
  rm -rf "$home"
}
port=$(python3 -c 'import socket; s = socket.create_server(("127.0.0.1", 0)); print(s.getsockname()[1])')

export SLURM_CONF=$home/slurm.conf SPEECHENH_TEST_SLURM=1
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$home/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=1000
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
KillWait=2
ReturnToService=2
MailProg=/bin/true
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
MaxArraySize=7
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000 Gres=gpu:2
PartitionName=main Nodes=localhost Default=YES State=UP
PartitionName=shared Nodes=localhost State=UP
CONF
printf 'Name=gpu File=%s\n' /dev/null /dev/zero >"$home/gres.conf" # any device will do for a GPU that no job opens

trap stop EXIT
mungekey --create --keyfile "$home/munge.key"
munged --foreground --force --key-file "$home/munge.key" --socket "$home/munge.socket" \
  --pid-file "$home/munge.pid" --seed-file "$home/munge.seed" &>"$home/munged.log" &
daemons+=($!)
for _ in {1..50}; do [ -S "$home/munge.socket" ] || sleep 0.1; done
slurmctld -D &>"$home/slurmctld.log" &
daemons+=($!)
slurmd -D -N localhost &>"$home/slurmd.log" &
daemons+=($!)
until [ "$(sinfo --noheader --partition main --format %t 2>/dev/null)" = idle ]; do
  if [ $SECONDS -gt 60 ]; then
    tail "$home"/*.log >&2
    echo "$0: Slurm did not start" >&2
    exit 1
  fi
  sleep 0.3
done
"$@"
