# shellcheck shell=bash
# The agent CLIs that the ignored tests run, at the versions that docs/clis.md names.

agent_clis=(
  @anthropic-ai/claude-code@2.1.358
  @openai/codex@0.177.4
  @google/gemini-cli@0.72.0
  opencode-ai@1.19.5
)
agent_prefix=${XDG_CACHE_HOME:-$HOME/.cache}/clawteam-ci/agent-clis

if ! command -v npm >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq npm >/dev/null
fi
# Claude Code's sandbox needs the first two.
if ! { command -v bwrap && command -v socat && command -v git-lfs; } >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq bubblewrap socat git-lfs >/dev/null
fi
if [ "$(cat "$agent_prefix/installed" 2>/dev/null)" != "${agent_clis[*]}" ]; then
  mkdir -p "$agent_prefix"
  npm install --prefix "$agent_prefix" --no-audit --no-fund "${agent_clis[@]}"
  echo "${agent_clis[*]}" >"$agent_prefix/installed"
fi
export CLAWTEAM_TEST_AGENT_CLIS=$agent_prefix/node_modules/.bin
