"""A host made of this machine's own programs, in namespaces, that changes nothing outside them.

Real: sshd, python3, apt, dpkg, sysctl on the namespace's network keys, mount, and the programs
that read. /etc, /usr and /var are overlays, and a boot makes /run and every mount anew.
Stand-ins: systemctl, update-grub, update-initramfs, lspci, flint, /proc/cmdline and /sys/module.
A boot is a new namespace, started when the simulated BMC's record shows one.
"""

import json
import subprocess
import threading
from pathlib import Path

from harness import wait_for

PORT = 2222

BOOT = """set -e
lab=$1
for top in etc usr var; do
  mkdir -p $lab/disk/$top $lab/disk/$top.work
  mount -t overlay -o lowerdir=/$top,upperdir=$lab/disk/$top,workdir=$lab/disk/$top.work none /$top
done
for top in run mnt sys/module; do mount -t tmpfs -o mode=755 none /$top; done
mkdir /run/sshd /run/units
if [ ! -d /var/lab ]; then
  mkdir /var/lab
  cp $lab/stand-ins/* /usr/local/sbin/
  rm -rf /etc/apt/sources.list /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/* /var/lib/apt/lists/*
  printf '# the operator wrote this\\nLABEL=data /srv/data xfs noauto 0 0' >/etc/fstab
  touch /var/lab/arguments /var/lab/options /var/lab/enabled
fi
echo "BOOT_IMAGE=/vmlinuz ro $(cat /var/lab/arguments)" >/run/cmdline
mount --bind /run/cmdline /proc/cmdline
mkdir -p /sys/module/mlx5_core/parameters /sys/module/nvidia
echo live | tee /sys/module/mlx5_core/initstate >/sys/module/nvidia/initstate
echo 2 >/sys/module/mlx5_core/parameters/prof_sel
grep '^options mlx5_core' /var/lab/options | while read -r _ _ one; do
  echo "${one#*=}" >/sys/module/mlx5_core/parameters/${one%%=*}
done
cat /usr/share/lab-driver/version >/sys/module/nvidia/version 2>/dev/null || true
sysctl -q net.ipv4.tcp_keepalive_time=7200
[ ! -f /etc/sysctl.d/zz-rackform.conf ] || sysctl -qp /etc/sysctl.d/zz-rackform.conf
grep x-rackform /etc/fstab | while read -r _ point _; do mkdir -p $point; mount $point; done
while read -r unit; do touch /run/units/$unit; done </var/lab/enabled
/usr/sbin/sshd -D -f /dev/null -h $lab/host -o ListenAddress=127.0.0.1:$2 -o PidFile=none \\
  -o AuthorizedKeysFile=/var/lab/id.pub -o StrictModes=no -o 'Subsystem=sftp internal-sftp' &
cp $lab/id.pub /var/lab/
until ss -Hltn sport = :$2 | grep -q .; do sleep 0.02; done
echo up
wait
"""

STAND_INS = {
    "systemctl": """#!/bin/sh
verb=$1 unit=$2
[ "$verb" = show ] || echo "systemctl $*" >>/var/lab/calls
masked() { [ "$(readlink /etc/systemd/system/$1)" = /dev/null ]; }
case $verb in
show)
  shift 2
  for unit; do
    load=not-found file=
    if [ -f /etc/systemd/system/$unit ] || [ -f /usr/lib/systemd/system/$unit ]; then
      load=loaded file=disabled
    fi
    grep -qx $unit /var/lab/enabled && file=enabled
    masked $unit && load=masked file=masked
    [ -e /run/units/$unit ] && active=active || active=inactive
    printf 'LoadState=%s\\nActiveState=%s\\nUnitFileState=%s\\n\\n' $load $active "$file"
  done ;;
enable) echo $unit >>/var/lab/enabled ;;
mask) ln -s /dev/null /etc/systemd/system/$unit ;;
start) touch /run/units/$unit ;;
stop) rm /run/units/$unit ;;
esac
""",
    # As grub-mkconfig does, it has a shell read the drop-ins.
    "update-grub": """#!/bin/sh
GRUB_CMDLINE_LINUX_DEFAULT=quiet
for file in /etc/default/grub.d/*.cfg; do [ ! -e $file ] || . $file; done
echo "$GRUB_CMDLINE_LINUX_DEFAULT" >/var/lab/arguments
""",
    "update-initramfs": "#!/bin/sh\ncat /etc/modprobe.d/zz-*.conf >/var/lab/options || true\n",
    # The second chip is on two buses, and the last line is a virtual function.
    "lspci": """#!/bin/sh
for one in 0000:03:00.0 0000:03:00.1 0002:03:00.0 0003:03:00.0; do echo "$one 0207: 15b3:1021"; done
echo "0003:03:00.2 0207: 15b3:101e"
""",
    "flint": """#!/usr/bin/python3 -IS
import json, os, sys, time
words = sys.argv[1:]
after = lambda flag: words[words.index(flag) + 1] if flag in words else None
path = "%(lab)s/adapters.json"
chips = json.load(open(path))
chip = after("-d") and ("a1" if after("-d").startswith("0000") else "b2")
version, psid = open(after("-i")).readline().split() if after("-i") else (None, None)
if words[-1] == "burn":
    print("burn", chip, file=open("/var/lab/calls", "a"), flush=True)
    while os.path.exists("%(lab)s/slow"):
        time.sleep(0.02)
    chips[chip]["flashed"] = version
    json.dump(chips, open(path + "~", "w"))
    os.rename(path + "~", path)
elif chip:
    print("Image type:            FS4\\nFW Version:           ", chips[chip]["flashed"])
    if chips[chip]["running"] != chips[chip]["flashed"]:
        print("FW Version(Running):  ", chips[chip]["running"])
    print(f"Base GUID:             043f720300f04c{chip}        8")
    print("PSID:                  MT_0000000001")
else:
    print(f"Image type:            FS4\\nFW Version:            {version}\\nPSID:     {psid}")
""",
}


