"""python3 -m opasim TOPOLOGY FM_TEMPLATE DIRECTORY: serve a fabric until killed."""

import asyncio
import sys
from pathlib import Path

from . import console, fmconfig, server, topology
from .fabric import Fabric
from .kernel import Kernel


async def serve(fabric: Fabric) -> None:
    kernel = Kernel(fabric)
    devices = await asyncio.start_unix_server(server.Server(fabric, kernel).serve, server.SOCKET)
    commands = await asyncio.start_unix_server(console.Console(fabric, kernel.router).serve, console.SOCKET)
    print("model ready", flush=True)
    await asyncio.gather(devices.serve_forever(), commands.serve_forever())


def main() -> None:
    topology_file, template, directory = map(Path, sys.argv[1:])
    try:
        fabric = topology.load(topology_file)
    except topology.TopologyError as problem:
        sys.exit(f"{topology_file}: {problem}")
    fmconfig.write(template, fabric, directory)
    asyncio.run(serve(fabric))


if __name__ == "__main__":
    main()
