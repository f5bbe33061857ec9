# A pool's agent in the whole job. See plan.rs for what a task's description says.
#
# In its host's HOME it notes each line that it has written (`written`), each conflict and failed check (`setbacks`),
# and whatever it should never have met (`complaints`). All hosts share the folder $signals.

places=$1 signals=$2

complain() { echo "$CLAWTEAM_AGENT_NAME $*" >>"$HOME/complaints"; }

# The first text of that name in the job.
field() { printf '%s\n' "$job" | grep -o "\"$1\": *\"[^\"]*\"" | head -n 1 | cut -d '"' -f 4; }

await() { until [ -e "$signals/$1" ]; do sleep 0.1; done; }

# The lock on a place ends with this process, however that ends.
take_a_place() {
    for place in $(seq "$places"); do
        exec 9>>"$HOME/place-$place"
        flock --nonblock 9 && return
    done
    complain "is one more than its pool offers"
}

# Adds our name to a file of names. A kill leaves the file whole.
add_name_to() {
    { grep -s '^t' "$1"; echo "$name"; } | sort -u >"$HOME/new-$name"
    mv "$HOME/new-$name" "$1"
}

do_task() {
    name=$1 kind=$2 pair=$3
    shift 3
    for blocker; do
        [ -s "work/$blocker" ] || complain "lacks the work of $blocker"
    done
    reason=$(field reason)
    [ "$reason" != check ] || echo "$name check" >>"$HOME/setbacks"

    # Once, it leaves what `git merge` does if it is killed just before its end.
    if [ "$kind:$reason" = meet:conflict ] && mkdir "$signals/merge"; then
        rm "$(git rev-parse --git-dir)"/MERGE_*
        kill -9 0
    fi
    # It resolves a conflict by taking what has landed, and making its own change again.
    for file in $(git diff --name-only --diff-filter=U); do
        git checkout --theirs -- "$file" && echo "$name conflict" >>"$HOME/setbacks"
    done

    mkdir -p work shared claims broken
    read -r line </proc/sys/kernel/random/uuid
    echo "$line" >>"work/$name" && echo "$line" >>"$HOME/written"

    case $kind:$reason in
    conflict:*) add_name_to "shared/$pair" ;;
    meet:*) add_name_to "shared/$pair" && touch "$signals/$name" && await t0 && await t1 ;;
    clash:check) echo "$name" >"claims/$name" ;;
    clash:*) echo "$pair" >"claims/$name" ;;
    broken:check) rm -f "broken/$name" ;;
    broken:*) touch "broken/$name" ;;
    fatal:*) mkdir "$signals/$name" && GIT_EDITOR='kill -9 0; :' git commit --all --allow-empty ;;
    last:*) await calm ;;
    esac

    # It never removes a lock of git's, which a sandboxed agent could not do either.
    git add --all && git commit --quiet --allow-empty --message "Work on $name" &&
        clawteam task update t "$(field id)" --status completed
}

work() {
    while :; do
        job=$(clawteam next t --json)
        description=$(field description)
        # shellcheck disable=SC2086 # Its words are the arguments.
        { [ -n "$description" ] && do_task $description; } || sleep 1
    done
}

take_a_place
work 9>&-