def first_child(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()[0]


def build_repository(folder, packages):
    """`packages` maps (name, version) to the files of a tiny package."""
    folder.mkdir()
    for (name, version), files in packages.items():
        tree = folder.parent / "trees" / f"{name}_{version}"
        control = f"Package: {name}\nVersion: {version}\nArchitecture: all\n"
        control += "Maintainer: lab <lab@example.com>\nDescription: for a test\n"
        for path, text in {"DEBIAN/control": control, **files}.items():
            (tree / path).parent.mkdir(parents=True, exist_ok=True)
            (tree / path).write_text(text)
            (tree / path).chmod(0o755)
        subprocess.run(["dpkg-deb", "-Znone", "-b", tree, folder], check=True, capture_output=True)
    index = subprocess.run(["dpkg-scanpackages", "-m", "."], cwd=folder, capture_output=True)
    (folder / "Packages").write_bytes(index.stdout)


class RealHost:
    def __init__(self, lab, stack):
        self.lab, self.stack, self.system = lab, stack, None
        self.lock = threading.Lock()
        for name in ("id", "host"):
            keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", lab / name]
            subprocess.run(keygen, check=True)
        for folder in ("stand-ins", "disk"):
            (lab / folder).mkdir()
        for name, text in STAND_INS.items():
            (lab / "stand-ins" / name).write_text(text.replace("%(lab)s", str(lab)))
            (lab / "stand-ins" / name).chmod(0o755)
        factory = {"running": "28.42.1270", "flashed": "28.42.1270"}
        (lab / "adapters.json").write_text(json.dumps({"a1": factory, "b2": factory}))

        # It holds the network and the disk from one boot to the next.
        script = f"set -e; ip link set lo up; mount -t tmpfs none {lab}/disk; echo up; exec cat"
        self.frame = self.spawn(["unshare", "-mn", "sh", "-c", script])
        stack.callback(self.frame.communicate)
        stack.callback(self.power_off)
        self.network = ["nsenter", "-t", str(self.frame.pid), "-n"]
        self.boot()

    def spawn(self, words):
        process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert process.stdout.readline() == "up\n"
        return process

    def boot(self):
        self.power_off()
        isolated = [*self.network, "-m", "unshare", "-mpf", "--mount-proc", "--kill-child"]
        self.system = self.spawn([*isolated, "sh", "-c", BOOT, "boot", self.lab, str(PORT)])

    def power_off(self):
        if self.system:
            init = Path("/proc") / first_child(self.system)
            self.system.kill()
            self.system.communicate()
            wait_for(lambda: not (init / "ns/mnt").exists(), "the host's end")
        self.system = None

    def cycle_aux(self):
        chips = json.loads((self.lab / "adapters.json").read_text())
        for chip in chips.values():
            chip["running"] = chip["flashed"]
        (self.lab / "adapters.json").write_text(json.dumps(chips))

    def follow(self, site):
        """From now on, does what the simulated BMC does to its host."""
        acts = {"power-off": self.power_off, "aux-cycle": self.cycle_aux, "boot": self.boot}
        done = threading.Event()

        def watch(seen):
            while not done.wait(0.05):
                for event in site.events(*acts)[seen:]:
                    seen += 1
                    with self.lock:
                        acts[event["event"]]()

        watcher = threading.Thread(target=watch, args=[len(site.events(*acts))])
        watcher.start()
        self.stack.callback(watcher.join)
        self.stack.callback(done.set)

    def shell(self, script):
        with self.lock:
            inside = ["nsenter", "-t", first_child(self.system), "-m", "-n", "-p"]
            done = subprocess.run([*inside, "sh", "-ec", script], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def calls(self):
        """What systemctl and flint were asked to change."""
        return self.shell("cat /var/lab/calls 2>/dev/null || true").splitlines()

    def disk(self):
        """Every file that has been written, but for sshd's records of logins."""
        written = f"find {self.lab}/disk /run -type f -printf '%p %T@\\n' | grep -v /var/log/"
        return self.shell(written)
