"""A throw-away SLURM of one node with two pretend GPUs. It has its own network namespace, with loopback alone."""

import os
import shutil
import socket
import stat
import subprocess
import time
from contextlib import ExitStack, contextmanager

CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={state}/munge.sock,cred_expire=10
StateSaveLocation={state}/control
SlurmdSpoolDir={state}/spool
SlurmctldPidFile={state}/slurmctld.pid
SlurmdPidFile={state}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
MinJobAge=3600
EnforcePartLimits=ALL
KillWait=20
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=32 RealMemory=512000 Gres=gpu:toy:2 Features=fast
PartitionName=short Nodes=ALL Default=YES
PartitionName=plain Nodes=ALL MaxTime=4:00:00
PartitionName=cards Nodes=ALL MaxTime=4:00:00
PartitionName=urgent Nodes=ALL PriorityTier=2
"""


def is_available():
    return os.geteuid() == 0 and all(map(shutil.which, ("slurmctld", "slurmd", "munged", "ip", "unshare", "nsenter")))


def wait_for(condition, seconds, what, pause=0.2):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return result


@contextmanager
def cluster(state):
    """Yields the words to put before a command that is to see the cluster."""
    (state / "slurm.conf").write_text(CONFIG.format(host=socket.gethostname().partition(".")[0], state=state))
    (state / "gres.conf").write_text(f"Name=gpu Type=toy File={state}/gpu[0-1]\n")
    for number in (0, 1):
        os.mknod(state / f"gpu{number}", stat.S_IFCHR | 0o666, os.makedev(1, 3))
    # Inside a job, Snakemake drops SLURM_CONF before it calls these.
    for tool in ("srun", "sbatch", "squeue", "scancel", "sinfo", "scontrol", "sacct", "sacctmgr", "sshare"):
        (state / tool).write_text(f'#!/bin/sh\nSLURM_CONF={state}/slurm.conf exec {shutil.which(tool)} "$@"\n')
        (state / tool).chmod(0o755)
    subprocess.run(["mungekey", "--create", "--keyfile", state / "munge.key"], check=True)

    with ExitStack() as stack, (state / "daemons.log").open("w") as log:

        def start(*words):
            process = stack.enter_context(subprocess.Popen(words, stdout=log, stderr=log, cwd=state))
            stack.callback(process.terminate)
            return process

        # getaddrinfo answers only on a host with an address besides 127.0.0.1.
        set_up = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && touch ready && exec sleep infinity"
        namespace = start("unshare", "--net", "sh", "-c", set_up)
        wait_for((state / "ready").exists, 10, "the namespace")
        inside = ["nsenter", f"--net=/proc/{namespace.pid}/ns/net", "env", f"SLURM_CONF={state}/slurm.conf"]
        inside.append(f"PATH={state}:{os.environ['PATH']}")
        files = {"key-file": "key", "socket": "sock", "pid-file": "pid", "seed-file": "seed"}
        start("munged", "--foreground", "--force", *(f"--{flag}={state}/munge.{end}" for flag, end in files.items()))
        wait_for((state / "munge.sock").exists, 10, "munge")
        start(*inside, "slurmctld", "-D")
        start(*inside, "slurmd", "-D")
        wait_for(lambda: "idle" in ask(inside, "sinfo", "-h", "-o", "%t"), 60, "the node")
        stack.callback(ask, inside, "scancel", "--user=root")
        yield inside


def ask(inside, *words):
    return subprocess.run([*inside, *words], capture_output=True, text=True).stdout
