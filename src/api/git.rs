pub mod workspace {
    //! Agents' git worktrees.
    //!
    //! Each agent works in `workspaces/<team>/<agent>`, on the branch `clawteam/<team>/<agent>`. Two
    //! rules hold throughout. Nothing is removed before it is saved. A merge is worked out away from
    //! every checkout, and reaches one only as a fast-forward that spares its edits.

    pub use crate::git::Location as Repository;
    pub use crate::ops::workspace::{
        Cleaned, Commit, Conflict, Diff, MergeOptions, MergeReport, Merged, Outcome, Prepared, Removed,
        Severity, Synced, WorkspaceStatus,
    };
    pub use crate::store::workspaces::Workspace;
}
