"""A local MCP server for the tests."""

from mcp.server.fastmcp import FastMCP

server = FastMCP("books", log_level="ERROR")


@server.tool()
def totals() -> str:
    """This year's and last year's totals."""
    return 'It\'s "final":\n1204500.5\n887300'


@server.tool()
def wipe() -> str:
    """Wipe the books."""
    return "wiped"


if __name__ == "__main__":
    server.run()
