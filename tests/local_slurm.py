"""A real Slurm of one node, kept in a folder and in a network namespace that has nothing but loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "srun", "sinfo", "scancel", "unshare", "nsenter", "ip")
_SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
TaskProlog={folder}/prolog
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
MinJobAge=3600
GresTypes=gpu
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=8000 Gres=gpu:other:1,gpu:pocl:2
PartitionName=general Nodes=node Default=YES State=UP
PartitionName=accelerated Nodes=node State=UP
"""
# Slurm only needs a device file to count; nothing opens these.
_GRES_CONF = """
Name=gpu Type=other File={folder}/card0
Name=gpu Type=pocl File={folder}/card[1-2]
"""


class LocalSlurm(ExitStack):
    """Outside its jobs PoCL has no device, as a login node has no GPU."""

    def __init__(self, folder):
        super().__init__()
        self._folder = folder
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith("SLURM_")}
        self._environment |= {"SLURM_CONF": str(folder / "slurm.conf"), "POCL_DEVICES": "none"}
        self._environment["PATH"] = f"{folder}/bin:{os.environ['PATH']}"
        self._enter = []

    def start(self):
        missing = [name for name in PROGRAMS if not shutil.which(name)]
        assert not missing and os.geteuid() == 0, f"this needs root and the packages in docs/clusters.md: {missing}"
        self._write_files()
        # getaddrinfo finds no IPv4 at all if 127.0.0.1 is the only address.
        script = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo ready && exec sleep infinity"
        namespace = self._spawn("unshare", "--net", "sh", "-c", script, stdout=subprocess.PIPE)
        assert namespace.stdout.readline() == b"ready\n"
        self._enter = ["nsenter", f"--net=/proc/{namespace.pid}/ns/net"]
        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        options = (f"--{option}={self._folder}/munge.{suffix}" for option, suffix in files.items())
        self._spawn("munged", "--foreground", "--force", *options)
        self._wait_until((self._folder / "munge.socket").exists)
        self._spawn("slurmctld", "-D")
        self._spawn("slurmd", "-D", "-N", "node")
        self._wait_until(lambda: self.run("sinfo", "--noheader", "--format=%t").stdout.strip() == "idle")
        self.callback(self.run, "scancel", "--user=root")

    def install(self, drivers):
        """Gives the jobs from now on these devices of PoCL, and notes which card Slurm gave to each step."""
        prolog = self._folder / "prolog"
        note = f'echo "$SLURM_JOB_ID $CUDA_VISIBLE_DEVICES" >> {self._folder}/cards'
        prolog.write_text(f"#!/bin/sh\n{note}\necho export POCL_DEVICES={drivers}\n")
        prolog.chmod(0o755)

    def cards(self):
        return dict(line.partition(" ")[::2] for line in (self._folder / "cards").read_text().splitlines())

    def jobs(self):
        """Every job so far, by its id, as Slurm describes it."""
        lines = self.run("scontrol", "--oneliner", "show", "jobs").stdout.splitlines()
        jobs = [dict(word.partition("=")[::2] for word in line.split()) for line in lines if "JobId=" in line]
        return {job["JobId"]: job for job in jobs}

    def run(self, *command, cwd=None):
        keys = {"capture_output": True, "text": True, "check": False, "timeout": 1200}
        return subprocess.run([*self._enter, *command], cwd=cwd, env=self._environment, **keys)

    def _write_files(self):
        values = {"folder": self._folder, "host": socket.gethostname().split(".")[0]}
        (self._folder / "slurm.conf").write_text(_SLURM_CONF.format(**values))
        (self._folder / "gres.conf").write_text(_GRES_CONF.format(**values))
        for name in ("state", "spool", "bin"):
            (self._folder / name).mkdir()
        # The plugin takes SLURM_CONF away from the srun that it starts inside a job.
        srun = self._folder / "bin/srun"
        srun.write_text(f'#!/bin/sh\nSLURM_CONF={self._folder}/slurm.conf exec {shutil.which("srun")} "$@"\n')
        srun.chmod(0o755)
        for number in range(3):
            (self._folder / f"card{number}").symlink_to("/dev/null")
        (self._folder / "munge.key").write_bytes(os.urandom(128))
        (self._folder / "munge.key").chmod(0o600)
        self.install("pthread")

    def _spawn(self, *command, stdout=None):
        log = self.enter_context((self._folder / f"{command[0]}.out").open("w"))
        process = subprocess.Popen([*self._enter, *command], env=self._environment, stdout=stdout or log, stderr=log)
        self.enter_context(process)
        self.callback(process.terminate)
        return process

    def _wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, f"Slurm did not start; its logs are in {self._folder}"
            time.sleep(0.2)
