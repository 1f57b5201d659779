"""uvicorn, set up to keep users' text out of the log and to drain when it is told to stop."""

import gc
import logging
import signal
import socket
from types import FrameType

import uvicorn
from fastapi import FastAPI

from dragoman.settings import Settings
from dragoman_models.errors import InvalidInput

logger = logging.getLogger(__name__)

# Longer than load balancers keep an idle connection, so that none is closed as they reuse it.
_KEEP_ALIVE_SECONDS = 75
_NOTICE_SHARE = 0.1


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI, settings: Settings) -> None:
        self._app, self._notice = app, int(_NOTICE_SHARE * settings.drain_seconds)
        config = uvicorn.Config(
            app,
            host=settings.host,
            port=settings.port,
            ws="none",
            log_config=None,
            access_log=False,  # It would show query strings, which may hold text and keys.
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=settings.drain_seconds,
        )
        super().__init__(config)

    def listen(self) -> None:
        """Returns when the server has been told to stop, and has drained."""
        host, port = self.config.host, self.config.port
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            raise InvalidInput(
                f"Cannot listen on {host}, port {port}: {error.strerror}. Set --host or --port."
            ) from error
        with listener:
            shown = f"[{host}]" if ":" in host else host
            logger.info("Listening on http://%s:%d", shown, listener.getsockname()[1])
            gc.freeze()  # Or each full collection would hold up every request to walk the modules.
            self.run([listener])

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's own, ends the process by returning, so that everything is closed."""
        self._app.state.is_draining = True
        if sig == signal.SIGTERM:
            # New requests are still served while a load balancer notices that /readyz fails.
            self.config.timeout_lame_duck = self._notice
        elif self.should_exit:
            self.force_exit = True
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        logger.info("Draining. Ctrl-C stops at once.")
        await super().shutdown(sockets)
        logger.info("Stopped.")
