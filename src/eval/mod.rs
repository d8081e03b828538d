//! Task suites, graded on the real state of a container.
