import asyncio
import sys

from mcp import Client, StdioServerParameters

from byheart.gate.versions import Lesson, Skill
from byheart.server.mcp import server_for
from tests.server.parts import make_live, said, user

SKILL = Skill(name="look", description="Looks.", code="def look():\n    see()", tools=("see",))


def test_a_real_client_recalls_records_and_reads_skills_over_stdio(memory):
    make_live(memory, SKILL, Lesson(text="Check the date."))
    code = "import sys, byheart.cli; sys.exit(byheart.cli.main())"
    args = ["-c", code, "mcp", "--home", memory.store.home, "--scope", "me"]

    async def main():
        async with Client(StdioServerParameters(command=sys.executable, args=args)) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result
                return result.structured_content or result.content[0].text

            tools = (await client.list_tools()).tools
            reading = {tool.name for tool in tools if tool.annotations.read_only_hint}
            assert (len(tools), reading) == (5, {"recall", "list_skills", "read_skill"})
            assert [t.name for t in tools if t.annotations.destructive_hint] == ["feedback"]
            id = (await call("record", messages=[user("续借地图"), said("好的")]))["id"]
            assert (await call("feedback", id=id, correction="已借出"))["success"] is False
            text = await call("recall", request="请续借地图")
            assert all(part in text for part in ("已借出", "Check the date.", "look: Looks."))
            assert await call("list_skills") == {"look": "Looks."}
            assert (await call("read_skill", name="look"))["code"] == SKILL.code

    asyncio.run(main())
    assert [episode.scope for episode in memory.store.episodes.all()] == ["me"]


def test_mistakes_are_explained_and_other_scopes_are_out_of_reach(memory):
    other = memory.record([user("Renew the atlas"), said("PLANTED")], True, scope="other")

    async def main():
        async with Client(server_for(memory)) as client:
            for tool, arguments, why in [
                ("record", {"messages": []}, "not empty"),
                ("record", {"messages": [user("Hi")], "reward": 2}, "0 to 1"),
                ("feedback", {"id": other, "success": False}, "no episode"),
                ("read_skill", {"name": "none"}, "no items called"),
            ]:
                result = await client.call_tool(tool, arguments)
                assert result.is_error
                assert why in result.content[0].text
            result = await client.call_tool("recall", {"request": "Renew", "scope": "other"})
            assert "PLANTED" not in result.content[0].text

    asyncio.run(main())
    assert [episode.success for episode in memory.store.episodes.all()] == [True]
