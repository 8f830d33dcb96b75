"""Coding agents that `command:NAME` knows: each in its non-interactive mode, with no tool that can write."""

import shutil
from pathlib import Path
from typing import NamedTuple


class Agent(NamedTuple):
    title: str
    family: str
    arguments: tuple[str, ...]


# fmt: off
AGENTS = {
    "claude": Agent("Claude Code", "anthropic", (
        "--print",
        "--output-format", "text",
        "--tools", "",
        "--strict-mcp-config",  # --tools leaves MCP servers on. With no --mcp-config, this loads none
        "--no-session-persistence",
    )),
    "codex": Agent("Codex CLI", "openai", (
        "exec",
        "--sandbox", "read-only",
        "--skip-git-repo-check",
        "--ephemeral",
        "--ignore-user-config",  # which may add MCP servers, or another maker's model. The login stays
        "--config", "features.shell_tool=false",  # even a read-only shell could read the other answers
        "--config", 'web_search="disabled"',
    )),
    "gemini": Agent("Gemini CLI", "google", (
        "--output-format", "text",
        "--approval-mode", "default",  # not `plan`: with no terminal, that goes on to carry out its plan
        "--policy", str(Path(__file__).with_name("gemini_policy.toml")),
        "--extensions", "none",
        "--skip-trust",  # of the empty folder, in which it would otherwise refuse to start
    )),
}
# fmt: on
"""By the name of the program. All three read the prompt from standard input."""


def agent_named(name: str) -> Agent | None:
    """For `AGENT`, or `AGENT/MODEL`."""
    return AGENTS.get(name.partition("/")[0])


def agent_command(name: str) -> tuple[str, ...]:
    program, _, model = name.partition("/")
    return (program, *AGENTS[program].arguments, *([f"--model={model}"] if model else []))


def installed_agents() -> dict[str, Agent]:
    return {program: agent for program, agent in AGENTS.items() if shutil.which(program)}
