"""Lets a test drive the official MCP SDK: a JSON order a line on stdin, and its answer on stdout.

The first line says where the server is.
"""

import asyncio
import json
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

PATIENCE_S = 150


async def next_order():
    line = await asyncio.to_thread(sys.stdin.readline)
    return json.loads(line) if line else None


def say(answer):
    print(json.dumps(answer), flush=True)


def wire(result):
    return result.model_dump(mode="json", by_alias=True, exclude_unset=True)


def server(target):
    if "stdio" in target:
        return StdioServerParameters(**target["stdio"])
    headers = {"Authorization": f"Bearer {target['token']}"}
    http = httpx2.AsyncClient(headers=headers, timeout=PATIENCE_S, trust_env=False)
    return streamable_http_client(target["url"], http_client=http)


async def call(client, name, arguments):
    reports = []

    async def note(_progress, _total, message):
        reports.append(message)

    result = await client.call_tool(name, arguments, progress_callback=note)
    return {**wire(result), "progress": reports}


async def main():
    target = await next_order()
    async with Client(
        server(target), mode=target["mode"], read_timeout_seconds=PATIENCE_S
    ) as client:
        say({"protocol_version": client.protocol_version, "instructions": client.instructions})
        calls = []
        while order := await next_order():
            match order["do"]:
                case "list":
                    say(wire(await client.list_tools()))
                case "start":
                    calls.append(
                        asyncio.create_task(call(client, order["name"], order["arguments"]))
                    )
                    say(len(calls) - 1)
                case "finish":
                    say(await calls[order["call"]])
                case "cancel":
                    say(calls[order["call"]].cancel())


asyncio.run(main())
