//! Passes that make the host's IR into IR that a GPU can run.

pub mod assume_large;
pub mod cast_to_global;
pub mod check_team_writes;
pub mod declare_atomics;
pub mod device_attributes;
pub mod expand_messages;
pub mod guard_stack;
pub mod inline_lone_calls;
pub mod link_maths;
pub mod link_primitives;
pub mod lower_exclusive;
pub mod lower_markers;
pub mod lower_std_atomics;
pub mod mark_team_writes;
pub mod measure_teams;
pub mod merge_barriers;
pub mod number_lines;
pub mod pass_parameters;
pub mod protect_formatters;
pub mod simplify;
pub mod translate_host_intrinsics;
