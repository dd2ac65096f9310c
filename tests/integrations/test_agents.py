"""The consult as a LangChain tool, and over MCP."""

import asyncio
import base64
import json
import os
import sys
import threading
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from mcp import Client, StdioServerParameters

import curbside
from curbside.cases.demo import demo_case
from curbside.integrations.mcp_server import create_server
from curbside.integrations.service import ConsultService
from curbside.tracing import TraceStore
from tests.dicoms import save
from tests.scripted import FOR_THE_PANEL

QUESTION = "Is there a pleural effusion?"


class Caller(GenericFakeChatModel):
    def bind_tools(self, tools, **_):
        return self


def test_an_agent_gets_the_impression_first_and_an_abstention_with_no_leaning(config, make_film, home, ask):
    tools = curbside.consult_tools(config, [make_film("films/a.png").parent])
    arguments = {"images": ["a.png"], "questions": [QUESTION], "history": "Coughing up blood."}
    replies = [AIMessage("", tool_calls=[{"id": "1", "name": "consult", "args": arguments}]), AIMessage("Done.")]
    agent = create_agent(Caller(messages=iter(replies)), tools, checkpointer=InMemorySaver())
    said = agent.invoke({"messages": [("user", "?")]}, {"configurable": {"thread_id": "1"}})["messages"][2].text
    reply = json.loads(said)
    assert (next(iter(reply)), reply["impression"]["urgency"], "leaning" in said) == ("impression", "review", False)
    assert (reply["answers"][0]["status"], reply["answers"][0]["answer"][:12]) == ("abstained", "No yes or no")
    assert TraceStore(home).root(reply["trace_id"])["parent_run_id"] is None
    more = tools[1].invoke({"trace_id": reply["trace_id"], "question": "Does it need a referral?"})
    assert more["answers"][0]["answer"] == "yes"
    for other in ("last", ask().trace_id):
        assert tools[1].invoke({"trace_id": other, "question": "?"}).startswith("Error: No such consult")
    assert "notes: unknown key" in tools[0].invoke(arguments | {"notes": "Sats 80%."})
    assert "word for word" in tools[0].args["history"]["description"]


def test_only_the_named_folders_are_read(config, make_film, tmp_path):
    outside, folder = make_film("films-private/b.png"), make_film("films/a.png").parent
    (folder / "link.png").symlink_to(outside)
    save(folder / "study" / "1").with_name("2").symlink_to(save(tmp_path / "other"))
    consult = curbside.consult_tools(config, folder)[0]
    for name in (str(outside), "../films-private/b.png", "link.png", "study", "missing.png", "a\0"):
        assert consult.invoke({"images": [name]}).startswith("Error: "), name
    closed = curbside.consult_tools(config)[0]
    assert "No folder may be read" in closed.invoke({"images": [str(outside)]})
    assert closed.invoke({"images": [f"data:image/png;base64,{base64.b64encode(outside.read_bytes()).decode()}"]})[
        "answers"
    ]


def test_the_mcp_tools_and_their_errors(config, film):
    async def talk():
        async with Client(create_server(ConsultService(config, [film.parent]))) as client:
            tools = await client.list_tools()
            refused = await client.call_tool("consult", {"images": ["missing.png"]})
            misspelt = await client.call_tool("consult", {"images": [film.name], "notes": "Sats 80%."})
            assert (misspelt.is_error, "Unknown arguments: notes" in misspelt.content[0].text) == (True, True)
            return tools.tools, refused, await client.call_tool("search_knowledge", {"query": "pleural effusion"})

    tools, refused, found = asyncio.run(talk())
    assert [tool.name for tool in tools] == ["consult", "follow_up", "search_knowledge"]
    assert (refused.is_error, "is not a file under" in refused.content[0].text) == (True, True)
    assert "effusion" in found.structured_content["passages"][0]["text"]


def test_a_file_uri_is_decoded_and_null_stands_for_an_argument_left_out(config, make_film):
    image = make_film("my films/a b#1.png")
    arguments = {"images": [image.as_uri()], "questions": [QUESTION], "history": None, "priors": None}
    assert curbside.consult_tools(config, image.parent)[0].invoke(arguments)["answers"][0]["question"] == QUESTION

    async def talk():
        async with Client(create_server(ConsultService(config, [image.parent]))) as client:
            return await client.call_tool("consult", arguments)

    assert asyncio.run(talk()).structured_content["answers"][0]["question"] == QUESTION


def test_an_mcp_client_learns_each_tools_effects_and_reply_and_hears_from_a_slow_call(config, film, model, monkeypatch):
    monkeypatch.setattr("curbside.integrations.mcp_server.PROGRESS_SECONDS", 0.01, raising=False)
    heard, waited = threading.Event(), []
    model.script = lambda ask, picture: waited.append(heard.wait(0 if waited else 10))

    async def hear(progress, total, message):
        heard.set()

    async def talk():
        async with Client(create_server(ConsultService(config, [film.parent]))) as client:
            await client.call_tool(
                "consult", {"images": [film.name], "questions": [FOR_THE_PANEL]}, progress_callback=hear
            )
            return (await client.list_tools()).tools

    tools = asyncio.run(talk())
    assert waited[0]
    assert [(t.annotations.read_only_hint, t.annotations.destructive_hint) for t in tools] == [
        (False, False),
        (False, False),
        (True, False),
    ]
    assert [tool.output_schema["required"][0] for tool in tools] == ["impression", "impression", "passages"]


def test_the_printed_settings_start_the_server_from_any_folder_and_hold_no_key(cli, film, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "zqx-secret")
    Path("elsewhere").mkdir()
    code, output, errors = cli("mcp", "--folder", ".", "--print-settings")
    assert (code, "zqx" in output + errors, "OPENAI_API_KEY" in errors) == (0, False, True)
    settings = json.loads(output)["mcpServers"]["curbside"]
    assert (settings["env"]["CURBSIDE_HOME"], settings["args"][-1]) == (str(home), str(Path("curbside.toml").resolve()))
    Path("curbside.toml").write_text("")  # the scripted model is known only to this process

    async def talk():
        async with Client(StdioServerParameters(**settings, cwd="elsewhere")) as client:
            return await client.call_tool("consult", {"images": ["missing.png"]})

    assert f"is not a file under {film.parent}." in asyncio.run(talk()).content[0].text


@pytest.mark.real
def test_the_sdks_own_client_runs_a_real_consult():
    case = demo_case()
    image = Path(case.images[0])
    arguments = ["-m", "curbside", "mcp", "--folder", str(image.parent)]

    async def talk():
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:
            first = await client.call_tool("consult", {"images": [image.name], "history": case.history})
            asked = {"trace_id": first.structured_content["trace_id"], "question": "Are the lungs clear?"}
            return first, await client.call_tool("follow_up", asked)

    first, second = asyncio.run(talk())
    assert next(iter(json.loads(first.content[0].text))) == "impression"
    assert first.structured_content["disagreements"]
    assert second.structured_content["answers"][0]["answer"] != "yes"


def test_a_missing_extra_is_named_in_one_line(cli, monkeypatch):
    monkeypatch.delitem(sys.modules, "curbside.integrations.mcp_server")
    monkeypatch.setitem(sys.modules, "mcp.server", None)
    code, _, errors = cli("mcp")
    assert (code, errors.count("\n"), "pip install '.[mcp]'" in errors) == (2, 1, True)
