//! Not yet moved here.
