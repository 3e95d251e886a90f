# SPDX-License-Identifier: GPL-2.0
"""The first process of a lab's namespace: when it ends, the kernel ends all the others.

It starts the processes of plan.json in order, and shares each guest's one channel among callers.
It ends when its standard input does, unless a line arrives there first, and when anyone connects
to the socket `quit`.
"""
import asyncio
import contextlib
import itertools
import json
import os
import sys
from pathlib import Path

from . import frames


async def read_frame(reader: asyncio.StreamReader) -> tuple[int, int, bytes]:
    session, kind, length = frames.HEADER.unpack(await reader.readexactly(frames.HEADER.size))
    return session, kind, await reader.readexactly(length)


class Relay:
    """Serves NODE.exec for as long as the node's agent is there."""

    def __init__(self, node: str) -> None:
        self._socket = Path(f"{node}.exec")
        self._callers: dict[int, asyncio.StreamWriter] = {}
        self._sessions = itertools.count(1)

    async def serve_guest(self, reader: asyncio.StreamReader, guest: asyncio.StreamWriter) -> None:
        self._guest = guest
        with contextlib.suppress(EOFError, ConnectionError):
            await read_frame(reader)
            server = await asyncio.start_unix_server(self._serve_caller, self._socket)
            with contextlib.closing(server):
                while True:
                    frame = await read_frame(reader)
                    if caller := self._callers.get(frame[0]):
                        caller.write(frames.pack(*frame))
        for caller in self._callers.values():
            caller.close()

    async def _serve_caller(self, reader: asyncio.StreamReader,
                            caller: asyncio.StreamWriter) -> None:
        session = next(self._sessions)
        self._callers[session] = caller
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                _, kind, payload = await read_frame(reader)
                self._guest.write(frames.pack(session, kind, payload))
        self._callers.pop(session).close()
        self._guest.write(frames.pack(session, frames.HANG_UP))


async def run_once(name: str, argv: list[str], switch: Path) -> int | None:
    """The exit status of a process, or None if it was killed because `switch` appeared."""
    with open(f"{name}.log", "ab") as log:
        process = await asyncio.create_subprocess_exec(
            *argv, stdin=asyncio.subprocess.DEVNULL, stdout=log, stderr=log)
    ended = asyncio.create_task(process.wait())
    while not switch.exists():
        if (await asyncio.wait([ended], timeout=0.2))[0]:
            return ended.result()
    process.kill()
    await ended
    return None


async def keep(name: str, argv: list[str], needs: list[str]) -> None:
    """Runs a process once the sockets that it needs exist, and records its end in NAME.exit.

    The file NAME.off kills it, which is confirmed in that file. Removing the file starts it anew.
    """
    switch = Path(f"{name}.off")
    while not all(map(os.path.exists, needs)):
        await asyncio.sleep(0.02)
    while (status := await run_once(name, argv, switch)) is None:
        switch.write_text("off")
        while switch.exists():
            await asyncio.sleep(0.2)
    Path(f"{name}.exit").write_text(str(status))


async def main() -> None:
    plan = json.loads(Path("plan.json").read_text())
    servers = [await asyncio.start_unix_server(lambda *_: os._exit(0), "quit")]
    for node in plan["nodes"]:
        servers.append(await asyncio.start_unix_server(Relay(node).serve_guest, f"{node}.agent"))
    kept = [asyncio.create_task(keep(**process)) for process in plan["processes"]]
    if not await asyncio.to_thread(sys.stdin.readline):
        os._exit(0)
    await asyncio.gather(*kept, *(server.serve_forever() for server in servers))


if __name__ == "__main__":
    asyncio.run(main())
