//! Tests of the eval.
