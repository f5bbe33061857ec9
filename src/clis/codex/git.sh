#!/bin/sh
# Git, as a sandboxed agent of clawteam runs it.
#
# After each commit git deletes the ref AUTO_MERGE, even if there is none, and for that it locks
# packed-refs. The lock would lie beside the repository's config, where the agent must not write. The
# commit is whole without it, so this leaves out that one complaint, after a commit that has succeeded.

git=
set -f
IFS=:
for folder in $PATH; do
  if [ "${folder##*/}" != sandbox-bin ] && [ -f "$folder/git" ] && [ -x "$folder/git" ]; then
    git=$folder/git
    break
  fi
done
unset IFS
if [ -z "$git" ]; then
  echo "git: not found" >&2
  exit 127
fi

case " $* " in
  *" commit "*) ;;
  *) exec "$git" "$@" ;;
esac

{ complaints=$("$git" "$@" 2>&1 >&3 3>&-); status=$?; } 3>&1

# Where git could not end a cherry-pick or a revert, the complaint is the reason why.
is_whole() {
  [ "$status" = 0 ] &&
    ! "$git" rev-parse -q --verify CHERRY_PICK_HEAD >/dev/null 2>&1 &&
    ! "$git" rev-parse -q --verify REVERT_HEAD >/dev/null 2>&1
}

if [ -n "$complaints" ] && is_whole; then
  printf '%s\n' "$complaints" | grep -av '/packed-refs\.lock' >&2
elif [ -n "$complaints" ]; then
  printf '%s\n' "$complaints" >&2
fi
exit "$status"
