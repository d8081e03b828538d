//! Settings from flags, variables and profiles, in that order.
