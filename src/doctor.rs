//! Finding and mending faults in an installation.
