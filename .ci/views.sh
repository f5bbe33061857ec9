# shellcheck shell=bash
# What the tests of the boards and of MCP need: a browser and two clients. Also checks those clients and
# the scripts of the page and of the CLIs, which cargo does not see.

views=${XDG_CACHE_HOME:-$HOME/.cache}/clawteam-ci/views
if ! dpkg -s chromium >/dev/null 2>&1; then
    apt-get update --quiet
    DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends chromium
fi
export CLAWTEAM_TEST_PYTHON=$views/bin/python
[ -x "$CLAWTEAM_TEST_PYTHON" ] || python3 -m venv "$views"
"$views/bin/pip" install --quiet --disable-pip-version-check mcp==2.4.1 playwright==1.66.1 mypy==2.5.0 ruff==0.17.8
npm install --silent --no-audit --prefix "$views" typescript@7.1.2 @biomejs/biome@2.6.12 @types/node@22

"$views/node_modules/.bin/tsc" --project src/bin/clawteam/web
(cd src/bin/clawteam/web && "$views/node_modules/.bin/biome" ci --error-on-warnings)
"$views/node_modules/.bin/tsc" --project src/clis --typeRoots "$views/node_modules/@types"
"$views/node_modules/.bin/biome" lint --error-on-warnings src/clis/*/*.js
"$views/bin/ruff" check --no-cache tests/clients
"$views/bin/ruff" format --no-cache --check tests/clients
"$views/bin/mypy" --strict --cache-dir "$views/mypy-cache" tests/clients
