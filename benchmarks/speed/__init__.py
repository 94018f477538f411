"""Each stage beside its fastest peer. docs/performance.md says what each benchmark compares."""
