#!/bin/sh
# Takes a plan of five tasks to a merged main. One fails the check and one conflicts, and both are mended.
# The only argument is the path of clawteam.
set -eu
program=$1
clawteam() { "$program" "$@"; }
say() { printf '\n$ %s\n' "$*"; }
command -v git >/dev/null || { echo 'error: git is not installed, or not on PATH' >&2; exit 1; }

HOME=$(mktemp -d)
export HOME GIT_CONFIG_NOSYSTEM=1
trap 'cd /; clawteam team cleanup shop --force >/dev/null 2>&1 || :; rm -rf "$HOME"' EXIT
trap 'exit 130' INT TERM
git config --global user.name Demo
git config --global user.email demo@example.com
git init -qb main "$HOME/shop"
cd "$HOME/shop"

touch CHANGES
cat > check.sh <<'END'
for script in *.sh; do sh -n "$script" || exit; done
END
git add .
git commit -qm Start

cat > "$HOME/plan.toml" <<'END'
[[tasks]]
subject = "Add prices"

[[tasks]]
subject = "Add a cart"

[[tasks]]
subject = "Add a greeting"

[[tasks]]
subject = "Add up the cart"
blocked_by = ["Add prices", "Add a cart"]

[[tasks]]
subject = "Print a receipt"
blocked_by = ["Add up the cart", "Add a greeting"]
END

# It stands in for a coding agent, and reads and runs the same commands as one.
cat > "$HOME/agent" <<'END'
#!/bin/sh
job=$("$CLAWTEAM_BIN" next shop)
sleep 1
case $job in
  *"sent back (conflict)"*) grep -v '^[<=>]' CHANGES | sort > resolved; mv resolved CHANGES ;;
  *"sent back (check)"*) echo 'greet() { echo Thank you.; }' > greeting.sh ;;
  *"Add prices"*) echo 'price() { echo ${#1}; }' > prices.sh; echo '- prices' >> CHANGES ;;
  *"Add a cart"*) echo 'cart="apple fig"' > cart.sh; echo '- cart' >> CHANGES ;;
  *"Add a greeting"*) echo 'greet() { echo Thank you.' > greeting.sh ;;
  *"Add up the cart"*) echo '. ./prices.sh; . ./cart.sh; total=0
for item in $cart; do total=$((total + $(price "$item"))); done' > total.sh ;;
  *"Print a receipt"*) echo '. ./total.sh; . ./greeting.sh; echo "Total: $total"; greet' > receipt.sh ;;
esac
git add -A
git commit -qm "$(echo "$job" | sed -n '1s/^[^:]*: //p')"
"$CLAWTEAM_BIN" task update shop "$(echo "$job" | sed -n '1s/^Task \([^ ]*\).*/\1/p')" --status completed
END
chmod +x "$HOME/agent"

echo "Scripted agents work in a throwaway repository. One of them makes a mistake, and two change the same line."
say "clawteam work shop --plan plan.toml --agents 3 --check 'sh check.sh' --backend subprocess -- ./agent"
clawteam work shop --plan "$HOME/plan.toml" --agents 3 --check 'sh check.sh' --backend subprocess -- "$HOME/agent"
say "clawteam workspace merge shop --all"
clawteam workspace merge shop --all
say "sh receipt.sh"
sh receipt.sh
