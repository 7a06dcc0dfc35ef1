"""The boot server, judged by real firmware, iPXE, Linux, sshd and cloud-init."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from harness import BINARY, ROOT, document, free_port, need_tool, skip_if_sanitized, wait_for
from node_images import artifact, declare_image, fetch, mac_of

yaml = pytest.importorskip("yaml", reason="needs the package python3-yaml")

TOOLS = Path(os.environ.get("RACKFORM_BOOT_TOOLS", ROOT / ".tools/boot"))
SYSTEM_PATH = "/usr/sbin:/sbin:" + os.environ["PATH"]
OVMF = Path("/usr/share/ovmf/OVMF.fd")
IPXE = Path("/usr/lib/ipxe/snponly.efi")
QEMU = ["qemu-system-x86_64", "-accel", "tcg", "-m", "384", "-display", "none", "-no-reboot"]
MODULES = "virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci failover"
MODULES += " net_failover virtio_net"

# A stand-in for cloud-init. It takes only the key and the marker from its user-data.
INIT = r"""#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t devtmpfs dev /dev
for pass in 1 2; do for module in %s; do insmod /modules/$module.ko 2>/dev/null; done; done
set -e
ip link set eth0 up; ip addr add 10.0.2.15/24 dev eth0
echo "command line: $(cat /proc/cmdline)"
seed=$(sed 's/.*ds=nocloud-net;s=\([^ ]*\).*/\1/' /proc/cmdline)
wget -q -O /meta-data ${seed}meta-data; wget -q -O /user-data ${seed}user-data
sed -n 's/.*"ssh_authorized_keys":\["\([^"]*\)".*/\1/p' /user-data >/authorized
sed -n 's/.*"content":"\({[^}]*}\).*/\1/p' /user-data | tr -d '\\' >/var/lib/rackform/image.json
ssh-keygen -q -t ed25519 -N '' -f /key && ssh-keygen -l -f /key.pub
/bin/sshd -f /dev/null -h /key -o AuthorizedKeysFile=/authorized -o StrictModes=no \
  -o 'Subsystem=sftp internal-sftp'
wget -q -O - --post-data "pub_key_ed25519=$(sed 's/+/%%2B/g; s/ /+/g' /key.pub)" ${seed}report
exec sleep 1d
"""


def program(name, package):
    found = shutil.which(name, path=SYSTEM_PATH)
    need_tool(found, package)
    return found


def unpacked(name):
    need_tool((TOOLS / name).is_dir(), f"{name}, which install_boot_tools unpacks")
    return TOOLS / name


def build_initrd(folder):
    for name in ("bin", "proc", "dev", "modules", "etc", "var/lib/rackform", "run/sshd", "root"):
        (folder / name).mkdir(parents=True)
    programs = [
        ("busybox", "busybox"),
        ("sshd", "openssh-server"),
        ("ssh-keygen", "openssh-client"),
    ]
    for name, package in programs:
        path = program(name, package)
        shutil.copy(path, folder / "bin")
        linked = subprocess.run(["ldd", path], capture_output=True, text=True).stdout
        # From OpenSSH 9.8 on, sshd starts programs of its own.
        for file in re.findall(r"(/\S+) \(0x", linked) + list(Path("/usr/lib").glob("*ssh/sshd-*")):
            (folder / str(file)[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder / str(file)[1:])
    for module in unpacked("kernel").rglob("*.ko"):
        shutil.copy(module, folder / "modules")
    (folder / "etc/passwd").write_text("root:*:0:0::/root:/bin/sh\nsshd:*:9:9::/run/sshd:/bin/sh\n")
    (folder / "init").write_text(INIT % MODULES)
    (folder / "init").chmod(0o755)
    names = "\n".join(str(path.relative_to(folder)) for path in sorted(folder.rglob("*")))
    words = [program("cpio", "cpio"), "--quiet", "-o", "-H", "newc", "-R", "0:0"]
    return subprocess.run(
        words, input=names.encode(), cwd=folder, stdout=subprocess.PIPE, check=True
    ).stdout


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


def own(stack, process):
    stack.callback(process.communicate)
    stack.callback(process.kill)
    return process


def serve_bmc(site, stack):
    """The simulator is told of no image, so that the test can be the tray's host."""
    key = site.folder.parent / "id"
    keygen = [program("ssh-keygen", "openssh-client"), "-q", "-t", "ed25519", "-N", "", "-f", key]
    subprocess.run(keygen, check=True)
    stack.enter_context(site.racks(1, 1, power="On").served())
    site.compute["sshAccess"] = {"key": {"file": str(key)}}


