"""Plain HTTP on loopback to a simulator's TLS, for a platform that cannot be given a private CA."""

import asyncio
import contextlib
import threading


@contextlib.contextmanager
def forwarding(appliance):
    """Yields the URL to use in place of the appliance's. Bytes pass unchanged, and so do injected faults."""
    host, port = appliance.host.split(":")

    async def copy(source, sink):
        with contextlib.suppress(OSError), contextlib.closing(sink):
            while chunk := await source.read(1 << 16):
                sink.write(chunk)
                await sink.drain()

    async def connect(from_client, to_client):
        from_appliance, to_appliance = await asyncio.open_connection(host, port, ssl=appliance.tls)
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.gather(copy(from_client, to_appliance), copy(from_appliance, to_client))

    with asyncio.Runner() as runner:
        server = runner.run(asyncio.start_server(connect, "127.0.0.1", 0))
        loop = runner.get_loop()
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            server.close()
