"""Notices connections that have gone silent, as they do behind a load balancer that has failed over."""

import asyncio
import itertools
import logging
from typing import NoReturn

import aiohttp

from tidewheel.api.base import Invalid
from tidewheel.kube.client import Client

_EVERY = 2
_TIMEOUT = aiohttp.ClientTimeout(4)

log = logging.getLogger(__name__)


async def replace_silent_connections(client: Client, agent: str) -> NoReturn:
    """Its request needs no etcd and is exempt from the server's queues, so a slow answer means a bad connection.

    The pool may have no idle connection to try, so every other request goes on one that is kept for this alone."""
    url, silent = client.url("/livez", {"exclude": "etcd"}), False
    async with client.credentials.session(agent=agent) as own:
        sessions = itertools.cycle((own, client.session))
        while True:
            # The connection that timed out is closed, so a request on our own session soon gets a new one.
            session = own if silent else next(sessions)
            try:
                async with session.get(url, timeout=_TIMEOUT) as response:
                    await response.read()
            except TimeoutError:
                silent = True
                continue
            except (aiohttp.ClientError, OSError, Invalid):
                pass
            else:
                if silent:
                    log.warning("a connection to the API server went silent; opening all of them again")
                    client.credentials.sockets.shut_down()
                silent = False
            await asyncio.sleep(_EVERY)