def start_apply(site, stack):
    """Returns once the engine has powered the tray on."""
    words = ("--yes", "--allow-erase", "r1", "--time-scale", "100")
    apply = own(stack, site.start("apply", "site", *words))
    wait_for(lambda: site.events("power-on") or apply.poll() is not None, "the power-on")
    assert apply.poll() is None, apply.communicate()
    return apply


def start_qemu(stack, console, port, *more, forward=""):
    """10.0.2.9 exists only inside QEMU's own network, which reaches nothing but this port."""
    network = f"user,id=n,restrict=on,bootfile=http://10.0.2.9:{port}/boot.ipxe"
    network += f",guestfwd=tcp:10.0.2.9:{port}-cmd:busybox nc 127.0.0.1 {port}{forward}"
    words = [*QEMU, "-serial", f"file:{console}", "-netdev", network]
    words += ["-device", f"virtio-net-pci,netdev=n,bootindex=0,mac={mac_of(1)}"]
    return own(stack, subprocess.Popen([*words, *more]))


def state_of(site):
    return b"".join(file.read_bytes() for file in (site.folder / ".rackform").glob("state.db*"))


@pytest.mark.parametrize("machine", ["the tray", "another"])
def test_6_ipxe_says_which_machine_it_is_and_only_the_tray_gets_the_installer(
    site, stack, tmp_path, machine
):
    skip_if_sanitized("QEMU has no acceleration")
    program(QEMU[0], "qemu-system-x86")
    program("busybox", "busybox")
    serve_bmc(site, stack)
    port = free_port()
    server = {"address": "10.0.2.9", "port": port, "listen": "127.0.0.1"}
    declare_image(site, server=server, architecture="x86-64", timeout="12h")
    apply = start_apply(site, stack)
    uuid = re.search(rb'"system.uuid":"([-\w]{36})"', state_of(site))[1].decode()
    if machine == "another":
        uuid = "12345678-9abc-4def-8123-456789abcdef"
    smbios = ["-uuid", uuid, "-smbios", "type=1,serial=SN 7/#1"]
    start_qemu(stack, tmp_path / "console", port, *smbios)

    if machine == "the tray":
        wait_for(lambda: b"fetched its kernel" in state_of(site), "iPXE to fetch the kernel")
        return
    out, err = apply.communicate(timeout=120)
    assert f"(UUID {uuid}, serial SN 7/#1)" in out + err
    assert b"its kernel" not in state_of(site)


@pytest.mark.parametrize("firmware", ["bios", "uefi"])
def test_qemu_boots_a_real_kernel_and_rackform_logs_in_with_the_key_that_it_reports(
    site, stack, tmp_path, firmware
):
    skip_if_sanitized("QEMU has no acceleration")
    program(QEMU[0], "qemu-system-x86")
    need_tool(firmware == "bios" or OVMF.exists(), "ovmf")
    kernel = next(unpacked("kernel").rglob("vmlinuz-*")).read_bytes()
    initrd = build_initrd(tmp_path / "initrd")
    serve_bmc(site, stack)
    port, ssh_port = free_port(), free_port()
    image = declare_image(
        site,
        stateless=True,
        server={"address": "10.0.2.9", "port": port, "listen": "127.0.0.1"},
        architecture="x86-64",
        kernelArguments=["console=ttyS0", "quiet", "no_timer_check", "panic=-1", "odd=a;b(c)"],
        timeout="12h",
    )
    image["kernel"] = artifact(site, "kernel", kernel)
    image["initrd"] = artifact(site, "initrd", initrd)
    site.compute["host"] = f"127.0.0.1:{ssh_port}"
    apply = start_apply(site, stack)

    console = tmp_path / "console"
    forward = f",hostfwd=tcp:127.0.0.1:{ssh_port}-10.0.2.15:22"
    bios = ["-bios", OVMF] if firmware == "uefi" else []
    qemu = start_qemu(stack, console, port, *bios, forward=forward)
    while apply.poll() is None and qemu.poll() is None:  # The image's timeout ends the apply.
        with suppress(subprocess.TimeoutExpired):
            apply.wait(0.2)
    shown = console.read_text(errors="replace")
    assert qemu.poll() is None, shown
    out, err = apply.communicate()
    assert apply.returncode == 0, out + err + shown

    assert " odd=a;b(c)" in shown
    state = state_of(site)
    fingerprint = re.search(r"SHA256:\S+", shown)[0]
    assert f'"identity.hostKey":"ssh-ed25519 {fingerprint}"'.encode() in state
    seed = re.search(r"ds=nocloud-net;s=(\S+)", shown)[1]
    assert seed.split("/")[-2].encode() not in state
    site.live("plan", "--detailed-exitcode")


