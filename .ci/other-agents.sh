# shellcheck shell=bash
# The other agent CLIs that the ignored tests run, at the versions that docs/clis.md names. They need
# a newer Node than Debian has, so conda-forge's is installed beside them.

other_agents=(
  @moonshot-ai/kimi-code@2.11.1
  @qwen-code/qwen-code@0.24.4
  openclaw@2026.9.6
  @earendil-works/pi-coding-agent@1.11.0
)
other_node=nodejs=24.16.0
other_nanobot=nanobot-ai==0.3.5
other_prefix=${XDG_CACHE_HOME:-$HOME/.cache}/clawteam-ci/other-agents
other_versions="${other_agents[*]} $other_node $other_nanobot"

if [ "$(cat "$other_prefix/installed" 2>/dev/null)" != "$other_versions" ]; then
  python3 -m venv "$other_prefix/nanobot"
  "$other_prefix/nanobot/bin/pip" install --quiet --disable-pip-version-check --no-compile "$other_nanobot" &
  other_pip=$!
  micromamba create --quiet --yes --prefix "$other_prefix/node" --channel conda-forge "$other_node"
  PATH=$other_prefix/node/bin:$PATH npm install --prefix "$other_prefix" --no-audit --no-fund "${other_agents[@]}"
  wait "$other_pip"
  echo "$other_versions" >"$other_prefix/installed"
fi
export CLAWTEAM_TEST_OTHER_CLIS=$other_prefix/node/bin:$other_prefix/node_modules/.bin:$other_prefix/nanobot/bin
