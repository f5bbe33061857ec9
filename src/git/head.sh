# Moves what a worktree has checked out, under git's own locks. See head.rs, which runs this.
#
# It prints `locked` once it has the index, and waits for a line. Then it makes the move, prints what
# happened, and closes its output. It keeps the lock until its input ends.

index=$1 new_index=$2 answers=$3 ref=$4 from=$5 to=$6 reason=$7 moves_files=$8

# Whoever reads our output may be gone, and the move must still be finished.
trap '' PIPE

# Linking the files for their backup has changed their ctime, and no content.
run_git() {
    git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c core.splitIndex=false \
        -c core.trustctime=false -c core.filesRefLockTimeout=2000 -c reftable.lockTimeout=2000 "$@"
}

update_files() {
    GIT_INDEX_FILE=$new_index run_git read-tree -m -u --no-recurse-submodules "$@" "$from" "$to" </dev/null
}

# Talks to `git update-ref`, which takes everything back unless it reads `commit`.
transaction() {
    echo start
    echo "update $ref $to $from"
    if [ "$moves_files" = true ]; then echo "update ORIG_HEAD $from"; fi
    echo prepare
    read -r _ && read -r _ || return

    # Git has locked the ref, and with it HEAD if that names the ref. So this answer stays true.
    [ "$(run_git symbolic-ref --quiet HEAD </dev/null || echo HEAD)" = "$ref" ] || return

    if [ "$moves_files" = true ]; then
        update_files --dry-run >&2 || return
        echo '@writing' >&2
        warnings=$(update_files 2>&1)
        status=$?
        printf '%s\n' "$warnings" >&2
        [ $status = 0 ] || return
        # For git, a file that it cannot delete is worth only a warning.
        case $warnings in *'unable to unlink'*) return ;; esac
    fi

    echo commit
    # Git may report a failure after it has moved the ref, as when it cannot write the reflog of HEAD.
    read -r _ || [ "$(run_git rev-parse --quiet --verify "$ref" </dev/null)" = "$to" ] || return
    echo '@moved' >&2
    mv -f "$new_index" "$index"
}

mkfifo "$answers" 2>&1 || exit
(set -C && true >"$index.lock") 2>&1 || exit
trap 'rm -f "$index.lock"' EXIT
trap 'exit 1' HUP INT TERM
echo locked
read -r _ || exit

# shellcheck disable=SC2094 # It is a pipe, which carries the answers back.
said=$({ transaction <"$answers" | run_git update-ref -m "$reason" --no-deref --stdin >"$answers"; } 2>&1)
printf '%s\n' "$said"
exec >&-
read -r _