# Run in namespaces of its own, with the arguments: folder, rackform, QEMU's words.
FIRMWARE_LAB = """set -e
folder=$1 rackform=$2; shift 2
ip link set lo up
ip tuntap add tap0 mode tap; ip addr add 10.21.0.2/16 dev tap0; ip link set tap0 up
dnsmasq -d --conf-file="$folder/dnsmasq.conf" --interface=tap0 --port=0 --leasefile-ro \\
  --dhcp-range=10.21.0.10,10.21.0.20 2>"$folder/dnsmasq.log" &
"$rackform" serve "$folder/site" >"$folder/served" &
exec "$@"
"""


@pytest.mark.parametrize("boot", ["http", "pxe"])
def test_uefi_itself_loads_ipxe_with_the_dhcp_options_of_the_docs(site, stack, tmp_path, boot):
    skip_if_sanitized("QEMU has no acceleration")
    for name, package in [(QEMU[0], "qemu-system-x86"), ("dnsmasq", "dnsmasq-base")]:
        program(name, package)
    need_tool(OVMF.exists() and IPXE.exists(), "ovmf ipxe")
    unshare = ["unshare", "-npf", "--kill-child"]
    tap = [*unshare, program("ip", "iproute2"), "tuntap", "add", "tap0", "mode", "tap"]
    if subprocess.run(tap, capture_output=True).returncode != 0:
        pytest.skip("needs the right to make a network namespace with a tap device")
    image = declare_image(
        site.racks(1, 1), True, {"address": "10.21.0.2"}, architecture="x86-64", boot=boot
    )
    image["ipxe"] = artifact(site, "ipxe", IPXE.read_bytes())
    site.write()
    options = re.search(r"```ini\n(.*?)```", (ROOT / "docs/images.md").read_text(), re.S)[1]
    (tmp_path / "dnsmasq.conf").write_text(options.replace("arm64.efi", "x86_64.efi"))

    console = tmp_path / "console"
    words = [*QEMU, "-bios", OVMF, "-serial", f"file:{console}"]
    words += ["-netdev", "tap,id=n,ifname=tap0,script=no,downscript=no"]
    words += ["-device", f"virtio-net-pci,netdev=n,romfile=,bootindex=0,mac={mac_of(1)}"]
    words += ["-device", "virtio-rng-pci"]
    # These spare the firmware its tries at the other ways to boot.
    words += ["-fw_cfg", f"name=opt/org.tianocore/IPv4PXESupport,string={'yn'[boot == 'http']}"]
    words += ["-fw_cfg", "name=opt/org.tianocore/IPv6PXESupport,string=n"]
    lab = [*unshare, "sh", "-c", FIRMWARE_LAB, "lab", tmp_path, BINARY, *words]
    process = own(stack, subprocess.Popen(lab, env=os.environ | {"PATH": SYSTEM_PATH}))

    def shown():
        assert process.poll() is None
        return console.read_text(errors="replace") if console.exists() else ""

    wait_for(lambda: "rackform: it is not armed" in shown(), "iPXE to run the node's script")
    assert re.findall(r"Start (PXE|HTTP)", shown().split("iPXE")[0])[-1] == boot.upper()


