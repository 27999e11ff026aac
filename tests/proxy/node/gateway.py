"""Stands before a real node, as a hosted node's gateway does, and alters chosen replies."""

import asyncio
import json

from aiohttp import web

from tests.support.litecoin import RpcError
from tests.support.programs import free_port


def rpc_error(code, message, status=500):
    return status, {"result": None, "error": {"code": code, "message": message}}


class Gateway:
    def __init__(self, node):
        self._node, self._port = node, free_port()
        self.url = f"http://user:password@127.0.0.1:{self._port}"
        self.replies = {}
        """For each method, the (status, body) pairs that are sent before the node is asked."""
        self._calls = []

    def calls(self, method):
        return [params for name, params in self._calls if name == method]

    def ask_node(self, method, params):
        return self._node(method, *params)

    async def _answer(self, request):
        call = await request.json()
        method, params = call["method"], call["params"]
        self._calls.append((method, params))
        if method == "getrpcinfo":
            # This keeps long polls, which would outlast the test, from starting.
            status, body = rpc_error(-32601, "Method not found")
        elif self.replies.get(method):
            status, body = self.replies[method].pop(0)
        else:
            try:
                result = await asyncio.to_thread(self.ask_node, method, params)
                status, body = 200, {"result": result}
            except RpcError as error:
                status, body = 500, str(error)
        return web.Response(status=status, text=body if isinstance(body, str) else json.dumps(body))

    async def __aenter__(self):
        app = web.Application()
        app.router.add_post("/", self._answer)
        self._runner = web.AppRunner(app)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port).start()
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()
