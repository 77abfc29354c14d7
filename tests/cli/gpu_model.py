"""GPU servers made of tests/fake_verbs, tests/fake_cuda and a copy of /sys."""

import os
import pwd

from links import FakeFabric, Server
from tool import BUILD

CLIENT, SERVER = 16, 8
FAKE_CUDA = BUILD / "lib" / "libfake_cuda.so"
# So that a server that starts as root can still read the test's folder.
SAME_USER = ["--user", pwd.getpwuid(os.getuid()).pw_name]

# For each PCIe switch: its NUMA node, its adapters, and its GPUs as CUDA numbers them.
ONE_EACH = [(0, ["mlx5_0"], [2]), (0, ["mlx5_1"], [0]), (1, ["mlx5_2"], [1])]
SHARED = [(0, ["mlx5_0", "mlx5_1"], [1, 2]), (1, ["mlx5_2"], [0])]


def write_sysfs(root, switches):
    """Gives the PCI address of each GPU."""
    gpus = {}
    for folder in "bus/pci/devices", "class/infiniband":
        (root / folder).mkdir(parents=True)

    def add(parent, bus, slot, **attributes):
        folder = parent / f"0000:{bus:02x}:{slot:02x}.0"
        folder.mkdir(parents=True)
        for name, value in {"class": "0x060400", "vendor": "0x1000", **attributes}.items():
            (folder / name).write_text(f"{value}\n")
        (root / "bus/pci/devices" / folder.name).symlink_to(folder)
        return folder

    for number, (node, adapters, indexes) in enumerate(switches):
        bus = 0xA0 + 16 * number
        upstream = add(add(root / "devices" / f"pci0000:{bus:02x}", bus, 0), bus + 1, 0)
        for slot, member in enumerate(adapters + indexes):
            kind = {"class": "0x020700"} if member in adapters else {"class": "0x030200", "vendor": "0x10de"}
            function = add(add(upstream, bus + 2, slot), bus + 3 + slot, 0, numa_node=node, **kind)
            if member in adapters:
                (root / "class/infiniband" / member).mkdir()
                (root / "class/infiniband" / member / "device").symlink_to(function)
            else:
                gpus[member] = function.name
    return [gpus[index] for index in sorted(gpus)]


class GpuLab:
    def __init__(self, folder, servers):
        self.folder, self.servers, self.fabric, self.hosts = folder, servers, FakeFabric(folder), 0

    def host(self, lid, switches=ONE_EACH, cuda_fault="", visible=None, **settings):
        self.hosts += 1
        sysfs = self.folder / f"sys{self.hosts}"
        gpus = write_sysfs(sysfs, switches)
        rails = " ".join(name for _, adapters, _ in switches for name in adapters)
        env = self.fabric.host(lid, rails=rails, sysfs=sysfs, **settings)
        env["LD_PRELOAD"] += f" {FAKE_CUDA}"
        env.pop("CUDA_VISIBLE_DEVICES", None)
        env |= {"FAKE_CUDA_GPUS": " ".join(gpus), "FAKE_CUDA_FAULT": cuda_fault}
        env |= {"FAKE_CUDA_LOG": str(self.folder / f"cuda-{lid}")}
        return env if visible is None else env | {"CUDA_VISIBLE_DEVICES": visible}

    def serve(self, *options, user=SAME_USER, **settings):
        return self.servers.enter_context(Server(*user, *options, env=self.host(SERVER, **settings)))

    def bench(self, *arguments, client={}, server={}, status=0):
        return self.serve(**server).bench(*arguments, status=status, env=self.host(CLIENT, **client))

    def cuda_log(self, lid):
        return (self.folder / f"cuda-{lid}").read_text().splitlines()