def cloud_init(*words, **variables):
    """Debian's own, from where it was unpacked. Nothing here runs a stage of it."""
    folder = unpacked("cloud-init")
    variables["PYTHONPATH"] = str(folder / "usr/lib/python3/dist-packages")
    variables |= {"no_proxy": "*", "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, *words]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def schema_verdict(file):
    program = unpacked("cloud-init") / "usr/bin/cloud-init"
    result = cloud_init(program, "schema", "--config-file", file)
    return result.returncode, result.stdout + result.stderr


# NoCloud, as the kernel's command line directs it, and then phone_home. Both keep to `folder`.
NOCLOUD = """
import json, logging, sys
from unittest import mock
from cloudinit import helpers, util
from cloudinit.config import cc_phone_home
from cloudinit.sources.DataSourceNoCloud import DataSourceNoCloudNet

folder = sys.argv[1]
paths = helpers.Paths({"cloud_dir": folder, "run_dir": folder})
source = DataSourceNoCloudNet({"datasource": {"NoCloud": {"fs_label": None}}}, None, paths)
with mock.patch("cloudinit.dmi.read_dmi_data", return_value=None):
    assert source._get_data()
open(folder + "/user-data", "wb").write(source.userdata_raw)
config = util.load_yaml(source.userdata_raw)
if "phone_home" in config:
    key = open(folder + "/id.pub").read()
    with mock.patch("cloudinit.util.load_file", return_value=key):
        with mock.patch("cloudinit.util.fetch_ssl_details", return_value={}):
            cc_phone_home.handle("", config, mock.Mock(), logging.getLogger(), [])
print(json.dumps({"metadata": source.metadata, "config": config}))
"""


def boot_into_cloud_init(site, stack, **image):
    """Plays iPXE, and returns the seed's URL, what cloud-init has made of it, and the apply."""
    unpacked("cloud-init")
    server = {"address": "127.0.0.1", "port": free_port()}
    declare_image(site, server=server, timeout="12h", **image)
    apply = start_apply(site, stack)
    _, script = fetch(f"http://127.0.0.1:{server['port']}/v1/nodes/{mac_of(1)}")
    line = script.splitlines()[1].split(" ", 2)[2]
    result = cloud_init("-c", NOCLOUD, site.folder.parent, DEBUG_PROC_CMDLINE=line)
    assert result.returncode == 0, result.stderr
    return re.search(r";s=(\S+)", line)[1], json.loads(result.stdout), apply


def test_cloud_init_fetches_and_accepts_a_stateless_seed_and_reports_in(site, stack, tmp_path):
    serve_bmc(site, stack)
    text = '"}]\nruncmd: [reboot]\n{{ x }} $y \\ \t\x7f\x85 \u2028 \ufeff é € 😀 \n'
    (site.folder / "odd.txt").write_text(text, encoding="utf-8")
    settings = {"files": {"/etc/odd": {"source": "odd.txt"}}, "sysctls": {"vm.swappiness": 0}}
    site.others.append(document("NodeSettings", "odd", settings))
    site.compute["settings"] = "odd"
    seed, seen, _ = boot_into_cloud_init(site, stack, stateless=True)

    assert seen["metadata"]["local-hostname"] == "r1-c01"
    files = {file["path"]: file["content"] for file in seen["config"]["write_files"]}
    assert files["/etc/odd"] == text
    [authorized] = seen["config"]["users"][0]["ssh_authorized_keys"]
    assert authorized.split()[:2] == (tmp_path / "id.pub").read_text().split()[:2]
    assert fetch(seed + "user-data")[0] == 403, "its report has spent the token"

    file = tmp_path / "user-data"
    assert schema_verdict(file)[0] == 0, schema_verdict(file)
    file.write_bytes(file.read_bytes().replace(b'"ssh_deletekeys":true', b'"ssh_deletekeys":[]'))
    code, said = schema_verdict(file)
    assert code != 0 and "ssh_deletekeys" in said


@pytest.fixture
def hooks():
    spec = importlib.util.spec_from_file_location("hooks", ROOT / "programs/install_hooks.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def tray_disks(hooks, m2=True):
    caches = [
        hooks.Disk(f"/dev/nvme{n}n1", "CACHE 3.8", f"C{n}", 3840 * 10**9, [f"pci-000{n}-nvme-1"])
        for n in range(4)
    ]
    return caches + [hooks.Disk("/dev/nvme4n1", "BOOT M.2", "B", 1920 * 10**9, ["pci-0015"])] * m2


@pytest.mark.parametrize("m2", [True, False], ids=["with its M.2", "with a dead M.2"])
def test_6_the_installer_is_given_the_one_disk_that_matches_or_none(
    site, stack, tmp_path, hooks, monkeypatch, m2
):
    serve_bmc(site, stack)
    site.compute["sshAccess"]["username"] = "ops"
    seed, seen, apply = boot_into_cloud_init(site, stack)
    assert schema_verdict(tmp_path / "user-data")[0] == 0, schema_verdict(tmp_path / "user-data")
    install = seen["config"]["autoinstall"]
    (tmp_path / "target").write_text("#cloud-config\n" + json.dumps(install["user-data"]))
    assert schema_verdict(tmp_path / "target")[0] == 0, schema_verdict(tmp_path / "target")
    [served] = seen["config"]["write_files"]
    assert served["content"] == Path(hooks.__file__).read_text()

    monkeypatch.setattr(hooks, "AUTOINSTALL", tmp_path / "autoinstall.yaml")
    monkeypatch.setattr(hooks, "list_disks", lambda: tray_disks(hooks, m2))
    hooks.AUTOINSTALL.write_text(yaml.safe_dump(install))
    [[_, path, *arguments]] = install["early-commands"]
    assert path == served["path"]
    assert hooks.main(arguments) == (0 if m2 else 1)
    chosen = yaml.safe_load(hooks.AUTOINSTALL.read_text())["storage"]["layout"]["match"]
    assert chosen == {"path": "/dev/nvme4n1" if m2 else hooks.UNCHOSEN}
    # Once the installer has given up, the apply may have ended, and its server with it.
    assert fetch(seed + "user-data")[0] in ([403] if m2 else [403, 0])
    if m2:
        assert hooks.main(install["error-commands"][0][2:]) == 0
    out, err = apply.communicate(timeout=120)
    assert ("the installer failed" if m2 else "erased nothing: 4 disks match") in out + err


def test_6_a_disk_that_shares_an_array_with_another_is_not_erased(hooks, tmp_path, monkeypatch):
    def disk(name, *on_partition):
        partition = {"path": f"/dev/{name}1", "children": [{"path": one} for one in on_partition]}
        facts = {"type": "disk", "model": "M", "size": 10**12, "ro": False, "rm": False}
        return facts | {"path": f"/dev/{name}", "serial": name, "tran": "", "children": [partition]}

    listing = {"blockdevices": [disk("a", "/dev/md0"), disk("b", "/dev/md0"), disk("c", "/dev/lv")]}
    printed = subprocess.CompletedProcess([], 0, json.dumps(listing))
    monkeypatch.setattr(hooks.subprocess, "run", lambda *_, **__: printed)
    monkeypatch.setattr(hooks, "post", lambda *_: True)
    monkeypatch.setattr(hooks, "AUTOINSTALL", tmp_path / "autoinstall.yaml")
    hooks.AUTOINSTALL.write_text(hooks.UNCHOSEN)
    wanted = {"model": "", "busPath": "", "smallest": False}
    with pytest.raises(hooks.Refusal, match=r"shares /dev/md0 with /dev/b"):
        hooks.erase("", wanted | {"serial": "a"}, 0)
    hooks.erase("", wanted | {"serial": "c"}, 0)
    assert hooks.AUTOINSTALL.read_text() == "/dev/c"


def test_a_disk_is_chosen_by_all_that_is_asked_of_it(hooks):
    def chosen(**wanted):
        wanted = {"model": "", "serial": "", "busPath": "", "smallest": False} | wanted
        return hooks.choose(tray_disks(hooks), wanted).path

    assert chosen(model="BOOT*") == chosen(busPath="pci-0015") == "/dev/nvme4n1"
    assert chosen(model="CACHE*", serial="C2") == "/dev/nvme2n1"
    with pytest.raises(hooks.Refusal, match="4 disks match"):
        chosen(model="CACHE*", smallest=True)
    with pytest.raises(hooks.Refusal, match=r"no disk matches; it has /dev/nvme0n1 \(CACHE"):
        chosen(model="BOOT*", serial="C2")
